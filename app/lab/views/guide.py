"""The strip below the top bar that leads a student through the exercises, one step at a time."""

from collections.abc import Callable
from functools import partial

from qosdx.lab import opening
from qosdx.lab.exercises import EXERCISES, WELCOME
from qosdx.lab.game.rounds import new_round
from qosdx.lab.session import Session
from qosdx.lab.setups import YOU, Setup
from qosdx.lab.views import starting
from qosdx.lab.views.widgets import box, button, text


class Guide:
    """Shows a welcome with a button for each exercise, or one step of the chosen exercise.

    Its buttons are made once and then shown or hidden, so that they keep the keyboard's focus from
    step to step.
    """

    def __init__(self, session: Session, refresh: Callable[[], None]) -> None:
        self._session = session
        self._refresh = refresh
        with box("guide", "section").props("aria-label=Exercises") as self._strip:
            self._title = text("strong")
            self._words = text("p").props("aria-live=polite")
            self._starts = [
                button(f"{number + 1}. {each.title}", partial(self._begin, number))
                for number, each in enumerate(EXERCISES)
            ]
            self._back = button("Back", partial(self._turn, -1))
            self._next = button("Next", partial(self._turn, 1)).classes("usual")
            button("Hide", self._hide)

    def update(self) -> None:
        """Show the exercise's present step, or the welcome if no exercise is under way."""
        session = self._session
        self._strip.visible = session.shows_guide
        is_welcome = session.exercise is None
        for start in self._starts:
            start.visible = is_welcome
        self._back.visible = self._next.visible = self._title.visible = not is_welcome
        if session.exercise is None:
            self._words.text = WELCOME
            return
        step, steps = session.exercise_step, session.exercise.steps
        self._title.text = f"{session.exercise.title}, {step + 1} of {len(steps)}"
        self._words.text = steps[step]
        self._next.text = "Next" if step + 1 < len(steps) else "Done"

    def _begin(self, number: int) -> None:
        """Start the run of the exercise with this index, and show its first step."""
        session, exercise = self._session, EXERCISES[number]
        setup = Setup(
            opening.bundled(exercise.scenario, session.parts), exercise.manager, exercise.seed
        )
        if setup.manager == YOU:
            setup = new_round(setup, setup.seed, is_helped=True)

        def show_first_step() -> None:
            session.exercise, session.exercise_step, session.panel = exercise, 0, exercise.panel
            self._refresh()

        starting.start(session, setup, show_first_step)

    def _turn(self, by: int) -> None:
        """Go `by` steps forwards or back. Going past either end returns to the welcome."""
        session = self._session
        session.exercise_step += by
        if session.exercise and session.exercise_step not in range(len(session.exercise.steps)):
            session.exercise = None
        self._refresh()

    def _hide(self) -> None:
        self._session.shows_guide = False
        self._refresh()
