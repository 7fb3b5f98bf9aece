"""A tab's earlier runs, and the one with which the present run is compared."""

from typing import Any, NamedTuple

from qosdx.core.wording import counted
from qosdx.lab import words
from qosdx.lab.recording import Recording
from qosdx.lab.setups import Setup

_KEPT_RUNS = 30


class PastRun(NamedTuple):
    """What is kept of a run that has given way to another."""

    number: int
    setup: Setup
    own_faults: int
    own_actions: int
    reached_s: float
    utility: list[tuple[float, float]]
    totals: dict[str, Any] | None  # It has these only if it came to its end.

    @classmethod
    def of(cls, recording: Recording) -> "PastRun":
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
        """Return its manager, and all else in which it differs from its scenario."""
        parts = [self.setup.manager_name, self.setup.changes()]
        if self.own_faults:
            parts.append(f"{counted(self.own_faults, 'fault')} of yours")
        if self.own_actions:
            parts.append(f"{counted(self.own_actions, 'action')} of yours")
        if self.totals is None:
            parts.append(f"stopped at {words.moment(round(self.reached_s, 1))}")
        return ", ".join(filter(None, parts))

    def is_repeated_by(self, setup: Setup) -> bool:
        """Tell whether a run of this set-up would be the very same, unless it is disturbed."""
        is_undisturbed = not self.own_actions and self.own_faults == len(self.setup.faults)
        return is_undisturbed and self.setup == setup


def with_run(past: list[PastRun], run: PastRun) -> list[PastRun]:
    """Return the runs to keep. If they are too many, the oldest unfinished one goes first."""
    kept = [*past, run]
    if len(kept) > _KEPT_RUNS:
        unfinished = [at for at, each in enumerate(past) if each.totals is None]
        del kept[unfinished[0] if unfinished else 0]
    return kept


def compared_with(past: list[PastRun], setup: Setup) -> PastRun | None:
    """Return the latest run that met the same load and faults, and teaches most beside this one.

    So a restart or a double click does not replace it with a copy or a fragment of this run.
    """
    alike = [run for run in past if run.setup.meets_the_same_as(setup)]
    return max(
        alike,
        key=lambda run: (run.totals is not None, not run.is_repeated_by(setup), run.number),
        default=None,
    )
