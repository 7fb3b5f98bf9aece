"""Train a diagnoser, see how well and how fast it works, and put it in the loop."""

from collections.abc import Callable
from dataclasses import replace

import pandas as pd
from nicegui import html, ui

from qosdx.core.errors import InputError
from qosdx.lab import limits, words
from qosdx.lab.background import USUAL_EPISODES, USUAL_K, USUAL_METHOD
from qosdx.lab.jobs import METHODS
from qosdx.lab.session import Lesson, Session
from qosdx.lab.setups import FieldError, whole
from qosdx.lab.views.widgets import ProgressBar, Redrawn, box, button, choice, number, table, text


class TrainingPanel:
    """It trains on the scenario of the run on the page."""

    def __init__(self, session: Session, refresh: Callable[[], None]) -> None:
        self._session = session
        self._refresh = refresh
        self._filled_from: object = None
        with box("stack"):
            with box("fields"):
                self._fields: dict[str, ui.select | ui.number] = {
                    "method": choice("Method", list(METHODS), USUAL_METHOD),
                    "episodes": number("Episodes, with a fault each", USUAL_EPISODES),
                    "monitors": choice("Monitors", words.MONITORS, None),
                    "k": number("k: the cases that vote", USUAL_K),
                }
            self._button = button("Train", self._train, main=True)
            self._progress = ProgressBar()
            self._results = Redrawn(self._draw)
        self._fields["method"].on_value_change(self.update)

    def update(self) -> None:
        session, recording = self._session, self._session.recording
        if self._filled_from is not recording:
            self._filled_from = recording
            self._fields["monitors"].value = recording.file.monitors.detail
        self._fields["k"].enabled = "knn" in self._fields["method"].value
        self._button.enabled = not session.training.doing
        self._progress.update(session.training)
        self._results.update([id(lesson) for lesson in session.lessons])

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
        lessons = self._session.lessons
        if not lessons:
            text(
                "p",
                "Each episode is a short run with an injected fault. The diagnoser learns from "
                "their alarms, and is tested on half as many others.",
                "quiet",
            )
            return
        trained = lessons[-1].trained
        rows = [
            (
                _name(each),
                round(each.trained.scores.macro_f1, 2),
                round(each.trained.untrained.macro_f1, 2),
                round(1000 * each.trained.latency_ms, 1),
            )
            for each in reversed(lessons)
        ]
        table(["Diagnoser", "Macro-F1", "untrained", "Latency \u00b5s"], rows)
        button("Put it in the loop", self._use, main=True)
        text("h3", f"{trained.scores.accuracy:.0%} of the test cases are named right")
        text(
            "p",
            "A row is a true cause, and a column its diagnosis. Macro-F1 "
            "counts every cause alike; 1 is perfect.",
            "quiet",
        )
        _draw_confusion(trained.scores.confusion)

    def _use(self) -> None:
        session, lesson = self._session, self._session.lessons[-1]
        setup = replace(session.recording.setup, manager="diagnosed", model=lesson.trained.model)
        setup = replace(setup, faults=session.recording.own_faults)
        try:
            session.start(setup.with_monitors(lesson.setup.detail))
        except InputError as error:
            session.training.error = str(error)
        else:
            session.panel = "Alarms"
            session.play()
        self._refresh()


def _name(lesson: Lesson) -> str:
    method, setup = lesson.trained.model.method, lesson.setup
    if "knn" in method:
        method += f" k={lesson.k}"
    return f"{method}, {setup.detail}, {lesson.episodes} episodes of {setup.base.name}"


def _draw_confusion(counts: pd.DataFrame) -> None:
    """A cell is the darker, the more of its row it holds."""
    with box("confusion", "table").props('aria-label="Confusion matrix"'):
        with html.tr():
            html.td()
            for cause in counts.columns:
                with html.th():
                    text("span", cause)
        for cause, row in counts.iterrows():
            with html.tr():
                text("th", cause).props("scope=row")
                for count in row.tolist():
                    share = count / max(1, row.sum())
                    text("td", str(count or "")).style(f"--share: {share:.2f}")
