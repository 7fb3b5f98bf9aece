"""The dialog that a click on a task, a node, a link or the whole cluster opens.

It has a form to inject a fault there and, for a task, a form to act on it. A student who is playing
the game cannot inject faults.
"""

from collections.abc import Callable

from qosdx.core.errors import InputError
from qosdx.lab import limits, words
from qosdx.lab.fault_sizes import USUAL_STEPS, offer
from qosdx.lab.recording import Recording
from qosdx.lab.session import Session
from qosdx.lab.views.action_form import ActionForm
from qosdx.lab.views.widgets import button, choice, dialog, number, text


def open_target(
    session: Session, refresh: Callable[[], None], kind: str, name: str, node: str = ""
) -> None:
    """Pause the run at its latest frame, and open the dialog of what was clicked.

    The run plays on once the student has injected a fault or begun an action.

    Args:
        session: The state of the browser tab.
        refresh: A function that updates the whole page.
        kind: What was clicked: "task", "node", "link" or "cluster".
        name: Its name, or "" for the cluster.
        node: For a task, the node of the replica that was clicked.
    """
    recording = session.recording
    session.look_at(recording.last)
    refresh()
    now = recording.when(session.frame.time_s)
    with dialog(f"The {kind} {name}".strip() + f" at {now}") as window:

        def submit(carry_out: Callable[[], bool]) -> None:
            # The second click of a double click finds the dialog closed, and does nothing.
            if window.value and carry_out():
                window.close()
                session.play()
                refresh()

        if kind == "task":
            text("p", task_in_words(recording, name, session.frame.places[name].level))
        if recording.result:
            text("p", "This run has ended. Restart it, to break something.")
            return
        if not session.game:
            fault = _FaultForm(recording, kind, name)
            button("Inject", lambda: submit(fault.carry_out), main=True).props("autofocus")
        elif kind != "task":
            text("p", "You are the manager. Click a task to act on it; the faults are not yours.")
        if kind == "task":
            text("h3", "Act yourself")
            action = ActionForm(recording, [name], node)
            if not recording.takes_levels and len(recording.onlooker.tasks[name].levels) > 1:
                text("p", "The planner sets its level, after every reading.", "quiet")
            button(
                "Do it",
                lambda: submit(lambda: action.carry_out(session)),
                main=session.game is not None,
            )


def task_in_words(recording: Recording, task: str, level: int) -> str:
    """Return a task's period, cost, deadline and worth at a level, which counts from 1."""
    spec = recording.onlooker.tasks[task]
    now = spec.levels[level - 1]
    worth = f"{recording.worth[task]:.0%} of all utility"
    period = f"a period of {words.span(now.period_ns)}"
    if spec.releases_ns is not None:
        period = "jobs at times of its own"
    deadline = f"must end within its deadline of {words.span(now.deadline_ns)}"
    if spec.is_triggered:
        chain = list(recording.onlooker.chains.values())[spec.chains[0]]
        deadline = f"its chain has a deadline of {words.span(chain.deadline_ns)}"
    levels = len(spec.levels)
    at_level = f"At level {level} of {levels}, {task}" if levels > 1 else task
    return (
        f"{at_level} has {period}. Each job costs {words.span(now.wcet_ns)} of CPU, and "
        f"{deadline}. "
        + (f"Its chains are worth {worth}." if spec.chains else f"It is worth {worth}.")
    )


class _FaultForm:
    """The fields for a fault's cause, size and length. Only causes that suit the target appear."""

    def __init__(self, recording: Recording, kind: str, target: str) -> None:
        self._recording = recording
        self._target = target
        causes = {
            cause: words.fault(cause, recording.kinds)
            for cause, fault in recording.kinds.items()
            if fault.strikes == kind
        }
        self._cause = choice("Fault", causes, next(iter(causes)))
        self._size = number("Size", None)
        self._caveat = text("p", "", "quiet")
        self._length = number("Lasts (seconds)", round(USUAL_STEPS * recording.step_s, 9))
        self._cause.on_value_change(self._suggest_size)
        self._suggest_size()

    def _suggest_size(self) -> None:
        cause = self._cause.value
        meaning = self._recording.kinds[cause].size_meaning
        self._size.value, self._caveat.text = offer(self._recording, cause, self._target)
        self._size.error = None
        self._size.label, self._size.visible = f"Size: {meaning}", bool(meaning)

    def carry_out(self) -> bool:
        """Inject the chosen fault.

        Returns:
            Whether the fault has begun. If it has not, the form shows why.
        """
        size, length_s = self._size.value, self._length.value
        longest_s = max(self._recording.simulation.duration_s, USUAL_STEPS * self._recording.step_s)
        self._size.error = _unless_within(size, limits.FAULT_SIZE)
        self._length.error = _unless_within(length_s, round(longest_s, 9))
        if self._size.error or self._length.error:
            return False
        try:
            self._recording.inject(self._cause.value, self._target, size, length_s)
        except InputError as error:
            field = self._size if self._size.visible else self._cause
            field.error = str(error)
            return False
        return True


def _unless_within(value: float | None, most: float) -> str | None:
    """Return an error message unless the value is above 0 and at most `most`, and else None."""
    return None if value and 0 < value <= most else f"Give a number above 0, and up to {most:g}."
