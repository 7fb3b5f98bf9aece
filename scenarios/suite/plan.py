"""The plans of the suites. A *plan* lists all that a suite fixes, such as scenarios and seeds.

A user may override parts of a plan. Each such change is recorded in the plan, because the results
can then not be compared with those of the published suite.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from qosdx.core.errors import InputError
from qosdx.scenarios.files.plugins import PluginSource
from qosdx.scenarios.files.scenario import Scenario, bundled_text, load_scenario
from qosdx.scenarios.files.toml_text import parse_toml


@dataclass(frozen=True)
class SuitePlan:
    """Everything that decides a suite's results, besides the methods and qosdx itself.

    Attributes:
        version: The suite's number.
        scenarios: The names of its bundled scenarios.
        episodes: The number of episodes, which are short runs with an injected fault, that a method
            learns from in each scenario. It is tested on half as many others.
        seeds: The number of runs of each method and baseline in each scenario.
        first_seed: The seed of the first run. The other runs have the following seeds.
        delay: The simulated time that every method's diagnosis takes, such as "1ms".
        history: How many of the latest raw readings are added to a snapshot's features.
        settings: Keys that are changed in every scenario, as `--set` changes them.
        changes: A few words on each departure from the published suite, such as "--quick".
    """

    version: int
    scenarios: tuple[str, ...]
    episodes: int
    seeds: int
    first_seed: int
    delay: str
    history: int = 0
    settings: Mapping[str, Any] = field(default_factory=dict)
    changes: tuple[str, ...] = ()

    def with_change(self, words: str, **values: Any) -> "SuitePlan":
        """Return a copy of the plan that records one more departure from the published suite.

        Args:
            words: The text that is added to `changes`.
            **values: New values of the plan's fields, if the departure changes any.
        """
        return replace(self, changes=(*self.changes, words), **values)

    def load(self, plugins: Iterable[PluginSource] = ()) -> list[Scenario]:
        """Return the plan's scenarios, loaded with its settings and with `plugins`.

        They are always the bundled ones, even if the current folder has files of the same names.
        """
        loaded = []
        for name in self.scenarios:
            keys = parse_toml(bundled_text(name), name)
            scenario = load_scenario(keys, self.settings, plugins=plugins)
            loaded.append(replace(scenario, name=name))
        return loaded


# A published suite never changes. A change to qosdx that would alter its results goes behind a
# setting whose default keeps the old behaviour, or into a new suite (see CONTRIBUTING.md).
SUITES = {
    1: SuitePlan(
        version=1,
        scenarios=(
            *("confusable-plain", "confusable-lasting"),
            *("confusable-stateful", "confusable-stateful-lasting"),
            *("reference-plain", "air-defence"),
        ),
        episodes=200,
        seeds=20,
        first_seed=1000,
        delay="1ms",
    ),
}
# A quick run only shows that a method works. Its 12 episodes are enough to inject every cause of
# every scenario once.
_QUICK = {"episodes": 12, "seeds": 2, "settings": {"duration": "120s"}}


def plan_of(
    version: int, quick: bool, settings: Mapping[str, Any], options: Mapping[str, int | None]
) -> SuitePlan:
    """Return the plan of a suite, with the changes that the user asks for.

    Args:
        version: The suite's number.
        quick: Whether to shrink the suite to a short trial.
        settings: Keys to change in every scenario, as `--set` changes them.
        options: New values for fields of the plan, such as `seeds`. None keeps a field as it is.

    Raises:
        InputError: If there is no such suite.
    """
    if version not in SUITES:
        raise InputError(f"There is no suite {version!r}. Choose {' or '.join(map(str, SUITES))}.")
    plan = SUITES[version]
    if quick:
        plan = plan.with_change("--quick", **_QUICK)
    for name, value in options.items():
        if value is not None and value != getattr(plan, name):
            flag = "--" + name.replace("_", "-")
            plan = plan.with_change(f"{flag} {value}", **{name: value})
    for key, value in settings.items():
        plan = plan.with_change(f"--set {key}={value}", settings={**plan.settings, key: value})
    return plan
