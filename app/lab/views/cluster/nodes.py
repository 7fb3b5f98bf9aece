"""The cluster at a glance: a card for each node, with its tasks, below the chains."""

import math
from collections.abc import Callable
from functools import partial

from nicegui.elements.mixins.text_element import TextElement

from qosdx.lab.recording import Frame
from qosdx.lab.session import Session
from qosdx.lab.views.by_hand import open_target
from qosdx.lab.views.cluster.chains import MISS, Faults, Open, chain_views
from qosdx.lab.views.widgets import Redrawn, box, button, mark, text
from qosdx.scenarios.results.tables import Place

_FEW_NODES, _MANY_NODES = 4, 12  # up to the first the cards are large, and past the second small
_FULL, _EMPTY, _FAULT = "\u25cf", "\u25cb", "\u21af"
_MOST_DOTS = 5
_LEGEND = (
    f"{_FULL}{_FULL}{_EMPTY} level 2 of 3 \u2003 {MISS} missed a deadline \u2003 {_FAULT} fault"
)


class ClusterView:
    """Only what has changed is sent to the browser."""

    def __init__(self, session: Session, refresh: Callable[[], None]) -> None:
        self._session = session
        self._open: Open = partial(open_target, session, refresh)
        self._shown: object = None
        with box("spread heading"):
            self._title = text("h2")
            text("span", _LEGEND, "quiet legend")
            self._whole = button("The whole cluster", lambda: self._open("cluster", ""))
        self._body = Redrawn(self._build, "cluster")

    def _build(self) -> None:
        recording = self._session.recording
        self._chains = chain_views(recording, self._open)
        count = len(recording.nodes)
        with box("") as grid:
            mark(grid, "nodes", few=count <= _FEW_NODES, small=count > _MANY_NODES)
            self._cards = [_NodeCard(name, self._open) for name in recording.nodes]
        self._absent = text("p", "", "quiet")

    def update(self) -> None:
        session, recording, frame = self._session, self._session.recording, self._session.frame
        if self._shown == (recording, session.cursor, session.hides_faults):
            return
        self._shown = recording, session.cursor, session.hides_faults
        self._body.update(recording)
        setup, faults = recording.setup, self._live_faults()
        self._title.text = f"{setup.base.name}, seed {setup.seed}, manager: {setup.manager_name}"
        self._whole.text = "The whole cluster" + faults.get(("cluster", ""), "")
        residents: dict[str, dict[str, Place]] = {name: {} for name in recording.nodes}
        for task, place in frame.places.items():
            for node in place.nodes:
                residents[node][task] = place
        for index, card in enumerate(self._cards):
            card.show(frame, index, residents[card.name], faults)
        for row in self._chains:
            row.show(frame, faults)
        absent = ", ".join(task for task, place in frame.places.items() if not place.nodes)
        self._absent.text = f"On no node: {absent}" if absent else ""

    def _live_faults(self) -> Faults:
        session, found = self._session, Faults()
        for fault in () if session.hides_faults else session.recording.faults.values():
            if fault.start_s <= session.frame.time_s < fault.end_s:
                target = session.recording.kinds[fault.cause].strikes, fault.target
                found[target] = f"{found.get(target, '')} {_FAULT}\u00a0{fault.cause}"
        return found


class _Meter:
    """A bar with its number."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._bar = text("div", "", "meter")

    def show(self, pct: float) -> None:
        if self._bar.text != (words := f"{self._name} {pct:.0f}%"):
            self._bar.text = words
            self._bar.style(f"--filled: {min(100, pct):.0f}%")
            mark(self._bar, "meter", over=round(pct) > 100)


class _NodeCard:
    def __init__(self, name: str, open_target: Open) -> None:
        self.name = name
        self._open = open_target
        self._chips: dict[str, TextElement] = {}
        with box("node") as self._card:
            with box("spread"):
                self._head = text("button", name, "name")
                self._head.on("click", lambda: open_target("node", name), [])
                self._state = text("span", "", "state")
            self._cpu, self._memory = _Meter("CPU"), _Meter("Memory")
            self._tasks = box("tasks")

    def show(self, frame: Frame, index: int, tasks: dict[str, Place], faults: Faults) -> None:
        cpu_pct, memory_pct, miss_pct = frame.loads_pct[index].tolist()
        state, fault = frame.states[index], faults.get(("node", self.name), "")
        misses = f"{MISS} {math.ceil(miss_pct)}% missed" if miss_pct else ""
        self._head.text = self.name + fault
        mark(self._head, "name", struck=bool(fault))
        self._state.text = misses if state == "up" else state
        mark(self._card, f"node {state}", late=bool(misses))
        self._cpu.show(cpu_pct)
        self._memory.show(memory_pct)
        for gone in self._chips.keys() - tasks.keys():
            self._chips.pop(gone).delete()
        for task, place in tasks.items():
            if task not in self._chips:
                with self._tasks:
                    self._chips[task] = text("button")
                self._chips[task].on("click", partial(self._open, "task", task, self.name), [])
            _show_task(self._chips[task], task, place, task in frame.late, faults)


def _show_task(chip: TextElement, task: str, place: Place, is_late: bool, faults: Faults) -> None:
    fault = faults.get(("task", task), "")
    level = _FULL * place.level + _EMPTY * (place.levels - place.level)
    if place.levels > _MOST_DOTS:
        level = f"{place.level}/{place.levels}"
    words = task + (f" {level}" if place.levels > 1 else "") + (f" {MISS}" if is_late else "")
    if chip.text != words + fault:
        chip.text = words + fault
        mark(chip, "task", late=is_late, struck=bool(fault))
        late = ", missed a deadline" if is_late else ""
        chip.props["aria-label"] = f"{task}, level {place.level} of {place.levels}{late}{fault}"
