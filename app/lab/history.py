"""The earlier runs of a browser tab, and the choice of one to compare with the present run."""

from typing import Any, NamedTuple

from qosdx.core.wording import counted
from qosdx.lab import words
from qosdx.lab.recording import Recording
from qosdx.lab.setups import Setup

_KEPT_RUNS = 30


class PastRun(NamedTuple):
    """What is kept of a run after the student has started another.

    Attributes:
        number: The run's number in its tab, from 1.
        setup: The choices from which the run was made.
        own_faults: The number of faults that the student injected, including repeated ones.
        own_actions: The number of actions that the student took.
        reached_s: The simulated time up to which the run was played.
        utility: Each step's time in seconds, and its utility in percent.
        totals: The run's totals, or None if it was not played to its end.
    """

    number: int
    setup: Setup
    own_faults: int
    own_actions: int
    reached_s: float
    utility: list[tuple[float, float]]
    totals: dict[str, Any] | None

    @classmethod
    def of(cls, recording: Recording) -> "PastRun":
        """Return the summary of a run as it stands now."""
        return cls(
            recording.number,
            recording.setup,
            own_faults=len(recording.own_faults),
            own_actions=len(recording.deeds),
            reached_s=recording.simulation.time_s,
            utility=recording.utility,
            totals=recording.result.totals if recording.result else None,
        )

    def choices(self) -> str:
        """Return in words the run's manager, and all else in which it differs from its scenario."""
        parts = [self.setup.manager_name, self.setup.changes()]
        if self.own_faults:
            parts.append(f"{counted(self.own_faults, 'fault')} of yours")
        if self.own_actions:
            parts.append(f"{counted(self.own_actions, 'action')} of yours")
        if self.totals is None:
            parts.append(f"stopped at {words.moment(round(self.reached_s, 1))}")
        return ", ".join(filter(None, parts))

    def is_repeated_by(self, setup: Setup) -> bool:
        """Return whether a run of `setup` would equal this run, if the student left it alone."""
        is_undisturbed = not self.own_actions and self.own_faults == len(self.setup.faults)
        return is_undisturbed and self.setup == setup


def with_run(past: list[PastRun], run: PastRun) -> list[PastRun]:
    """Return the earlier runs with `run` added.

    If that makes too many, the oldest unfinished run of `past` is dropped, or else the oldest run.
    """
    kept = [*past, run]
    if len(kept) > _KEPT_RUNS:
        unfinished = [at for at, each in enumerate(past) if each.totals is None]
        del kept[unfinished[0] if unfinished else 0]
    return kept


def compared_with(past: list[PastRun], setup: Setup) -> PastRun | None:
    """Return the earlier run to draw beside a run of `setup`, or None if there is none.

    Only a run that met the same load and random faults can be compared. Among those, a finished
    run is preferred, then one that differs from the present run, and then the latest. Otherwise a
    restart or a double click would replace the comparison with a fragment or a copy of this run.
    """
    alike = [run for run in past if run.setup.meets_the_same_as(setup)]
    return max(
        alike,
        key=lambda run: (run.totals is not None, not run.is_repeated_by(setup), run.number),
        default=None,
    )
