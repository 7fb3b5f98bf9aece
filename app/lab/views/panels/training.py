"""The Train panel, in which a student trains diagnosers and compares them.

Each trained diagnoser, a `Lesson`, gets a card with its test score and its confusion matrix. From
there the student can put it in the loop, which starts a run whose manager uses it. The student can
also give it a trial, which compares that manager with `blind` and the untrained rules on 30 seeds.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pandas as pd
from nicegui import html, ui

from qosdx.core.errors import InputError
from qosdx.lab import limits, words
from qosdx.lab.session import Session
from qosdx.lab.setups import FieldError, whole
from qosdx.lab.views import starting
from qosdx.lab.views.widgets import ProgressBar, Redrawn, box, button, choice, number, table, text
from qosdx.lab.work.jobs import METHODS
from qosdx.lab.work.lessons import (
    TRIAL_SEEDS,
    USUAL_EPISODES,
    USUAL_K,
    USUAL_METHOD,
    Lesson,
    Showing,
)

_EPISODES = (
    "An episode is a short run with an injected fault. A diagnoser learns from the alarms of so "
    "many episodes, and is tested on half as many others."
)
_SCORES = (
    "A row is a true cause, and a column its diagnosis. The score is macro-F1, in which every "
    "cause counts alike and 1 is perfect."
)
_TRIED = {"blind": "blind", "heuristic": "untrained", "diagnosed": "yours"}


class TrainingPanel:
    """A form that trains on the scenario of the run on the page, and a card for each diagnoser."""

    def __init__(self, session: Session, refresh: Callable[[], None]) -> None:
        self._session = session
        self._refresh = refresh
        self._filled_from: object = None
        with box("stack tight"):
            with box("fields in-a-row"):
                self._fields: dict[str, ui.select | ui.number] = {
                    "method": choice("Method", list(METHODS), USUAL_METHOD),
                    "episodes": number("Episodes", USUAL_EPISODES),
                    "monitors": choice("Monitors", words.MONITORS, None),
                    "k": number("k: the cases that vote", USUAL_K),
                }
                button("Train", self._train, main=True).classes("usual")
            self._progress = ProgressBar()
            self._unused = text("p", "", "unused")
            self._hint = text("p", "", "quiet small-print")
            self._cards = Redrawn(self._draw, "lessons")
        self._fields["method"].on_value_change(self.update)

    def update(self) -> None:
        """Show the training's progress, and redraw the cards if a diagnoser or a trial is new."""
        session, recording = self._session, self._session.recording
        if self._filled_from is not recording:
            self._filled_from = recording
            self._fields["monitors"].value = recording.file.monitors.detail
        self._fields["k"].enabled = "knn" in self._fields["method"].value
        self._progress.update(session.training)
        self._unused.text = session.unused_in_words(besides=("manager", "seed"))
        self._hint.text = _SCORES if session.lessons else _EPISODES
        self._cards.update([(lesson, lesson.trial is None) for lesson in session.lessons])

    def _train(self) -> None:
        setup, fields = self._session.recording.setup, self._fields
        for field in fields.values():
            field.error = None
        try:
            episodes = whole("episodes", fields["episodes"].value, limits.EPISODES)
            k = whole("k", fields["k"].value, limits.NEIGHBOURS) if fields["k"].enabled else USUAL_K
        except FieldError as error:
            fields[error.field].error = str(error)
            return
        setup = setup.with_monitors(fields["monitors"].value)
        self._session.train(setup, fields["method"].value, episodes, k)
        self._refresh()

    def _draw(self) -> None:
        for lesson in reversed(self._session.lessons):
            with box("lesson stack tight", "section"):
                self._draw_card(lesson)

    def _draw_card(self, lesson: Lesson) -> None:
        trained = lesson.trained
        text("h3", f"{lesson.name} of {lesson.setup.base.name}")
        text(
            "p",
            f"It scores {trained.scores.macro_f1:.2f}, and untrained rules "
            f"{trained.untrained.macro_f1:.2f}. An answer takes {1000 * trained.latency_ms:.1f} "
            "\u00b5s.",
        )
        _draw_confusion(trained.scores.confusion)
        with box("spread wrapping"):
            button("Put it in the loop", partial(self._use, lesson), main=True)
            if lesson.trial is None:
                button(f"Try it on {len(TRIAL_SEEDS)} seeds", partial(self._try_out, lesson))
        if lesson.trial:
            _draw_trial(lesson.trial)

    def _try_out(self, lesson: Lesson) -> None:
        self._session.try_out(lesson)
        self._refresh()

    def _use(self, lesson: Lesson) -> None:
        """Start a run with this diagnoser in the loop, and open the Alarms panel to watch it."""
        session, recording = self._session, self._session.recording

        def watch() -> None:
            session.panel = "Alarms"
            session.play()
            self._refresh()

        setup = replace(recording.setup, faults=recording.own_faults, is_helped=False)
        try:
            starting.start(session, lesson.in_the_loop(setup), watch)
        except InputError as error:
            session.training.error = str(error)
            self._refresh()


def _draw_trial(trial: dict[str, Showing]) -> None:
    """Draw each manager's loss in a trial, with its difference from blind, and a verdict."""

    def against(name: str) -> str:
        interval = trial[name].against_blind
        return "" if name == "blind" else f"{interval.middle:+.1f}% ({interval})"

    rows = []
    for name, showing in trial.items():
        rows.append((_TRIED[name], f"{showing.lost_pct:.2f}", against(name)))
    table(["Manager", "Lost %", "Difference from blind (95% interval)"], rows)
    text("p", _verdict(trial["diagnosed"]), "verdict").props("role=status")


def _verdict(own: Showing) -> str:
    """Return in words whether the student's manager beat blind, going by the 95% interval."""
    won = f"It lost less on {own.seeds_won} of {len(TRIAL_SEEDS)} seeds."
    if not own.against_blind.is_clear:
        return f"These seeds show no clear difference from blind. {won}"
    if own.against_blind.middle < 0:
        return f"Yours beats blind, which has no diagnosis. {won}"
    return f"Yours does worse than blind, which has no diagnosis. {won}"


def _draw_confusion(counts: pd.DataFrame) -> None:
    """Draw a confusion matrix, in which each cell is shaded by its share of its row."""
    with box("confusion", "table").props('aria-label="Confusion matrix"'):
        with html.tr():
            html.td()
            for cause in counts.columns:
                with html.th():
                    text("span", words.cause(cause))
        for cause, row in counts.iterrows():
            with html.tr():
                text("th", words.cause(cause)).props("scope=row")
                for count in row.tolist():
                    share = count / max(1, row.sum())
                    text("td", str(count or "")).style(f"--share: {share:.2f}")
