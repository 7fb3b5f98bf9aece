"""The whole page: controls and guide, the cluster and its timeline, and the panels."""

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
        """Show the session as it is now. Where nothing has changed, this costs next to nothing."""


# Each takes the session, and what updates the whole page after a click.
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
    """Builds itself into the current client."""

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
        self._tabs.value = self._session.panel
        mark(self._side, "side", broad=self._session.panel == "Train")
        # Other panels ask Set-up which of its changes are not in use, so it is always up to date.
        panels = dict.fromkeys(self._panels[name] for name in ("Set-up", self._session.panel))
        for view in *self._views, *panels:
            view.update()
