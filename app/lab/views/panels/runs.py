"""This tab's runs side by side."""

from collections.abc import Callable

from qosdx.lab.history import PastRun
from qosdx.lab.session import Session
from qosdx.lab.views.widgets import Redrawn, table, text


class RunsPanel:
    """The latest first."""

    def __init__(self, session: Session, refresh: Callable[[], None]) -> None:
        self._session = session
        self._body = Redrawn(self._draw)

    def update(self) -> None:
        recording = self._session.recording
        self._body.update((recording, recording.result))

    def _draw(self) -> None:
        session = self._session
        runs = [
            *session.past,
            *([PastRun.of(session.recording)] if session.recording.result else []),
        ]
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
    setup, totals = run.setup, run.totals
    scenario = f"a round on {setup.base.name}" if setup.of_round else setup.base.name
    figures = (
        (f"{totals['utility_lost_pct']:.2f}", totals["deadline_misses"], totals["actions"])
        if totals
        else (None,) * 3
    )
    return run.number, f"{scenario}, seed {setup.seed}, {run.choices()}", *figures
