"""The environment: one step is one period of the monitors, and one episode is one run."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from qosdx.core.compiling import as_projected, switch_on
from qosdx.core.errors import InputError, suggest
from qosdx.core.units import SECOND
from qosdx.gym.choices import Choices
from qosdx.gym.observations import COLUMNS, MOST, Observer, placement_of
from qosdx.rms import Alarm, Plan, Planner, Repository
from qosdx.rms.declared import best_utility
from qosdx.scenarios import Result, Scenario, load_scenario
from qosdx.scenarios.results.collect import collect
from qosdx.scenarios.results.tables import earned_and_best_ns
from qosdx.scenarios.wiring.run import Options, Run

_WHO_SETS_LEVELS = ("planner", "agent")
# An episode without a seed draws one from here, far above those on which results are reported.
_DRAWN_SEEDS = 2**32, 2**63


class Agent:
    """The manager of an episode. It gets no alarms, since the agent decides when to act.

    The bundled planner admits the tasks that arrive and, if it is asked to, fits the levels.
    """

    def __init__(self, fits_levels: bool) -> None:
        planner = Planner()
        self.admit = planner.admit
        if fits_levels:
            self.every_period = planner.every_period

    def plan(self, repository: Repository, alarm: Alarm, first: Collection[str] | None) -> Plan:
        """Do nothing."""
        return Plan()


class ClusterEnv(gymnasium.Env[np.ndarray, Any]):
    """An agent sees the monitors once a period, takes one action, and earns the jobs' utility.

    scenario  a `Scenario`, or whatever `load_scenario` takes
    settings  keys to change in it, such as {"duration": "600s"}
    levels    who sets the QoS levels: the bundled "planner", or the "agent"

    `choices` says what each action's number means, and `columns` what `tables` returns.
    `reset(seed=n)` gives the inputs and faults that every manager meets under that seed.
    """

    columns = COLUMNS

    def __init__(
        self,
        scenario: Scenario | str | Path | Mapping[str, Any] = "classroom",
        settings: Mapping[str, Any] | None = None,
        levels: str = "planner",
        render_mode: None = None,
    ) -> None:
        if levels not in _WHO_SETS_LEVELS:
            raise InputError(f"levels is {levels!r}. {suggest(str(levels), _WHO_SETS_LEVELS)}")
        if not isinstance(scenario, Scenario):
            scenario = load_scenario(scenario, settings)
        elif settings:
            scenario = scenario.with_settings(settings)
        switch_on()  # An agent takes so many steps that compiling always pays.
        self.scenario = scenario
        self._fits_levels = levels == "planner"
        self._begin(seed=0)
        self._is_over = True
        self._choices = Choices(self._repository, sets_levels=not self._fits_levels)
        self._observer = Observer(self._repository)
        self.choices = self._choices.all
        self.action_space = gymnasium.spaces.Discrete(len(self.choices))
        self.observation_space = gymnasium.spaces.Box(0.0, MOST, (self._observer.size,), np.float32)
        self._mask = self._choices.mask(self._repository, placement_of(self._repository))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        """Begin a run. Return its first observation, which has no readings yet, and the info."""
        super().reset(seed=seed)
        self._begin(int(self.np_random.integers(*_DRAWN_SEEDS)) if seed is None else seed)
        return self._look()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Start an action, and run to the next reading. An impossible action does nothing.

        The reward is the utility that jobs earned meanwhile, as a share of a period's best.
        An episode is truncated at the scenario's duration, and never terminated.
        Raises InputError for a number outside the action space, or if no episode is under way.
        """
        if self._is_over:
            raise InputError("No episode is under way. Call reset() first.")
        if not 0 <= (number := int(action)) < len(self.choices):
            raise InputError(f"There is no action {action}. Give 0 to {len(self.choices) - 1}.")
        was_possible = bool(self._mask[number])
        if number and was_possible:
            self._run.service.enactor.start(self._choices.action(number, self._repository))

        earned_before_ns = self._run.recorder.samples[-1].utility_ns
        self._advance()
        reward = (self._run.recorder.samples[-1].utility_ns - earned_before_ns) / self._best_ns
        observation, info = self._look()
        info["was_possible"] = was_possible
        if self._is_over:
            cluster = self._run.cluster
            earned, best = earned_and_best_ns(cluster.tasks, cluster.chains, cluster.clock.now_ns)
            info["utility_lost_pct"] = 100 * (1 - earned / best) if best else 0.0
        return observation, float(reward), False, self._is_over, info

    def action_masks(self) -> np.ndarray:
        """Return for each action whether it is possible now, as sb3-contrib expects it."""
        return self._mask.copy()

    def tables(self, observation: np.ndarray) -> dict[str, np.ndarray]:
        """Take one observation apart into its nodes, tasks, chains and placement."""
        return self._observer.tables(observation)

    def result(self) -> Result:
        """Return the totals and tables of the episode. Raises InputError if it has not ended."""
        if not self._is_over or not self._steps:
            raise InputError("The episode has not ended. Step on until it is truncated.")
        with as_projected():
            return collect(self._run)

    def _begin(self, seed: int) -> None:
        self._run = Run(self.scenario, Options(seed, Agent(self._fits_levels), is_lean=True))
        self._repository = repository = self._run.service.repository
        self._steps, self._is_over = 0, False
        tasks = repository.tasks
        rates = [task.weight * task.levels[-1].utility for task in tasks if task.chain is None]
        rates += [best_utility(chain, tasks) for chain in repository.chains]
        self._best_ns = (sum(rates) or 1.0) * repository.monitoring.period_ns

    def _advance(self) -> None:
        """Run until just after the next reading has reached the manager, or to the end."""
        file = self.scenario.file
        period_ns, self._steps = file.monitors.period_ns, self._steps + 1
        time_ns = self._steps * period_ns + file.monitors.delay_ns % period_ns + 1
        self._is_over = time_ns >= file.duration_ns
        if self._is_over:
            self._run.end()
        else:
            self._run.advance(time_ns)

    def _look(self) -> tuple[np.ndarray, dict[str, Any]]:
        placement = placement_of(self._repository)
        self._mask = self._choices.mask(self._repository, placement)
        # `Discrete.sample` takes a mask of this type.
        info = {
            "action_mask": self._mask.astype(np.int8),
            "time_s": self._repository.now_ns / SECOND,
        }
        return self._observer.observe(self._repository, placement), info
