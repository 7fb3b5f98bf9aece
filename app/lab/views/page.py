"""The layout of the lab's page.

The controls and the guide are at the top. Below them, the cluster and its timeline are on the left,
and the panels on the right, of which one is open at a time.
"""

from collections.abc import Callable
from typing import Protocol

from nicegui import ui

from qosdx.lab.session import GAME_PANEL, Session
from qosdx.lab.views.alarms.panel import AlarmsPanel
from qosdx.lab.views.cluster.whole import ClusterView
from qosdx.lab.views.controls import Controls
from qosdx.lab.views.game.panel import GamePanel
from qosdx.lab.views.guide import Guide
from qosdx.lab.views.panels.classes import ClassesPanel
from qosdx.lab.views.panels.losses import LossesPanel
from qosdx.lab.views.panels.runs import RunsPanel
from qosdx.lab.views.panels.setup import SetupPanel
from qosdx.lab.views.panels.suspects import SuspectsPanel
from qosdx.lab.views.panels.training import TrainingPanel
from qosdx.lab.views.timeline import Timeline
from qosdx.lab.views.widgets import box, mark


class View(Protocol):
    """A part of the page."""

    def update(self) -> None:
        """Show the session as it is now.

        This is called several times a second, so it must be cheap when nothing has changed.
        """


# Each panel is made from the session, and from the function that updates the whole page.
_PANELS: dict[str, Callable[[Session, Callable[[], None]], View]] = {
    "Set-up": SetupPanel,
    "Alarms": AlarmsPanel,
    "Suspects": SuspectsPanel,
    "Losses": LossesPanel,
    GAME_PANEL: GamePanel,
    "Train": TrainingPanel,
    "Runs": RunsPanel,
    "Classes": ClassesPanel,
}


class Page:
    """The whole page of one browser tab. It adds its elements to NiceGUI's current client."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._views: list[View] = [Controls(session, self.update), Guide(session, self.update)]
        with box("columns"):
            with box("stage"):
                self._views += [ClusterView(session, self.update), Timeline(session, self.update)]
            with box("side", "aside") as self._side:
                self._build_panels()
        self.update()

    def _build_panels(self) -> None:
        self._panels: dict[str, View] = {}
        with ui.tabs().props("dense no-caps active-color=primary align=justify") as self._tabs:
            for name in _PANELS:
                ui.tab(name)
        with ui.tab_panels(self._tabs, value=self._session.panel, animated=False):
            for name, make in _PANELS.items():
                with ui.tab_panel(name):
                    self._panels[name] = make(self._session, self.update)
        self._tabs.on_value_change(lambda event: self._show(str(event.value)))

    def _show(self, panel: str) -> None:
        if panel != self._session.panel:
            self._session.panel = panel
            self.update()

    def update(self) -> None:
        """Bring the visible views up to date with the session."""
        self._tabs.value = self._session.panel
        mark(self._side, "side", broad=self._session.panel == "Train")
        # Set-up is updated even while it is closed, because it keeps `Session.unused` up to date
        # for the other panels.
        panels = dict.fromkeys(self._panels[name] for name in ("Set-up", self._session.panel))
        for view in *self._views, *panels:
            view.update()
