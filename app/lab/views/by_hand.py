"""What a click on a task, node or link opens: a form for a fault, and one for an action."""

from collections.abc import Callable

from qosdx.core.errors import InputError
from qosdx.lab import limits, words
from qosdx.lab.session import Session
from qosdx.lab.views.widgets import box, button, choice, dialog, number, text

_USUAL_STEPS = 30  # that a fault lasts: long enough to see the manager's answer settle
NOTHING = "nothing"
_ACTIONS = {
    "lower_qos": "Lower its level by one",
    "raise_qos": "Raise its level by one",
    "migrate": "Move it to another node",
    "replicate": "Share its work with a replica",
    "drop_replica": "Drop this replica",
    "restart": "Restart it",
}


def open_target(
    session: Session, refresh: Callable[[], None], kind: str, name: str, node: str = ""
) -> None:
    """The run pauses meanwhile. `node` is that of a task's replica."""
    session.look_at(session.recording.last)
    refresh()
    now = words.moment(session.frame.time_s, session.recording.simulation.duration_s)
    with dialog(f"The {kind} {name}".strip() + f" at {now}") as window:

        def go_on() -> None:
            window.close()
            session.play()
            refresh()

        def act() -> None:
            if form.carry_out():
                go_on()

        if session.recording.result:
            text("p", "This run has ended. Restart it, to break something.")
            return
        if session.game:
            text("p", "You are the manager. Click a task to act on it; the faults are not yours.")
        else:
            _FaultForm(session, kind, name, go_on)
        if kind == "task":
            text("h3", "Act yourself")
            form = ActionForm(session, [name], node)
            button("Do it", act, main=session.game is not None)


class _FaultForm:
    def __init__(self, session: Session, kind: str, target: str, done: Callable[[], None]) -> None:
        self._recording = recording = session.recording
        self._target = target
        self._done = done
        causes = [cause for cause, fault in recording.kinds.items() if fault.strikes == kind]
        self._cause = choice("Fault", {cause: words.fault(cause) for cause in causes}, causes[0])
        self._size = number("Size", None)
        self._length = number("Lasts (seconds)", _USUAL_STEPS * recording.step_s)
        button("Inject", self._inject, main=True).props("autofocus")
        self._cause.on_value_change(self._suggest_size)
        self._suggest_size()

    def _suggest_size(self) -> None:
        cause = self._cause.value
        sizes = self._recording.file.faults.sizes.get(cause, self._recording.kinds[cause].sizes)
        meaning = words.FAULTS[cause].size if cause in words.FAULTS else "in the fault's own terms"
        self._size.value, self._size.error = round(sum(sizes) / 2, 4), None
        self._size.label, self._size.visible = f"Size: {meaning}", bool(meaning)

    def _inject(self) -> None:
        size, length_s = self._size.value, self._length.value
        longest_s = max(
            self._recording.simulation.duration_s, _USUAL_STEPS * self._recording.step_s
        )
        self._size.error = _unless_within(size, limits.FAULT_SIZE)
        self._length.error = _unless_within(length_s, longest_s)
        if self._size.error or self._length.error:
            return
        try:
            self._recording.inject(self._cause.value, self._target, size, length_s)
        except InputError as error:
            (self._size if self._size.visible else self._cause).error = str(error)
        else:
            self._done()


def _unless_within(value: float | None, most: float) -> str | None:
    return None if value and 0 < value <= most else f"Give a number above 0, and up to {most:g}."


class ActionForm:
    """For one of `tasks`, preferably for its replica on `node`."""

    def __init__(
        self, session: Session, tasks: list[str], node: str, *, optional: bool = False
    ) -> None:
        self._session = session
        self._node = node
        actions = ({NOTHING: "Do nothing"} if optional else {}) | (_ACTIONS if tasks else {})
        others = [name for name in session.recording.nodes if name != node] or [node]
        with box("fields"):
            self._kind = choice("Action", actions, next(iter(actions))).classes("wide")
            self._task = choice("Task", tasks, next(iter(tasks), None))
            self._target = choice("To the node", others, others[0])
        self._has_one_task = len(tasks) == 1
        self._kind.on_value_change(self._adapt)
        self._adapt()

    def _adapt(self) -> None:
        self._kind.error = None
        self._task.visible = self._kind.value != NOTHING and not self._has_one_task
        self._target.visible = self._kind.value in ("migrate", "replicate")

    def carry_out(self) -> bool:
        """Whether the action has begun. If not, the form says why."""
        session = self._session
        if self._kind.value == NOTHING:
            return True
        try:
            done = session.recording.act(
                self._kind.value, self._task.value, self._node, self._target.value
            )
        except InputError as error:
            self._kind.error = str(error)
            return False
        if session.game and session.game.waiting:
            session.game.actions.append(done)
        self._kind.value = NOTHING if NOTHING in self._kind.options else self._kind.value
        return True
