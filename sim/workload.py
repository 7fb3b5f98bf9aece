"""The size of tasks' input over time: drift, a daily cycle, bursts, or a real trace.

A job's cost is proportional to the size of its task's input. `Workload` is the scenario's table
that declares how that size varies without any fault, and `Inputs` runs it.
"""

import math
from collections.abc import Sequence
from itertools import count

import numpy as np

from qosdx.core.schema import (
    Duration,
    NonNegative,
    Period,
    PeriodRange,
    Positive,
    Range,
    Share,
    Table,
    choice,
    written,
)
from qosdx.core.streams import stream
from qosdx.sim.cluster import Cluster
from qosdx.sim.engine.task import Task
from qosdx.system.clock import Phase, Process


class Workload(Table):
    """The size of a task's input is the product of all of these; 1 is the declared size."""

    scale: Positive = 1.0
    """A constant factor."""
    drift: NonNegative = 0.0
    """Standard deviation of the logarithm of a random drift with mean 1."""
    drift_time_ns: Period = written("20s")
    """Time in which the drift's autocorrelation falls to 1/e."""
    drift_shared: Share = 0.0
    """Share of the drift's variance that the tasks have in common."""
    daily: Share = 0.0
    """Amplitude of a daily cosine."""
    day_ns: Period = written("1d")
    """Length of that day."""
    peak_ns: Duration = written("14h")
    """Time of day at which the cosine peaks."""
    update_ns: Period | None = None
    """How often drift and cycle move; by default `drift_time` / 20, or `day` / 288."""
    burst_every_ns: Period | None = None
    """Mean time between bursts, each of one task drawn at random."""
    burst_size: Range = (3.0, 6.0)
    """Factor on the input during a burst."""
    burst_length_ns: PeriodRange = written(("3s", "8s"))
    """Length of a burst."""
    trace: str | None = None
    """A file of real load. Tasks follow its columns in turn, each scaled to its own mean."""
    step_ns: Period | None = None
    """How long a sample of the trace lasts, after which it repeats; by default it fills the run."""
    metric: str | None = None
    """Which of the trace's metrics to follow, if it has several."""
    time: str | None = None
    """The trace's column of times, if that is in doubt."""
    server: str | None = None
    """The trace's column or label that names the series; `header` if each column is one."""
    value: str | None = None
    """The trace's one column of values."""
    encoding: str | None = None
    """The trace's encoding, if that is neither a UTF nor Windows-1252."""
    timezone: str | None = None
    """The zone of the trace's times, such as `Europe/Rome`, if they name none."""
    date_order: str = choice("auto", ("auto", "dmy", "mdy"))
    """How to read the trace's dates, if day and month are ambiguous."""

    @property
    def tick_ns(self) -> int | None:
        """The time between two updates of the drift and the daily cycle; None without either."""
        defaults_ns = []
        if self.drift:
            defaults_ns.append(self.drift_time_ns // 20)
        if self.daily:
            defaults_ns.append(self.day_ns // 288)
        if not defaults_ns:
            return None
        return self.update_ns or max(1, min(defaults_ns))


class Inputs:
    """The processes that vary the input of a group of tasks that share a `Workload`.

    Drift, the daily cycle and bursts start by themselves. For a trace, start the process `follow`.
    """

    def __init__(
        self, cluster: Cluster, tasks: Sequence[Task], workload: Workload, seed: int
    ) -> None:
        self._cluster = cluster
        self._clock = cluster.clock
        self._tasks = np.array([task.index for task in tasks])
        self._workload = workload
        self._smooth = np.ones(len(tasks))  # These are the factors from drift and the daily cycle.
        self._traced = np.ones(len(tasks))  # These are the factors from the trace.
        self._bursts: list[tuple[int, float]] = []  # Each has a place in `_tasks`, and a factor.
        self._apply()
        if workload.tick_ns:
            drifts = stream(seed, "drift", tasks[0].spec.name)
            self._clock.process(self._drift(drifts, workload.tick_ns))
        if workload.burst_every_ns:
            bursts = stream(seed, "bursts", tasks[0].spec.name)
            self._clock.process(self._start_bursts(bursts, workload.burst_every_ns))

    def follow(self, trace: np.ndarray, duration_ns: int) -> Process:
        """Let the tasks' input follow a trace, which repeats when it ends.

        Args:
            trace: A table with a row for each sample, whose columns have mean 1. The tasks take its
                columns in turn.
            duration_ns: The length of the run, which the trace fills unless the workload has a
                `step`.

        Yields:
            The wait until the next sample.
        """
        columns = np.arange(len(self._tasks)) % trace.shape[1]
        step_ns = self._workload.step_ns
        for sample in count():
            start_ns = sample * step_ns if step_ns else sample * duration_ns // len(trace)
            yield self._clock.at(start_ns, Phase.WORKLOAD)
            self._traced = trace[sample % len(trace), columns]
            self._apply()

    def _apply(self) -> None:
        """Give the cluster each task's present size of input, the product of all its factors."""
        sizes = self._workload.scale * self._smooth * self._traced
        for task, size in self._bursts:
            sizes[task] *= size
        self._cluster.set_workloads(self._tasks, sizes)

    def _drift(self, rng: np.random.Generator, tick_ns: int) -> Process:
        """Update the drift and the daily cycle for ever.

        The drift's logarithm is an Ornstein-Uhlenbeck process that is stationary from the start.

        Yields:
            The wait until the next update.
        """
        load = self._workload
        keep = math.exp(-tick_ns / load.drift_time_ns)

        def shock() -> np.ndarray:
            drawn = rng.standard_normal(len(self._tasks) + 1)
            own, common = drawn[:-1], drawn.item(-1)
            if not load.drift_shared:
                return own
            return math.sqrt(1 - load.drift_shared) * own + math.sqrt(load.drift_shared) * common

        state = shock()
        while True:
            angle = 2 * math.pi * (self._clock.now_ns - load.peak_ns) / load.day_ns
            drift = np.exp(load.drift * state - load.drift**2 / 2)
            self._smooth = drift * (1 + load.daily * math.cos(angle)) if load.daily else drift
            self._apply()
            yield self._clock.after(tick_ns, Phase.WORKLOAD)
            state = keep * state + math.sqrt(1 - keep**2) * shock()

    def _start_bursts(self, rng: np.random.Generator, every_ns: int) -> Process:
        """Start bursts as a Poisson process, each on a task that is drawn at random.

        Yields:
            The wait until the next burst.
        """
        while True:
            yield self._clock.after(round(rng.exponential(every_ns)), Phase.WORKLOAD)
            task = int(rng.integers(len(self._tasks)))
            size = rng.uniform(*self._workload.burst_size)
            length_ns = round(rng.uniform(*self._workload.burst_length_ns))
            self._clock.process(self._burst((task, size), length_ns))

    def _burst(self, burst: tuple[int, float], length_ns: int) -> Process:
        self._bursts.append(burst)
        self._apply()
        yield self._clock.after(length_ns, Phase.WORKLOAD)
        self._bursts.remove(burst)
        self._apply()
