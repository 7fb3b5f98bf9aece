"""What a click on a task, node or link opens: a form for a fault, and one for an action."""

from collections.abc import Callable

from qosdx.core.errors import InputError
from qosdx.lab import limits, words
from qosdx.lab.session import Session
from qosdx.lab.views.widgets import box, button, choice, dialog, number, text
from qosdx.system.actions import ACTION_KINDS

_USUAL_STEPS = 30  # that a fault lasts: long enough to see the manager's answer settle
NOTHING = "nothing"
_LEVEL = "level"  # This one choice stands for lower_qos and raise_qos.
_OFFERED = {name: kind for name, kind in ACTION_KINDS.items() if kind.offer}
_ACTIONS = {_LEVEL: "Set its level"} | {name: kind.offer for name, kind in _OFFERED.items()}


def open_target(
    session: Session, refresh: Callable[[], None], kind: str, name: str, node: str = ""
) -> None:
    """The run pauses meanwhile. `node` is that of a task's replica."""
    session.look_at(session.recording.last)
    refresh()
    now = session.recording.when(session.frame.time_s)
    with dialog(f"The {kind} {name}".strip() + f" at {now}") as window:

        def submit(form: "_FaultForm | ActionForm") -> None:
            if window.value and form.carry_out():  # a double click finds it closed
                window.close()
                session.play()
                refresh()

        if session.recording.result:
            text("p", "This run has ended. Restart it, to break something.")
            return
        if session.game:
            text("p", "You are the manager. Click a task to act on it; the faults are not yours.")
        else:
            fault = _FaultForm(session, kind, name)
            button("Inject", lambda: submit(fault), main=True).props("autofocus")
        if kind == "task":
            text("h3", "Act yourself")
            action = ActionForm(session, [name], node)
            button("Do it", lambda: submit(action), main=session.game is not None)


class _FaultForm:
    def __init__(self, session: Session, kind: str, target: str) -> None:
        self._recording = recording = session.recording
        self._target = target
        causes = [cause for cause, fault in recording.kinds.items() if fault.strikes == kind]
        self._cause = choice("Fault", {cause: words.fault(cause) for cause in causes}, causes[0])
        self._size = number("Size", None)
        self._length = number("Lasts (seconds)", _USUAL_STEPS * recording.step_s)
        self._cause.on_value_change(self._suggest_size)
        self._suggest_size()

    def _suggest_size(self) -> None:
        cause = self._cause.value
        sizes = self._recording.file.faults.sizes.get(cause, self._recording.kinds[cause].sizes)
        meaning = self._recording.kinds[cause].size_meaning
        self._size.value, self._size.error = round(sum(sizes) / 2, 4), None
        self._size.label, self._size.visible = f"Size: {meaning}", bool(meaning)

    def carry_out(self) -> bool:
        """Whether the fault has begun. If not, the form says why."""
        size, length_s = self._size.value, self._length.value
        longest_s = max(
            self._recording.simulation.duration_s, _USUAL_STEPS * self._recording.step_s
        )
        self._size.error = _unless_within(size, limits.FAULT_SIZE)
        self._length.error = _unless_within(length_s, longest_s)
        if self._size.error or self._length.error:
            return False
        try:
            self._recording.inject(self._cause.value, self._target, size, length_s)
        except InputError as error:
            (self._size if self._size.visible else self._cause).error = str(error)
            return False
        return True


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
        with box("fields"):
            self._kind = choice("Action", actions, next(iter(actions))).classes("wide")
            self._task = choice("Task", tasks, next(iter(tasks), None))
            self._target = choice("To the node", [], None)
            self._level = choice("To the level (1 is the lowest)", [], None)
        self._kind.on_value_change(self._adapt)
        self._task.on_value_change(self._adapt)
        self._adapt()

    def _adapt(self) -> None:
        """Offer only the fields and choices that fit the action and its task."""
        kind, recording = self._kind.value, self._session.recording
        self._kind.error = None
        self._task.visible = kind != NOTHING and len(self._task.options) > 1
        self._target.visible = kind in _OFFERED and _OFFERED[kind].has_target
        self._level.visible = kind == _LEVEL
        if kind != NOTHING:
            place = recording.frames[-1].places[self._task.value]
            others = [
                node for node in recording.nodes if node not in place.nodes
            ] or recording.nodes
            self._target.set_options(others, value=others[0])
            levels = list(range(1, place.levels + 1))
            self._level.set_options(levels, value=place.level - 1 or place.levels)

    def carry_out(self) -> bool:
        """Whether the action has begun. If not, the form says why."""
        if self._kind.value == NOTHING:
            return True
        try:
            begun = self._begin(self._kind.value, self._task.value)
        except InputError as error:
            self._kind.error = str(error)
            return False
        if (game := self._session.game) and game.waiting:
            game.actions.append(begun)
        if NOTHING in self._kind.options:
            self._kind.value = NOTHING
        return True

    def _begin(self, kind: str, task: str) -> str:
        recording = self._session.recording
        hosts = recording.frames[-1].places[task].nodes
        source = self._node if self._node in hosts else next(iter(hosts), None)
        if kind == _LEVEL:
            return recording.set_level(task, self._level.value)
        target = self._target.value if _OFFERED[kind].has_target else None
        return recording.act(kind, task, source, target)
