"""What a suite fixes, and how one call departs from that."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from qosdx.core.errors import InputError
from qosdx.scenarios.files.plugins import PluginSource
from qosdx.scenarios.files.scenario import Scenario, bundled_text, load_scenario
from qosdx.scenarios.files.toml_text import parse_toml


@dataclass(frozen=True)
class SuitePlan:
    """All that decides a suite's results, besides the methods and qosdx itself.

    `changes` names each departure from the suite as it is published.
    """

    version: int
    scenarios: tuple[str, ...]
    episodes: int  # A method learns from so many, and is tested on half as many others.
    seeds: int
    first_seed: int
    delay: str  # Every method's diagnosis takes this long in simulated time.
    history: int = 0
    settings: Mapping[str, Any] = field(default_factory=dict)
    changes: tuple[str, ...] = ()

    def with_change(self, words: str, **values: Any) -> "SuitePlan":
        """Return a plan with these values, which owns up to them in `words`."""
        return replace(self, changes=(*self.changes, words), **values)

    def load(self, plugins: Iterable[PluginSource] = ()) -> list[Scenario]:
        """Return the bundled scenarios, even if the current folder has files of their names."""
        loaded = []
        for name in self.scenarios:
            keys = parse_toml(bundled_text(name), name)
            loaded.append(replace(load_scenario(keys, self.settings, plugins=plugins), name=name))
        return loaded


# A published suite never changes. docs/suite.md says what to do when qosdx would alter its results.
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
# A quick run only shows that a method works. It meets every cause of every scenario once.
_QUICK = {"episodes": 12, "seeds": 2, "settings": {"duration": "120s"}}


def plan_of(
    version: int, quick: bool, settings: Mapping[str, Any], options: Mapping[str, int | None]
) -> SuitePlan:
    """Return a suite's plan, with any settings of its scenarios and any fields that are given.

    Raises InputError if there is no such suite.
    """
    if version not in SUITES:
        raise InputError(f"There is no suite {version!r}. Choose {' or '.join(map(str, SUITES))}.")
    plan = SUITES[version]
    if quick:
        plan = plan.with_change("--quick", **_QUICK)
    for name, value in options.items():
        if value is not None and value != getattr(plan, name):
            plan = plan.with_change(f"--{name.replace('_', '-')} {value}", **{name: value})
    for key, value in settings.items():
        plan = plan.with_change(f"--set {key}={value}", settings={**plan.settings, key: value})
    return plan
