"""The Losses panel, which shows in which ways the run lost utility, and to which faults."""

import time
from collections.abc import Callable

import pandas as pd

from qosdx.lab import words
from qosdx.lab.session import Session
from qosdx.lab.views.widgets import Redrawn, box, meter, table, text
from qosdx.scenarios.results.losses import split_by
from qosdx.vocabulary import LOSSES

_REDRAW_S = 1.0  # While the run plays, the figures stand still for this long, to be readable.
_MOST_TASKS = 8


class LossesPanel:
    """Shows the losses up to the run's latest step, wherever the timeline's slider stands."""

    def __init__(self, session: Session, refresh: Callable[[], None]) -> None:
        self._session = session
        self._body = Redrawn(self._draw)

    def update(self) -> None:
        """Redraw the panel once a second while the run plays, and otherwise after each new step."""
        session, recording = self._session, self._session.recording
        # The frame's index is negated, so that it cannot be mistaken for a time.
        moment = time.monotonic() // _REDRAW_S if session.is_playing else -recording.last
        self._body.update((recording, moment))

    def _draw(self) -> None:
        recording, result = self._session.recording, self._session.recording.result
        losses = result.losses if result else recording.onlooker.losses()
        span = (
            "In the whole run" if result else f"Up to {recording.when(recording.simulation.time_s)}"
        )
        text("h3", f"{span}, {losses['lost_pct'].sum():.2f}% of the utility was lost.")
        if losses.empty:
            return
        text("p", "Each loss is counted once, so each list of bars adds up to that.", "quiet")
        text("h3", "How it was lost")
        _draw_bars(losses, "kind", lambda kind: LOSSES.get(kind, kind))
        if not self._session.hides_faults:
            text("h3", "The fault that was behind it, if there was one")
            _draw_bars(losses, "cause", words.cause)
        if result:
            text("h3", "The tasks that lost most of their own utility")
            worst = result.tasks.sort_values("utility_lost_pct", ascending=False, kind="stable")
            rows = worst[["task", "utility_lost_pct", "deadline_misses", "released"]].round(1)
            table(
                ["Task", "Lost %", "Misses", "Jobs"], rows.head(_MOST_TASKS).itertuples(index=False)
            )


def _draw_bars(losses: pd.DataFrame, split: str, in_words: Callable[[str], str]) -> None:
    """Draw a bar for the loss under each value of the column `split`, labelled by `in_words`."""
    whole_pct = losses["lost_pct"].sum()
    with box(f"stack tight by-{split}"):
        for part, lost_pct in split_by(losses, split).items():
            if round(lost_pct, 2):
                meter(f"{lost_pct:.2f}% {in_words(part)}", lost_pct / whole_pct)
