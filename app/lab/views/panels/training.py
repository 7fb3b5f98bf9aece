"""Train diagnosers, compare them, and put one in the loop."""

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
    """It trains on the scenario of the run on the page. Each diagnoser has a card."""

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
    def against(name: str) -> str:
        interval = trial[name].against_blind
        return "" if name == "blind" else f"{interval.middle:+.1f}% ({interval})"

    rows = [(_TRIED[name], f"{own.lost_pct:.2f}", against(name)) for name, own in trial.items()]
    table(["Manager", "Lost %", "Against blind (95% interval)"], rows)
    text("p", _verdict(trial["diagnosed"]), "verdict").props("role=status")


def _verdict(own: Showing) -> str:
    won = f"It lost less on {own.seeds_won} of {len(TRIAL_SEEDS)} seeds."
    if not own.against_blind.is_clear:
        return f"These seeds show no clear difference from blind. {won}"
    if own.against_blind.middle < 0:
        return f"Yours beats blind, which has no diagnosis. {won}"
    return f"Yours does worse than blind, which has no diagnosis. {won}"


def _draw_confusion(counts: pd.DataFrame) -> None:
    """A cell is the darker, the more of its row it holds."""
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
