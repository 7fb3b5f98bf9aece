"""What a student chooses for a run, and the scenario that follows from those choices.

A set-up is a base scenario with a manager, a seed, and changes such as another load. The lab has
three names for managers that `qosdx run` lacks. "you" is the student, in a round of the game.
"levels" only fits the QoS levels. "heuristic" diagnoses by fixed rules, and the page calls it
"untrained".
"""

from dataclasses import dataclass, field, replace
from typing import Any

from qosdx.core.errors import InputError
from qosdx.core.units import SECOND, format_duration
from qosdx.diagnosis import Model
from qosdx.lab import limits
from qosdx.scenarios import Scenario
from qosdx.scenarios.experiments.training import Trainer, Training
from qosdx.scenarios.experiments.workers import Workers
from qosdx.scenarios.files.intervention_table import Intervention
from qosdx.scenarios.files.scenario import with_interventions
from qosdx.scenarios.results.run_folder import Recipe
from qosdx.scenarios.wiring.diagnosers import features_of

YOU = "you"  # Under this manager alarms are raised, and the student answers them.
LEVELS = "levels"  # This manager shows what the game's help with the levels achieves by itself.
MANAGERS = {
    "none": "none: nobody acts",
    "first-fit": "first-fit: follows a simple rule",
    "blind": "blind: acts without knowing the cause",
    "heuristic": "untrained: diagnoses by fixed rules",
    "oracle": "oracle: is told the true cause",
    "wrong": "wrong: is told a false cause",
}
# These managers use the bundled planner, which fits the levels in every step.
PLANNERS = ("blind", "heuristic", "diagnosed", "oracle", "wrong")
# Each of the lab's own managers runs with this value of `manager.policy`.
_POLICIES = {YOU: "blind", LEVELS: "blind", "heuristic": "diagnosed"}
# A run without a manager and with fewer steps than this gets shorter steps, so that its chart has
# enough points for a curve.
_FEWEST_STEPS = 10
_MOST_SHORT_STEPS = 50  # With its shorter steps, such a run has about this many at most.
# If a scenario sets no window for the characterization, the run is divided into this many
# windows, each of a day at most.
_WINDOWS = 6
_DAY_NS = 86_400 * SECOND


class FieldError(InputError):
    """A mistake in one field of a form, which the page shows beside that field.

    Args:
        name: The field's name, which is kept as the attribute `field`.
        message: What is wrong, and how to mend it.
    """

    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.field = name


def whole(name: str, value: object, allowed: range) -> int:
    """Return the value of the form's field `name` as an integer.

    Raises:
        FieldError: If the value is not a whole number in the range `allowed`.
    """
    if isinstance(value, int | float) and value % 1 == 0 and int(value) in allowed:
        return int(value)
    least, most = allowed[0], allowed[-1]
    raise FieldError(name, f"Give a whole number from {least:,} to {most:,}.")


def managers_for(base: Scenario) -> dict[str, str]:
    """Return the label of each manager on offer, by its name: the lab's, and those of plug-ins."""
    added = [name for kind, name in base.parts.added if kind == "manager"]
    return MANAGERS | {name: f"{name}: from a plug-in" for name in added}


@dataclass(frozen=True)
class Setup:
    """The choices from which a run is made.

    Attributes:
        base: The scenario, before any of the changes below.
        manager: A key of `managers_for(base)`, or "diagnosed", `YOU` or `LEVELS`.
        seed: The seed of the random load and faults.
        load_pct: The tasks' input, as a percentage of the scenario's.
        scheduler: The scheduler of every node, or None to keep the scenario's.
        monitors: The monitors' detail, "rich", "rate" or "plain", or None to keep the scenario's.
        noise_pct: The monitors' noise, or None to keep the scenario's.
        faults: The faults that the student injected into an earlier run, and that this repeats.
        model: The student's diagnoser, which only the manager "diagnosed" uses.
        model_name: What the page calls that diagnoser.
        is_helped: Whether the planner fits the levels while the student is the manager.
        of_round: The settings that turn the scenario into a round of the game.
        replays: Whether the run includes the interventions that are written in `base`.
    """

    base: Scenario
    manager: str
    seed: int = 0
    load_pct: int = 100
    scheduler: str | None = None
    monitors: str | None = None
    noise_pct: int | None = None
    faults: tuple[Intervention, ...] = ()
    model: Model | None = None
    model_name: str = ""
    is_helped: bool = False
    of_round: dict[str, Any] = field(default_factory=dict)
    replays: bool = True

    @classmethod
    def of(cls, base: Scenario) -> "Setup":
        """Return the set-up of an unchanged scenario, under the lab's manager nearest to its own.

        The manager "diagnosed" becomes "heuristic", since the student has no model yet. A dry run
        becomes "none", and a manager that the lab does not offer becomes "blind".
        """
        settings = base.file.manager
        policy = "heuristic" if settings.policy == "diagnosed" else settings.policy
        if settings.dry_run:
            policy = "none"
        return cls(base, policy if policy in managers_for(base) else "blind")

    def changes(self) -> str:
        """Return the changes to the scenario, such as "load 120%", or "" if there are none."""
        words = {
            f"load {self.load_pct}%": self.load_pct != 100,
            f"scheduler {self.scheduler}": self.scheduler is not None,
            f"{self.monitors} monitors": self.monitors is not None,
            f"noise {self.noise_pct}%": self.noise_pct is not None,
        }
        return ", ".join(text for text, applies in words.items() if applies)

    @property
    def manager_name(self) -> str:
        """The manager's name on the page, with that of the student's diagnoser if it has one."""
        if self.manager == "diagnosed":
            return f"diagnosed ({self.model_name})"
        return "untrained" if self.manager == "heuristic" else self.manager

    def meets_the_same_as(self, other: "Setup") -> bool:
        """Return whether this set-up and `other` give the same random load and faults."""
        return (self.base, self.seed, self.of_round) == (other.base, other.seed, other.of_round)

    def with_monitors(self, detail: str) -> "Setup":
        """Return this set-up with monitors of the detail "rich", "rate" or "plain"."""
        return replace(self, monitors=None if detail == self.base.file.monitors.detail else detail)

    @property
    def detail(self) -> str:
        """The detail of the run's monitors, whether the student chose it or the scenario did."""
        return self.monitors or self.base.file.monitors.detail

    def for_training(self) -> "Setup":
        """Return this set-up without its own manager, seed, round and interventions.

        Students who differ only in those then ask for the same training episodes, which are
        simulated once for the whole class.
        """
        return replace(self, manager="blind", seed=0, faults=(), of_round={}, replays=False)

    def inputs(self) -> Recipe:
        """Return the scenario with all changes applied, and the seed, manager and model to run.

        Raises:
            InputError: If the choices do not go together, or make the run too large for the lab.
        """
        settings = self._of_load() | self._of_scheduler() | self._of_monitors() | self._of_manager()
        scenario = self.base.with_settings(settings | self.of_round)
        replayed = scenario.file.interventions if self.replays else ()
        scenario = with_interventions(scenario, [*replayed, *self.faults])
        limits.check_size(scenario.file, scenario.name)
        model = self._own_model(scenario) if self.manager == "diagnosed" else None
        if self.manager == "heuristic":
            model = Trainer(scenario, Workers(), None).train(Training("heuristic"))
        return Recipe(scenario, self.seed, scenario.file.manager.policy, model)

    def _own_model(self, scenario: Scenario) -> Model:
        """Return the student's diagnoser.

        Raises:
            FieldError: If there is none, or it needs features that this scenario does not have.
        """
        if self.model is None:
            raise FieldError("manager", "You have no model yet. Make one under Train.")
        if not set(self.model.features) <= set(features_of(scenario.file)):
            problem = "Your model learned from other monitors, or another kind of scenario."
            raise FieldError("manager", f"{problem} Train one for these.")
        return self.model

    def _of_load(self) -> dict[str, Any]:
        """Return the settings that scale the scenario's workload, and each task's own."""
        if self.load_pct == 100:
            return {}
        file = self.base.file
        workloads = {f"tasks.{task.name}.workload": task.workload for task in file.tasks}
        workloads["workload"] = file.workload
        return {
            f"{table}.scale": workload.scale * self.load_pct / 100
            for table, workload in workloads.items()
            if workload
        }

    def _of_scheduler(self) -> dict[str, Any]:
        """Return the settings that give every node the chosen scheduler."""
        tables = {"cluster": self.base.file.cluster, "nodes.*": self.base.file.nodes}
        present = [key for key, table in tables.items() if table and self.scheduler]
        return {f"{key}.scheduler": self.scheduler for key in present}

    def _of_monitors(self) -> dict[str, Any]:
        """Return the settings for the monitors' noise, detail and period."""
        settings: dict[str, Any] = {}
        if self.noise_pct is not None:
            settings["monitors.noise"] = self.noise_pct / 100
        if self.monitors is not None:
            settings["monitors.detail"] = self.monitors
        # The bundled scenarios that have such monitors diagnose by suspects too.
        if self.monitors in ("rate", "plain"):
            settings["manager.diagnose"] = "suspects"
        if self._step_ns() != self.base.file.monitors.period_ns:
            settings["monitors.period"] = format_duration(self._step_ns())
        return settings

    def _step_ns(self) -> int:
        """Return the monitors' period, which is shortened for a short run without a manager.

        Without a manager nothing acts on the readings, so the period changes none of the totals.
        """
        file = self.base.file
        if self.manager != "none" or file.duration_ns >= _FEWEST_STEPS * file.monitors.period_ns:
            return file.monitors.period_ns
        # Each task should have a job in every step, or the curve would jump about.
        longest_ns = max((task.period_ns or 0 for task in file.tasks), default=0)
        shortest_ns = max(1, file.duration_ns // _MOST_SHORT_STEPS)
        return max(shortest_ns, min(longest_ns, file.duration_ns // _FEWEST_STEPS))

    def _of_manager(self) -> dict[str, Any]:
        """Return the settings for the manager, and for the windows of its characterization."""
        file = self.base.file
        settings: dict[str, Any] = {
            "manager.policy": _POLICIES.get(self.manager, self.manager),
            "manager.dry_run": self.manager == YOU and not self.is_helped,
        }
        if self.manager == LEVELS or (self.manager == YOU and self.is_helped):
            settings["manager.levels_only"] = True
        # Unless the characterization steers the manager, its window changes no other result.
        if "window_ns" not in file.manager.model_fields_set and not file.manager.steer:
            window_ns = min(_DAY_NS, max(1, file.duration_ns // _WINDOWS))
            settings["manager.window"] = format_duration(window_ns)
            if window_ns < file.manager.window_ns:
                settings["manager.sample"] = format_duration(self._step_ns())
        return settings
