"""The card of a node, with bars for its true CPU demand and memory, and a chip for each task.

A chip is a small button with the task's name, and with dots that show its level.
"""

import math
from functools import partial

from nicegui.elements.mixins.text_element import TextElement

from qosdx.core.wording import counted
from qosdx.lab.frames import Frame
from qosdx.lab.recording import Recording
from qosdx.lab.views.by_hand import task_in_words
from qosdx.lab.views.cluster.chains import MISS, Faults, Open
from qosdx.lab.views.widgets import box, mark, text
from qosdx.lab.words import SCHEDULERS
from qosdx.scenarios.results.tables import Place
from qosdx.system.spec import NodeSpec

FULL, EMPTY = "\u25cf", "\u25cb"  # A task at level 2 of 3 has two full dots and an empty one.
_MOST_DOTS = 5  # A task with more levels than this shows its level as a fraction.


def kind_of(spec: NodeSpec) -> str:
    """Return a node's scheduler and cores, such as "edf, 1 core"."""
    return f"{spec.scheduler}, {counted(spec.cores, 'core')}"


class _Meter:
    """A labelled bar for a percentage, which is highlighted above 100%."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._bar = text("div", "", "meter")

    def show(self, pct: float) -> None:
        """Show a percentage. The browser is told only if the rounded value has changed."""
        words = f"{self._name} {pct:.0f}%"
        if self._bar.text != words:
            self._bar.text = words
            self._bar.style(f"--filled: {min(100, pct):.0f}%")
            mark(self._bar, "meter", over=round(pct) > 100)


class NodeCard:
    """The card of one node. Its elements are kept, so only changes are sent to the browser.

    Args:
        recording: The run.
        name: The node's name.
        open_target: The function that opens the dialog of the node, or of a task, at a click.
        is_large: Whether the card has room for longer labels.
    """

    def __init__(
        self, recording: Recording, name: str, open_target: Open, *, is_large: bool
    ) -> None:
        self.name = name
        self._recording = recording
        self._index = recording.nodes.index(name)
        self._open = open_target
        self._chips: dict[str, TextElement] = {}
        spec = recording.onlooker.nodes[name]
        with box("node") as self._card:
            with box("spread"):
                self._head = text("button", name, "name")
                self._head.on("click", lambda: open_target("node", name), [])
                kind = text("span", kind_of(spec), "kind")
                kind.props["title"] = SCHEDULERS.get(spec.scheduler, spec.scheduler)
            self._cpu, self._memory = _Meter("CPU demand" if is_large else "CPU"), _Meter("Memory")
            self._tasks = box("tasks")
            self._state = text("span", "", "state")

    def show(self, frame: Frame, tasks: dict[str, Place], faults: Faults) -> None:
        """Show the node as it is in a frame.

        Args:
            frame: The state of the cluster.
            tasks: The nodes and the level of each task that has a replica on this node.
            faults: The labels of the faults that the student may see at that time.
        """
        cpu_pct, memory_pct, miss_pct = frame.loads_pct[self._index].tolist()
        state, fault = frame.states[self._index], faults.get(("node", self.name), "")
        self._head.text = self.name + fault
        mark(self._head, "name", struck=bool(fault))
        self._state.text = self._trouble(frame, miss_pct) if state == "up" else state
        mark(self._card, f"node {state}", late=bool(miss_pct))
        self._cpu.show(cpu_pct)
        self._memory.show(memory_pct)
        for gone in self._chips.keys() - tasks.keys():
            self._chips.pop(gone).delete()
        for task, place in tasks.items():
            if task not in self._chips:
                with self._tasks:
                    self._chips[task] = text("button")
                self._chips[task].on("click", partial(self._open, "task", task, self.name), [])
            self._show_task(task, place, frame, faults.get(("task", task), ""))

    def _trouble(self, frame: Frame, miss_pct: float) -> str:
        """Return the node's share of missed jobs in words, or else any overload at top levels."""
        if not miss_pct:
            full_pct = round(frame.full_demand_pct[self._index])
            return f"{full_pct}% at top levels" if full_pct > 100 else ""
        if frame.misses_are_downtime(self.name):
            return f"{MISS} {math.ceil(miss_pct)}% lost while a task was down"
        return f"{MISS} {math.ceil(miss_pct)}% missed"

    def _show_task(self, task: str, place: Place, frame: Frame, fault: str) -> None:
        """Update a task's chip with its level, its downtime, its misses and its fault's label."""
        chip, doing = self._chips[task], frame.down.get((task, self.name), "")
        was_down = any(each == task for each, _ in frame.were_down)
        is_late = task in frame.late and not (was_down or doing)
        level = FULL * place.level + EMPTY * (place.levels - place.level)
        if place.levels > _MOST_DOTS:
            level = f"{place.level}/{place.levels}"
        state = f" ({doing})" if doing else ""
        words = task + (f" {level}" if place.levels > 1 else "") + state
        words += (f" {MISS}" if is_late else "") + fault
        if chip.text != words:
            chip.text = words
            mark(chip, "task", late=is_late, struck=bool(fault), absent=bool(doing))
            state += ", missed a deadline" if is_late else ""
            chip.props["aria-label"] = (
                f"{task}, level {place.level} of {place.levels}{state}{fault}"
            )
            chip.props["title"] = task_in_words(self._recording, task, place.level)
