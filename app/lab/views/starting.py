"""The one way in which a page starts a new run. It asks before it throws anything away."""

from collections.abc import Callable

from nicegui import ui

from qosdx.core.errors import InputError
from qosdx.lab.session import Session
from qosdx.lab.setups import Setup
from qosdx.lab.views.widgets import box, button, dialog, text


def start(session: Session, setup: Setup, then: Callable[[], None]) -> None:
    """Start a run and call `then`, at once or when the student has agreed.

    Raises InputError, and asks nothing, if the set-up is wrong.
    """
    lost = session.would_lose(setup)
    if not lost:
        session.start(setup)
        then()
        return
    setup.inputs()
    session.pause()

    def agree() -> None:
        if not window.value:  # The second click of a double click finds it closed.
            return
        window.close()
        try:
            session.start(setup)
        except InputError as error:
            ui.notify(str(error), type="negative")
        else:
            then()

    with dialog("Start a new run?") as window:
        window.props("no-backdrop-dismiss")  # A double click must not answer the question.
        text("p", f"That throws away {lost}.")
        with box("spread"):
            button("Keep this run", window.close, main=True).props("autofocus")
            button("Throw it away", agree)
