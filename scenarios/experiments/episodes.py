"""Labelled snapshots from many short, independent runs, each around one injected fault."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError
from qosdx.core.progress import Progress
from qosdx.scenarios.experiments.workers import Workers
from qosdx.scenarios.files.limits import check_limit
from qosdx.scenarios.files.scenario import Scenario, grid
from qosdx.scenarios.results.manager_tables import snapshot_table
from qosdx.scenarios.simulation import Simulation
from qosdx.scenarios.wiring.fault_plan import draw_fault, random_faults
from qosdx.scenarios.wiring.layout import Layout
from qosdx.sim.faults.fault import Injection
from qosdx.sim.spec import TaskSpec
from qosdx.sim.streams import derive_seed, stream

_LEAD_IN, _LENGTH = 15, 60  # monitor periods before and after the injection
_MOVED, _LOWERED = 0.1, 0.2  # the chance that a task starts on another node, or at any level


class Episode(Simulation):
    """Starts in the middle of things: tasks are moved and lowered, and other faults are live.

    The blind manager has the lead-in to settle, and its alarms give no snapshots.
    """

    def __init__(self, scenario: Scenario, seed: int, number: int) -> None:
        causes, period_ns = scenario.file.faults.causes, scenario.file.monitors.period_ns
        self._name = f"{seed}-{number}"
        self._cause = causes[number % len(causes)]
        self._onset_ns, self._end_ns = _LEAD_IN * period_ns, (_LEAD_IN + _LENGTH) * period_ns
        # A derived seed has 128 bits, so no episode shares one with a run that a user names.
        super().__init__(scenario, seed=derive_seed(seed, "episode", number), manager="blind")

    def snapshots(self) -> pd.DataFrame:
        self._advance(self._end_ns)
        cases = [each for each in self._cases if each[0].alarm.time_ns > self._onset_ns]
        found = snapshot_table(self._cluster, cases, self.scenario.file, self._name)
        return found.assign(meta_injected=self._cause)

    def _layout(self) -> Layout:
        layout, rng = super()._layout(), stream(self.seed, "variation")

        def varied(task: TaskSpec) -> TaskSpec:
            node, level = int(rng.integers(len(layout.nodes))), int(rng.integers(len(task.levels)))
            moved = rng.random() < _MOVED and node not in task.nodes
            return replace(
                task,
                nodes=(node, *task.nodes[1:]) if moved else task.nodes,
                level=level if rng.random() < _LOWERED else task.level,
                arrive_ns=0,
                leave_ns=None,
            )

        return replace(layout, tasks=[varied(task) for task in layout.tasks])

    def _faults(self, layout: Layout) -> Iterator[Injection]:
        table, rng = self.scenario.file.faults, stream(self.seed, "injection")
        period_ns = self._onset_ns // _LEAD_IN
        yield draw_fault(
            rng, table, layout, self._cause, self._onset_ns + int(rng.integers(period_ns))
        )
        for other in random_faults(table, layout, self.seed, -table.duration_ns[1], self._end_ns):
            start_ns = max(0, other.start_ns)
            if (left_ns := other.start_ns + other.duration_ns - start_ns) > 0:
                yield replace(other, start_ns=start_ns, duration_ns=left_ns)

    def _trace_values(self, values: np.ndarray) -> np.ndarray:
        return np.roll(values, stream(self.seed, "trace").integers(len(values)), axis=0)


def _snapshots(scenario: Scenario, seed: int, number: int) -> pd.DataFrame:
    return Episode(scenario, seed, number).snapshots()


def generate(
    scenario: Scenario,
    episodes: int,
    *,
    seed: int = 0,
    vary: Mapping[str, Sequence[Any]] | None = None,
    jobs: int = 1,
    cluster: str | None = None,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """One row for each alarm of each episode: features, `cause`, `episode` and `meta_*`.

    With `vary`, each round of the causes takes the next combination of those settings.
    """
    if episodes < 1:
        raise InputError(f"The number of episodes is {episodes}. Ask for at least one.")
    check_limit(scenario.file, f"--episodes {episodes}", "runs", episodes)
    cells = [varied for _, varied in grid(scenario, vary)] if vary else [scenario]
    causes = len(scenario.file.faults.causes)
    calls = [(cells[number // causes % len(cells)], seed, number) for number in range(episodes)]
    return pd.concat(Workers(jobs, cluster).map(_snapshots, calls, progress), ignore_index=True)
