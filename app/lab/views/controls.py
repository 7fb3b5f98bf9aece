"""The bar at the top of the page, which plays, steps, restarts and downloads the run."""

from collections.abc import Callable

import pandas as pd
from nicegui import events, ui

from qosdx.core.errors import InputError
from qosdx.lab.session import SPEEDS, Session
from qosdx.lab.views import starting
from qosdx.lab.views.widgets import box, button, choice, open_dialogs, text
from qosdx.lab.work import jobs
from qosdx.lab.work.background import in_worker


def _tool(words: str, click: Callable[[], object], icon: str) -> ui.button:
    """Return a button that shows only its icon on a phone."""
    made = button(words, click, icon=icon).classes("tool")
    made.props["aria-label"] = words
    return made


class Controls:
    """The bar's buttons, its menu of speeds and its clock. The keys P and S play and step too."""

    def __init__(self, session: Session, refresh: Callable[[], None]) -> None:
        self._session = session
        self._refresh = refresh
        self._is_packing = False
        with box("controls", "header"):
            text("h1", "qosdx lab")
            self._play = button("Play", self._toggle, main=True, icon="play_arrow").classes(
                "play usual"
            )
            self._step = _tool("Step", self._step_once, "skip_next")
            self._hurry = _tool("To the end", self._to_the_end, "fast_forward")
            _tool("Restart", self._restart, "replay")
            self._speed = choice(
                "Speed", {each: f"{each:,} \u00d7" for each in SPEEDS}, session.speed
            )
            self._speed.on_value_change(lambda event: setattr(session, "speed", event.value))
            self._clock = text("span", "", "clock").props("role=timer")
            self._download = _tool("Download the run", self._send, "download")
            self._guide = _tool("Exercises", self._show_guide, "school")
        ui.keyboard(self._on_key, repeating=False, ignore=["input", "select", "textarea"])

    def update(self) -> None:
        """Show the time and whether the run is playing, and disable what cannot be done now."""
        session, duration_s = self._session, self._session.recording.simulation.duration_s
        self._play.text = "Pause" if session.is_playing else "Play"
        self._play.icon = "pause" if session.is_playing else "play_arrow"
        self._play.enabled = self._step.enabled = self._hurry.enabled = session.can_step
        self._download.enabled = not (session.hides_faults or self._is_packing)
        self._download.text = "Packing the run..." if self._is_packing else "Download the run"
        self._guide.visible = not session.shows_guide
        self._speed.value = session.speed
        when = session.recording.when
        self._clock.text = f"{when(session.frame.time_s)} of {when(duration_s)}"

    def _on_key(self, event: events.KeyEventArguments) -> None:
        keys = {"p": self._toggle, "s": self._step_once}
        is_shortcut = event.modifiers.ctrl or event.modifiers.meta or event.modifiers.alt
        if event.action.keydown and event.key.name in keys and not (is_shortcut or open_dialogs()):
            keys[event.key.name]()

    def _toggle(self) -> None:
        if self._session.is_playing:
            self._session.pause()
        else:
            self._session.play()
        self._refresh()

    def _step_once(self) -> None:
        self._session.pause()
        self._session.step()
        self._refresh()

    def _to_the_end(self) -> None:
        self._session.play(hurry=True)
        self._refresh()

    def _restart(self) -> None:
        starting.start(self._session, self._session.restarted(), self._refresh)

    def _show_guide(self) -> None:
        self._session.shows_guide = True
        self._refresh()

    async def _send(self) -> None:
        """Download the run's folder as a zip archive. A worker repeats the whole run to make it."""
        session = self._session
        answers = pd.DataFrame(session.game.answers if session.game else [])
        if self._is_packing:  # This is the second click of a double click.
            return
        self._is_packing = True
        self._refresh()
        try:
            archive = await in_worker(jobs.zipped, session.recording.inputs(), answers)
            ui.download.content(archive, f"{jobs.FOLDER}.zip")
        except InputError as error:
            ui.notify(str(error), type="negative")
        finally:
            self._is_packing = False
