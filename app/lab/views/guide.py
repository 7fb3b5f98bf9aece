"""The strip that leads through the exercises, one step at a time."""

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
    """Its buttons stay in place from step to step, and so does the keyboard's focus."""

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
        session = self._session
        session.exercise_step += by
        if session.exercise and session.exercise_step not in range(len(session.exercise.steps)):
            session.exercise = None
        self._refresh()

    def _hide(self) -> None:
        self._session.shows_guide = False
        self._refresh()
