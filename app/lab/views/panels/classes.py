"""The Classes panel, which shows the characterization of the nodes' CPU loads as the run goes on.

After each window of readings, principal component analysis classes each node as deterministic,
random or negligible. It gives a change signal if the loads behave unlike those of earlier windows.
"""

from collections.abc import Callable

from nicegui import html

from qosdx.lab.session import Session
from qosdx.lab.views.widgets import Redrawn, box, text
from qosdx.scenarios import Event

_WINDOWS_SHOWN, _CHANGES_SHOWN = 6, 5
_CLASSES = (
    "After each window of readings, principal component analysis (PCA) looks for patterns in the "
    "nodes' CPU loads, and puts each node into a class."
)
_CHANGE_SIGNAL = (
    "A change signal says that the loads behave differently from the windows before, for example "
    "because their pattern has changed. It does not say why."
)
_MEANINGS = {
    "deterministic": "its load follows a pattern",
    "random": "it varies, without a pattern",
    "negligible": "it varies little",
}


class ClassesPanel:
    """Shows the latest change signals and classes, up to the time on the page."""

    def __init__(self, session: Session, refresh: Callable[[], None]) -> None:
        self._session = session
        self._windows: list[Event] = []
        self._body = Redrawn(self._draw)

    def update(self) -> None:
        """Redraw the panel if the run, or its number of windows up to the cursor, has changed."""
        recording, now_s = self._session.recording, self._session.frame.time_s
        self._windows = [window for window in recording.windows if window.time_s <= now_s]
        self._body.update((recording, len(self._windows)))

    def _draw(self) -> None:
        text("p", _CLASSES)
        with box("stack tight"):
            for name, meaning in _MEANINGS.items():
                with html.p():
                    text("span", name[0].upper(), f"class {name}")
                    text("span", f" {name}: {meaning}")
        text("p", _CHANGE_SIGNAL)
        if not self._windows:
            text(
                "p",
                "No window is complete. Each takes twelve readings or more.",
                "quiet",
            )
            return
        text("h3", "Change signals")
        changes = [window for window in self._windows if window.details["change"]]
        for window in reversed(changes[-_CHANGES_SHOWN:]):
            text("p", f"{self._when(window)}: {window.details['change']}")
        if not changes:
            text("p", "None so far.", "quiet")
        text("h3", "Classes, by the end of their window")
        self._draw_classes(self._windows[-_WINDOWS_SHOWN:])

    def _draw_classes(self, windows: list[Event]) -> None:
        """Draw a table with a row for each node, and the initial of its class in each window."""
        with box("classes", "table"):
            with html.tr():
                for heading in "Node", *map(self._when, windows):
                    text("th", heading)
            for node in self._session.recording.nodes:
                with html.tr():
                    text("th", node).props("scope=row")
                    for window in windows:
                        name = window.details["classes"].get(node, "")
                        text("td", name[0].upper() if name in _MEANINGS else "-", name)

    def _when(self, window: Event) -> str:
        return self._session.recording.when(window.time_s)
