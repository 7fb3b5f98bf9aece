"""The form for one question of the game, in which the student names an alarm's cause and acts.

Before answering, the student may wait a step for new readings, or probe a task. A probe changes the
task's level, to see whether its demand for CPU follows.
"""

from collections.abc import Callable

from qosdx.core.errors import InputError
from qosdx.lab import words
from qosdx.lab.game.play import Game, Puzzle
from qosdx.lab.game.probing import STEPS
from qosdx.lab.session import Session
from qosdx.lab.views.action_form import ActionForm
from qosdx.lab.views.alarms.dialog import tasks_at
from qosdx.lab.views.alarms.readings import show_readings
from qosdx.lab.views.widgets import (
    Redrawn,
    box,
    button,
    choice,
    dialog,
    problem,
    single_click,
    text,
)
from qosdx.system.causes import HEALTHY


class QuestionForm:
    """Shows the readings at a question, with menus for the cause and for actions.

    The menu of causes takes the keyboard's focus when the form appears.

    Args:
        session: The state of the browser tab.
        game: The round that is under way.
        puzzle: The question, which must be the first of `game.waiting`.
        refresh: A function that updates the whole page.
    """

    def __init__(
        self, session: Session, game: Game, puzzle: Puzzle, refresh: Callable[[], None]
    ) -> None:
        self._session = session
        self._game = game
        self._puzzle = puzzle
        self._refresh = refresh
        recording, alarm = session.recording, puzzle.alarm
        explained = recording.simulation.explain(alarm["alarm"])
        heading = f"{recording.when(alarm['time_s'])}: {words.alarm(alarm)}"
        text("h3", f"Question {len(game.answers) + 1}, at {heading}").props("role=alert")
        self._readings = Redrawn(self._draw_readings)
        with box("takes-focus"):
            self._cause = choice("The cause", self._causes(), None)
        self._cause.on_value_change(lambda: setattr(self._cause, "error", None))
        tasks = tasks_at(recording, alarm, explained)
        self._form = ActionForm(recording, tasks, alarm["node"], optional=True)
        with box("spread wrapping"):
            button("Answer", self._answer, main=True)
            single_click("Act, and add another action", self._act)
        with box("spread wrapping"):
            button("Wait a step", self._wait).props["title"] = "See the next readings."
            single_click("Probe the task", self._probe).props["title"] = (
                f"Change its level for {STEPS} steps, and see whether its CPU follows."
            )
            button("Ask me no more", self._ask_to_stop)
        self._problem = problem()
        self._so_far = Redrawn(self._draw_so_far, "stack tight")
        self._so_far.element.props("role=status")
        self._update()

    def _causes(self) -> dict[str, str]:
        """Return the labels of all causes that the scenario can have, to give no fault away."""
        recording = self._session.recording
        file = recording.file
        possible = [*file.faults.causes, HEALTHY]
        possible += [each.cause for each in file.faults.script]
        possible += [each.fault for each in file.interventions if each.fault]
        listed = [cause for cause in (*recording.kinds, HEALTHY) if cause in possible]
        return {cause: words.fault(cause, recording.kinds) for cause in listed}

    def _draw_readings(self) -> None:
        """Draw the latest readings, which are newer than the alarm after a wait or a probe."""
        recording, alarm = self._session.recording, self._puzzle.alarm
        now_s = recording.frames[-1].time_s
        if recording.frame_of(alarm["time_s"]) < recording.last:
            text("p", f"These are the readings at {recording.when(now_s)}.")
        show_readings(recording, alarm, recording.onlooker.explain_as_of_now(alarm["alarm"]), now_s)

    def _update(self) -> None:
        self._readings.update(self._session.recording.last)
        self._so_far.update((len(self._puzzle.orders), len(self._puzzle.probes)))

    def _draw_so_far(self) -> None:
        """Draw the results of the probes, and the actions begun, at this question."""
        for probe in self._puzzle.probes:
            text("p", probe, "probe")
        if self._puzzle.orders:
            text("p", f"Begun: {'; '.join(map(str, self._puzzle.orders))}.")

    def _act(self) -> None:
        self._problem.text = "" if self._form.order() else "Choose an action first."
        if self._form.carry_out(self._session):
            self._form.clear()
            self._update()
            self._refresh()

    def _wait(self) -> None:
        self._session.wait()
        self._update()
        self._refresh()

    def _probe(self) -> None:
        self._problem.text = ""
        try:
            if self._form.task is None:
                raise InputError("There is no task here to probe.")
            self._session.probe(self._form.task)
        except InputError as error:
            self._problem.text = str(error)
        self._update()
        self._refresh()

    def _answer(self) -> None:
        """Begin the chosen action and give the answer, unless either is missing or impossible."""
        if self._game.puzzle is not self._puzzle:  # This is the second click of a double click.
            return
        if self._cause.value is None:
            self._cause.error = "Name a cause first. A guess will do."
        elif self._form.carry_out(self._session):
            self._game.answer(self._cause.value)
            self._session.look_at(self._session.recording.last)
            self._refresh()

    def _ask_to_stop(self) -> None:
        def stop() -> None:
            window.close()
            self._game.stop_asking()
            self._session.play(hurry=True)
            self._refresh()

        with dialog("Skip the other questions?") as window:
            window.props("no-backdrop-dismiss")
            text("p", "The round then runs to its end without you.")
            with box("spread"):
                button("Keep playing", window.close, main=True).props("autofocus")
                button("Skip them", stop)
