"""The form in which a student chooses an action, such as moving a task to another node.

It offers only what is possible, and says what the chosen action costs. It appears after a click on
a task, in the game's questions, and in an alarm's dialog.
"""

from qosdx.core.errors import InputError
from qosdx.lab import orders
from qosdx.lab.orders import LEVEL, OFFERS, Order
from qosdx.lab.recording import Recording
from qosdx.lab.session import Session
from qosdx.lab.views.widgets import box, choice, text
from qosdx.system.actions import ACTION_KINDS

NOTHING = "nothing"


class ActionForm:
    """Menus for a task, a kind of action, and the node or the level that the action needs.

    Args:
        recording: The run to act on.
        tasks: The tasks to choose from. The menu of tasks is hidden if there is only one.
        node: The node whose replica of the task is acted on. If the task has no replica there,
            its first replica is taken.
        optional: Whether "Do nothing" is on offer.
        frame: The index of the frame that decides what is possible, by default the latest.
    """

    def __init__(
        self,
        recording: Recording,
        tasks: list[str],
        node: str,
        *,
        optional: bool = False,
        frame: int = -1,
    ) -> None:
        self._recording = recording
        self._node = node
        self._frame = frame
        self._is_optional = optional
        with box("fields"):
            self._task = choice("Task", tasks, next(iter(tasks), None))
            self._task.visible = len(tasks) > 1
            self._kind = choice("Action", {}, None).classes("" if len(tasks) > 1 else "wide")
            self._target = choice("To the node", {}, None).classes("wide")
            self._level = choice("To the level (1 is the lowest)", [], None).classes("wide")
        self._price = text("p", "", "quiet price")
        self._task.on_value_change(self._offer_kinds)
        self._kind.on_value_change(self._offer_details)
        self._target.on_value_change(self._show_price)
        self._level.on_value_change(self._show_price)
        self._offer_kinds()

    @property
    def task(self) -> str | None:
        """The chosen task, or None if there are no tasks."""
        return self._task.value

    def order(self) -> Order | None:
        """Return the chosen action, or None for "Do nothing".

        A move off a node that has crashed becomes an evacuation.
        """
        kind, task = self._kind.value, self._task.value
        if kind in (NOTHING, None):
            return None
        if kind == LEVEL:
            now = self._recording.frames[self._frame].places[task].level
            direction = "raise_qos" if self._level.value > now else "lower_qos"
            return Order(direction, task, level=self._level.value)
        traits, source = ACTION_KINDS[kind], self._source()
        if traits.is_move and source in self._crashed():
            kind = "evacuate"
        is_new_replica = traits.has_target and not traits.leaves_source
        target = self._target.value if traits.has_target else None
        return Order(kind, task, None if is_new_replica else source, target)

    def carry_out(self, session: Session) -> bool:
        """Begin the chosen action, if there is one.

        Returns:
            False if the action is impossible, in which case the form shows why. Otherwise True.
        """
        order = self.order()
        if order is None:
            return True
        try:
            if order.level:
                order = self._recording.level_order(order.task, order.level)
            session.act(order)
        except InputError as error:
            self._kind.error = str(error)
            return False
        return True

    def clear(self) -> None:
        """Make the form ready for another action. If the task has left the node, choose another."""
        self._kind.value = NOTHING
        places = self._recording.frames[self._frame].places
        still_here = [task for task in self._task.options if self._node in places[task].nodes]
        if still_here and self._node not in self._hosts():
            self._task.value = still_here[0]
        self._offer_kinds()

    def _hosts(self) -> tuple[str, ...]:
        return self._recording.frames[self._frame].places[self._task.value].nodes

    def _source(self) -> str | None:
        """Return the node of the replica to act on, or None if the task is on no node."""
        hosts = self._hosts()
        return self._node if self._node in hosts else next(iter(hosts), None)

    def _crashed(self) -> set[str]:
        return orders.down_nodes(self._recording.frames[self._frame], self._recording.nodes)

    def _targets(self) -> dict[str, str]:
        recording = self._recording
        return orders.targets(recording.frames[self._frame], recording.nodes, self._task.value)

    def _offer_kinds(self) -> None:
        """Fill the menu of actions with those that are possible for the chosen task."""
        recording, task = self._recording, self._task.value
        kinds = []
        if task:
            spec = recording.onlooker.tasks[task]
            is_on_crashed = self._source() in self._crashed()
            kinds = orders.possible_kinds(spec, recording.file, self._hosts(), is_on_crashed)
            if not self._targets():
                kinds = [
                    each for each in kinds if each == LEVEL or not ACTION_KINDS[each].has_target
                ]
            if not recording.takes_levels:
                kinds = [each for each in kinds if each != LEVEL]
        options = {kind: OFFERS[kind] for kind in kinds}
        if self._is_optional or not options:
            options = {NOTHING: "Do nothing"} | options
        value = self._kind.value if self._kind.value in options else next(iter(options))
        self._kind.set_options(options, value=value)
        self._offer_details()

    def _offer_details(self) -> None:
        """Show and fill the menu of nodes or of levels, if the chosen action needs one."""
        kind = self._kind.value
        self._kind.error = None
        self._target.visible = kind in ACTION_KINDS and ACTION_KINDS[kind].has_target
        self._level.visible = kind == LEVEL
        if self._target.visible:
            targets = self._targets()
            self._target.set_options(targets, value=next(iter(targets), None))
        if self._level.visible:
            place = self._recording.frames[self._frame].places[self._task.value]
            levels = list(range(1, place.levels + 1))
            suggested = place.level - 1 if place.level > 1 else place.levels
            self._level.set_options(levels, value=suggested)
        self._show_price()

    def _show_price(self) -> None:
        recording = self._recording
        self._price.text = ""
        if self._kind.value == LEVEL and not self._level.value:
            return
        order = self.order()
        if order:
            spec, worth = recording.onlooker.tasks[order.task], recording.worth[order.task]
            self._price.text = orders.price(order, spec, recording.file, worth)
