"""Starts a new run, and first asks the student if that would throw any of their work away."""

from collections.abc import Callable

from nicegui import ui

from qosdx.core.errors import InputError
from qosdx.lab.session import Session
from qosdx.lab.setups import Setup
from qosdx.lab.views.widgets import box, button, dialog, text


def start(session: Session, setup: Setup, then: Callable[[], None]) -> None:
    """Start a new run, at once or after the student has agreed to lose a round, faults or actions.

    Args:
        session: The state of the browser tab.
        setup: The choices for the new run.
        then: A function to call once the run has started. It is not called if the student declines.

    Raises:
        InputError: If the set-up is wrong. The student is then not asked.
    """
    lost = session.would_lose(setup)
    if not lost:
        session.start(setup)
        then()
        return
    setup.inputs()  # This raises for a wrong set-up, before the student is asked.
    session.pause()

    def agree() -> None:
        if not window.value:  # The second click of a double click finds the dialog closed.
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
