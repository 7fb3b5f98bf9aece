"""What a student chooses for a run, and the scenario that follows from it."""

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

YOU = "you"  # Under this manager alarms are raised, and it is for the student to answer them.
LEVELS = "levels"  # This manager is the help with the levels that a student can have, left alone.
MANAGERS = {
    "none": "none: nobody acts",
    "first-fit": "first-fit: follows a simple rule",
    "blind": "blind: acts without knowing the cause",
    "heuristic": "untrained: diagnoses by fixed rules",
    "oracle": "oracle: is told the true cause",
    "wrong": "wrong: is told a false cause",
}
PLANNERS = ("blind", "heuristic", "diagnosed", "oracle", "wrong")  # They fit levels in every step.
_POLICIES = {YOU: "blind", LEVELS: "blind", "heuristic": "diagnosed"}
# A run without a manager that has fewer steps than the first number gets shorter ones, so that its
# chart is a curve. It gets no more than the second number.
_FEWEST_STEPS, _MOST_SHORT_STEPS = 10, 50
# Where a scenario names no window for the characterization, a run gets six, of a day at most:
_WINDOWS, _DAY_NS = 6, 86_400 * SECOND


class FieldError(InputError):
    """A mistake in one field of a form."""

    def __init__(self, name: str, message: str) -> None:
        super().__init__(message)
        self.field = name


def whole(name: str, value: object, allowed: range) -> int:
    """A field's number. Raises FieldError unless it is one of `allowed`."""
    if isinstance(value, int | float) and value % 1 == 0 and int(value) in allowed:
        return int(value)
    raise FieldError(name, f"Give a whole number from {allowed[0]:,} to {allowed[-1]:,}.")


def managers_for(base: Scenario) -> dict[str, str]:
    """Return the managers on offer with their words: the lab's, and those of plug-ins."""
    added = [name for kind, name in base.parts.added if kind == "manager"]
    return MANAGERS | {name: f"{name}: from a plug-in" for name in added}


@dataclass(frozen=True)
class Setup:
    """`base` and the changes to it. What is None stays as the scenario has it."""

    base: Scenario
    manager: str
    seed: int = 0
    load_pct: int = 100
    scheduler: str | None = None
    monitors: str | None = None
    noise_pct: int | None = None
    faults: tuple[Intervention, ...] = ()  # that the student injected into an earlier run
    model: Model | None = None  # The manager "diagnosed" asks it.
    model_name: str = ""
    is_helped: bool = False  # If so, the planner fits the levels while the student manages.
    of_round: dict[str, Any] = field(default_factory=dict)  # These settings make a game's round.
    replays: bool = True  # If not, the interventions that `base` came with are left out.

    @classmethod
    def of(cls, base: Scenario) -> "Setup":
        """The scenario as it stands, under its own manager or the nearest one of the lab's."""
        settings = base.file.manager
        policy = "heuristic" if settings.policy == "diagnosed" else settings.policy
        if settings.dry_run:
            policy = "none"
        return cls(base, policy if policy in managers_for(base) else "blind")

    def changes(self) -> str:
        """How it differs from its scenario, in a few words."""
        words = {
            f"load {self.load_pct}%": self.load_pct != 100,
            f"scheduler {self.scheduler}": self.scheduler is not None,
            f"{self.monitors} monitors": self.monitors is not None,
            f"noise {self.noise_pct}%": self.noise_pct is not None,
        }
        return ", ".join(text for text, applies in words.items() if applies)

    @property
    def manager_name(self) -> str:
        """The manager's short name, with that of the student's model if that is in the loop."""
        if self.manager == "diagnosed":
            return f"diagnosed ({self.model_name})"
        return "untrained" if self.manager == "heuristic" else self.manager

    def meets_the_same_as(self, other: "Setup") -> bool:
        """Tell whether the two meet the same random load and faults."""
        return (self.base, self.seed, self.of_round) == (other.base, other.seed, other.of_round)

    def with_monitors(self, detail: str) -> "Setup":
        return replace(self, monitors=None if detail == self.base.file.monitors.detail else detail)

    @property
    def detail(self) -> str:
        """Of the monitors, whether changed or not."""
        return self.monitors or self.base.file.monitors.detail

    def for_training(self) -> "Setup":
        """Return what is the same for every seed and manager, so that a class shares episodes."""
        return replace(self, manager="blind", seed=0, faults=(), of_round={}, replays=False)

    def inputs(self) -> Recipe:
        """Raises InputError if the choices do not go together."""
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
        if self.model is None:
            raise FieldError("manager", "You have no model yet. Make one under Train.")
        if not set(self.model.features) <= set(features_of(scenario.file)):
            problem = "Your model learned from other monitors, or another kind of scenario."
            raise FieldError("manager", f"{problem} Train one for these.")
        return self.model

    def _of_load(self) -> dict[str, Any]:
        if self.load_pct == 100:
            return {}
        file = self.base.file
        workloads = {f"tasks.{task.name}.": task.workload for task in file.tasks}
        return {
            f"{table}workload.scale": workload.scale * self.load_pct / 100
            for table, workload in (workloads | {"": file.workload}).items()
            if workload
        }

    def _of_scheduler(self) -> dict[str, Any]:
        tables = {"cluster": self.base.file.cluster, "nodes.*": self.base.file.nodes}
        present = [key for key, table in tables.items() if table and self.scheduler]
        return {f"{key}.scheduler": self.scheduler for key in present}

    def _of_monitors(self) -> dict[str, Any]:
        settings: dict[str, Any] = {}
        if self.noise_pct is not None:
            settings["monitors.noise"] = self.noise_pct / 100
        if self.monitors is not None:
            settings["monitors.detail"] = self.monitors
        if self.monitors in ("rate", "plain"):  # as in the bundled scenarios with such monitors
            settings["manager.diagnose"] = "suspects"
        if self._step_ns() != self.base.file.monitors.period_ns:
            settings["monitors.period"] = format_duration(self._step_ns())
        return settings

    def _step_ns(self) -> int:
        """Return the monitors' period. Without a manager, it changes none of the totals."""
        file = self.base.file
        if self.manager != "none" or file.duration_ns >= _FEWEST_STEPS * file.monitors.period_ns:
            return file.monitors.period_ns
        # Each task should have a job in every step, or the curve would jump about.
        longest_ns = max((task.period_ns or 0 for task in file.tasks), default=0)
        shortest_ns = max(1, file.duration_ns // _MOST_SHORT_STEPS)
        return max(shortest_ns, min(longest_ns, file.duration_ns // _FEWEST_STEPS))

    def _of_manager(self) -> dict[str, Any]:
        file = self.base.file
        settings: dict[str, Any] = {
            "manager.policy": _POLICIES.get(self.manager, self.manager),
            "manager.dry_run": self.manager == YOU and not self.is_helped,
        }
        if self.manager == LEVELS or (self.manager == YOU and self.is_helped):
            settings["manager.levels_only"] = True
        # Unless it steers, the characterization only watches, so this changes no other number.
        if "window_ns" not in file.manager.model_fields_set and not file.manager.steer:
            window_ns = min(_DAY_NS, max(1, file.duration_ns // _WINDOWS))
            settings["manager.window"] = format_duration(window_ns)
            if window_ns < file.manager.window_ns:
                settings["manager.sample"] = format_duration(self._step_ns())
        return settings
