"""The Gymnasium environment, in which an agent takes the place of the resource manager.

An episode is one run of a scenario, and a step is one period of its monitors. In each step the
environment starts the agent's action, simulates until the next reading has reached the manager,
and returns an observation and a reward. `choices.py` defines the actions, and `observations.py`
the observations.
"""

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
# An episode without a seed draws one from this range, far above the seeds of reported results.
_DRAWN_SEEDS = 2**32, 2**63


class Agent:
    """The manager that an episode's run is given, for the work that the learning agent does not do.

    The bundled planner admits the tasks that arrive. No alarms are raised, because the agent
    decides for itself when to act. Its actions go from `ClusterEnv.step` straight to the enactor.

    Args:
        fits_levels: Whether the bundled planner also fits the QoS levels in every period.
    """

    def __init__(self, fits_levels: bool) -> None:
        planner = Planner()
        self.admit = planner.admit
        if fits_levels:
            self.every_period = planner.every_period

    def plan(self, repository: Repository, alarm: Alarm, first: Collection[str] | None) -> Plan:
        """Return an empty plan. Every manager must have this method, even without alarms."""
        return Plan()


class ClusterEnv(gymnasium.Env[np.ndarray, Any]):
    """A cluster that an agent manages, through Gymnasium's interface.

    Once in each period of the monitors, the agent gets an observation and takes one action. Its
    reward is the utility that jobs then earn. An episode is one run of the scenario. The bundled
    planner admits the tasks that arrive, and no alarms are raised.

    An observation is a vector of numbers from 0 to 10, which `tables` takes apart. It holds what
    the monitors show, the manager's estimates from that, and the state of the agent's own actions.
    It never holds a true fault.

    Args:
        scenario: A `Scenario`, the name of a bundled scenario, the path of a TOML or SimSo file,
            or a dictionary with the keys of a scenario.
        settings: Keys to change in the scenario, such as `{"duration": "600s"}`.
        levels: Who sets the QoS levels. With `"planner"`, the bundled planner fits them in every
            period, so the agent need learn only the costly decisions. With `"agent"`, lowering
            and raising a level are actions too.
        render_mode: Always `None`. Gymnasium passes this argument, but nothing is rendered.

    Attributes:
        scenario: The scenario, with the settings applied.
        choices: The `kind`, `task` and `node` of each action's number. Tasks and nodes are
            indexes from 0, or -1 where there is none. Action 0 is `wait`. Then come `restart`
            and `drop_replica` for each task, and `migrate` and `replicate` for each task and
            node. With `levels="agent"`, `lower_qos` and `raise_qos` for each task come last.
        columns: The names of the columns of the tables `nodes`, `tasks` and `chains`.
        action_space: A `Discrete` space with one number for each of `choices`.
        observation_space: A `Box` of `float32` values from 0 to 10.

    Raises:
        InputError: If `levels` is neither of its two values, or the scenario cannot be loaded, or
            a setting is wrong.

    Examples:
        Move the task `video` to the node `right` in the first step, and then wait:

        >>> from qosdx.gym import ClusterEnv
        >>> env = ClusterEnv("first-look", {"duration": "20s"})
        >>> observation, info = env.reset(seed=0)
        >>> env.choices[12]
        Choice(kind='migrate', task=1, node=1)
        >>> observation, reward, terminated, truncated, info = env.step(12)
        >>> while not truncated:
        ...     observation, reward, terminated, truncated, info = env.step(0)
        >>> moves = env.result().actions.query("action == 'migrate'")
        >>> moves[["task", "source", "target"]].values.tolist()
        [['video', 'left', 'right']]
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
        # This run only gives the spaces their sizes. The agent must call `reset` before it steps.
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
        """Begin an episode.

        Args:
            seed: The seed of the run. The episode then has the load and the faults that every
                manager meets under that seed. Without a seed, one is drawn from 2^32 upwards.
            options: Not used. Gymnasium's interface requires this argument.

        Returns:
            The first observation, in which all readings are still 0, and a dictionary `info`.
                `info["action_mask"]` has a 1 for each action that is possible, and
                `info["time_s"]` is the simulated time in seconds.
        """
        super().reset(seed=seed)
        if seed is None:
            seed = int(self.np_random.integers(*_DRAWN_SEEDS))
        self._begin(seed)
        return self._look()

    def step(self, action: Any) -> tuple[np.ndarray, float, bool, bool, dict[str, Any]]:
        """Start an action, and simulate until the next reading has reached the manager.

        An action that the mask rules out does nothing. A possible action takes its time, which
        may be several steps, and may still fail.

        Args:
            action: The number of the action, which is an index of `choices`.

        Returns:
            observation: What the agent sees after the step.
            reward: The utility that jobs earned in the step, as a share of the most that one
                period can earn. It is about 1 while all is well.
            terminated: Always `False`.
            truncated: Whether the run has reached the scenario's duration.
            info: A dictionary with the next `action_mask`, the simulated `time_s`, and whether
                the action `was_possible`. In the last step it also has the run's
                `utility_lost_pct`.

        Raises:
            InputError: If no episode is under way, the number is outside the action space, or a
                plug-in of the scenario fails.
        """
        if self._is_over:
            raise InputError("No episode is under way. Call reset() first.")
        number = int(action)
        if not 0 <= number < len(self.choices):
            raise InputError(f"There is no action {action}. Give 0 to {len(self.choices) - 1}.")
        was_possible = bool(self._mask[number])
        if number and was_possible:  # Action 0 is to wait.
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
        """Return for each action whether it is possible now, as sb3-contrib expects it.

        Returns:
            A Boolean array with the same entries as the latest `info["action_mask"]`.
        """
        return self._mask.copy()

    def tables(self, observation: np.ndarray) -> dict[str, np.ndarray]:
        """Take one observation apart into its four tables.

        `columns` names the columns of the first three. What was not measured is 0.

        - `nodes` has a row for each node. `cpu` and `misses` are measured shares. `demand` and
          `memory` are estimated shares, which exceed 1 in an overload. `heard` is 1 if the node
          reported in this period, and `lost` is 1 if the manager counts it as lost.
        - `tasks` has a row for each task, with the readings of its first replica. `cpu` is a share
          of the node, and `misses` a share of the jobs. `cpu_ratio` and `memory_ratio` are
          multiples of what is expected at the task's level. `input` is a multiple of the declared
          input, if the monitors show it. `level` goes from 0 for the lowest to 1 for the top, and
          is 0 for a task with only one. `seen` is 1 if the replica reported, and `busy` is 1 while
          the task is being moved or restarted.
        - `chains` has a row for each chain. `misses` is a share of its instances, and `latency` is
          their mean latency, or data age, as a share of the deadline.
        - `placement` has a row for each task, with a 1 for each node that has a replica of it.

        Args:
            observation: One observation from `reset` or `step`, and not a batch of them.

        Returns:
            The tables by name, as arrays that share the observation's memory.

        Examples:
            >>> from qosdx.gym import ClusterEnv
            >>> env = ClusterEnv("first-look")
            >>> observation, info = env.reset(seed=0)
            >>> env.tables(observation)["placement"].tolist()
            [[1.0, 0.0], [1.0, 0.0], [0.0, 1.0], [0.0, 1.0]]
            >>> env.columns["nodes"]
            ('cpu', 'misses', 'demand', 'memory', 'heard', 'lost')
        """
        return self._observer.tables(observation)

    def result(self) -> Result:
        """Return the totals and tables of the episode that has just ended.

        Returns:
            The same kind of `Result` that `qosdx.run` returns.

        Raises:
            InputError: If the episode has not ended, or none has been played.
        """
        if not self._is_over or not self._steps:
            raise InputError("The episode has not ended. Step on until it is truncated.")
        with as_projected():
            return collect(self._run)

    def _begin(self, seed: int) -> None:
        """Build the run of an episode, and work out the most that one period can earn."""
        self._run = Run(self.scenario, Options(seed, Agent(self._fits_levels), is_lean=True))
        self._repository = repository = self._run.service.repository
        self._steps, self._is_over = 0, False
        tasks = repository.tasks
        # A stage earns nothing of its own, because its chain earns for all of its stages.
        rates = [task.weight * task.levels[-1].utility for task in tasks if task.chain is None]
        rates += [best_utility(chain, tasks) for chain in repository.chains]
        self._best_ns = (sum(rates) or 1.0) * repository.monitoring.period_ns

    def _advance(self) -> None:
        """Run until just after the next reading has reached the manager, or to the end."""
        file = self.scenario.file
        period_ns = file.monitors.period_ns
        self._steps += 1
        time_ns = self._steps * period_ns + file.monitors.delay_ns % period_ns + 1
        self._is_over = time_ns >= file.duration_ns
        if self._is_over:
            self._run.end()
        else:
            self._run.advance(time_ns)

    def _look(self) -> tuple[np.ndarray, dict[str, Any]]:
        """Return the observation and the `info` that every step has, after updating the mask."""
        placement = placement_of(self._repository)
        self._mask = self._choices.mask(self._repository, placement)
        # The mask is given as int8, because `Discrete.sample` takes no other type.
        info = {
            "action_mask": self._mask.astype(np.int8),
            "time_s": self._repository.now_ns / SECOND,
        }
        return self._observer.observe(self._repository, placement), info
