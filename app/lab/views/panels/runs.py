"""The Runs panel, which compares the totals of a browser tab's runs in one table."""

from collections.abc import Callable

from qosdx.lab.history import PastRun
from qosdx.lab.session import Session
from qosdx.lab.views.widgets import Redrawn, table, text


class RunsPanel:
    """Lists the earlier runs, and the present one once it has ended. The latest comes first."""

    def __init__(self, session: Session, refresh: Callable[[], None]) -> None:
        self._session = session
        self._body = Redrawn(self._draw)

    def update(self) -> None:
        """Redraw the table when a run has started or ended."""
        recording = self._session.recording
        self._body.update((recording, recording.result))

    def _draw(self) -> None:
        session = self._session
        runs = list(session.past)
        if session.recording.result:
            runs.append(PastRun.of(session.recording))
        if not runs:
            text("p", "Runs appear here when they end, or when you start another.", "quiet")
            return
        table(["Run", "Set-up", "Utility lost %", "Misses", "Actions"], map(_row, reversed(runs)))
        text(
            "p",
            "Runs of one scenario and seed meet the same load and the same random faults.",
            "quiet",
        )


def _row(run: PastRun) -> tuple[object, ...]:
    """Return a run's row of the table. A run that did not end has no figures."""
    setup, totals = run.setup, run.totals
    scenario = f"a round on {setup.base.name}" if setup.of_round else setup.base.name
    chosen = f"{scenario}, seed {setup.seed}, {run.choices()}"
    if not totals:
        return run.number, chosen, None, None, None
    lost = f"{totals['utility_lost_pct']:.2f}"
    return run.number, chosen, lost, totals["deadline_misses"], totals["actions"]
