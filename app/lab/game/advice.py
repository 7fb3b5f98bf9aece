"""What the game tells a student after an answer: how to recognise the fault, and what helps."""

from typing import NamedTuple

from qosdx.lab.orders import Order
from qosdx.lab.recording import FaultSpan
from qosdx.sim.faults.fault import Fault
from qosdx.system.causes import HEALTHY


class Advice(NamedTuple):
    """What a student should learn about one cause.

    Attributes:
        sign: How to recognise the cause in the readings.
        cure: What to do about it.
    """

    sign: str
    cure: str


_SPREAD = (
    "The work is real, so a restart cannot help. Give the task room: add a replica, or move its "
    "neighbours away."
)
_LEAVE = "The fault stays on the node. Move tasks away, until the rest fit."
_AVOID = "Move a stage, so that its messages take another link."
_ADVICE = {
    "surge": Advice("One task's input is up, and its cost for each item is not.", _SPREAD),
    "heavy_input": Advice("One task's cost for each item is up, and its input is not.", _SPREAD),
    "runaway": Advice(
        "One task burns CPU outside its jobs, and that does not fall with its level.",
        "Restart the task. If you only move it, the spinning thread moves along.",
    ),
    "memory_leak": Advice(
        "One task holds ever more memory.",
        "Restart the task. If you only move it, the leak moves along.",
    ),
    "cpu_hog": Advice("The node is full, although its tasks use no more than usual.", _LEAVE),
    "throttle": Advice("Each item costs more for all tasks of the node alike.", _LEAVE),
    "crash": Advice(
        "The node is silent.", "Move all of its tasks to other nodes, the most valuable first."
    ),
    "global_surge": Advice(
        "The input of every task is up.", "No node has room to spare, so only lower levels help."
    ),
    "lull": Advice("The input of every task is down.", "Raise levels while it lasts."),
    "departure": Advice("Tasks have left a node.", "Use the room for tasks of busier nodes."),
    "congested_link": Advice("Messages on one link take far longer than usual.", _AVOID),
    "lossy_link": Advice("Messages on one link get lost.", _AVOID),
    HEALTHY: Advice(
        "Load drifts and bursts without any fault, and a move can overfill a node.",
        "Lower a level, or wait. A move or a restart seldom pays for so short a trouble.",
    ),
}
ALIKE_IF_PLAIN = ("surge", "heavy_input")  # Plain monitors give the very same readings for these.
_IF_PLAIN = "One task uses more CPU, and that falls with its level. A probe shows it."


def advice(cause: str, detail: str) -> Advice | None:
    """Return the advice on a cause, or None if there is none, as for a plug-in's fault.

    Args:
        cause: The name of the cause.
        detail: The monitors' detail, "rich", "rate" or "plain", which limits the visible signs.
    """
    if detail == "plain" and cause in ALIKE_IF_PLAIN:
        return _ADVICE[cause]._replace(sign=_IF_PLAIN)
    return _ADVICE.get(cause)


def remark(order: Order, faults: list[FaultSpan], kinds: dict[str, Fault]) -> str:
    """Return in a few words what the student's action does about the faults behind an alarm.

    Args:
        order: The action that the student took.
        faults: The faults on the alarm's node or chain.
        kinds: The kinds of fault by their causes, which say whether a restart ends them.
    """
    if order.level:
        return "it trades quality for CPU, and ends no fault"
    cured_by_restart = [each.target for each in faults if kinds[each.cause].ends_on_restart]
    if order.kind == "restart":
        return "it ends the fault" if order.task in cured_by_restart else "it ends no fault"
    if order.task in cured_by_restart and order.kind != "evacuate":
        return "the fault stays in the task"
    return "it shifts load, which helps if the other node has room"
