"""The cluster at a glance: the run's set-up, its chains and nodes, and the student's actions."""

from collections.abc import Callable
from functools import partial

from qosdx.core.units import SECOND
from qosdx.lab import words
from qosdx.lab.session import Session
from qosdx.lab.setups import YOU, managers_for
from qosdx.lab.views.by_hand import open_target
from qosdx.lab.views.cluster.chains import MISS, Faults, Open, chain_views
from qosdx.lab.views.cluster.nodes import EMPTY, FULL, NodeCard, kind_of
from qosdx.lab.views.widgets import Redrawn, box, button, mark, text
from qosdx.scenarios.results.tables import Place

_FEW_NODES, _MANY_NODES = 4, 12  # up to the first the cards are large, and past the second small
_FAULT = "\u21af"
_DEED_STEPS = 15  # An action of the student's stays in view for so long after its end.
_MOST_DEEDS = 3


class ClusterView:
    """It is redrawn only when the frame on the page has changed."""

    def __init__(self, session: Session, refresh: Callable[[], None]) -> None:
        self._session = session
        self._open: Open = partial(open_target, session, refresh)
        self._shown: object = None
        with box("spread heading"):
            with box("grow"):
                self._title = text("h2", "", "title")
                self._legend = text("p", "", "quiet small-print")
            self._whole = button("The whole cluster", lambda: self._open("cluster", ""))
        self._body = Redrawn(self._build, "cluster")
        self._deeds = text("p", "", "deeds").props("role=status")

    def _build(self) -> None:
        recording = self._session.recording
        self._title.text = self._in_a_line()
        self._legend.text = (
            f"{FULL}{FULL}{EMPTY} level 2 of 3: lower levels need less CPU, and earn less. \u2003 "
            f"{MISS} missed in the last {words.span(recording.step_s * SECOND)} \u2003 {_FAULT} "
            "fault"
        )
        self._chains = chain_views(recording, self._open)
        count = len(recording.nodes)
        kinds = {kind_of(spec) for spec in recording.onlooker.nodes.values()}
        if are_alike := count > _MANY_NODES and len(kinds) == 1:  # Small cards have little room.
            self._legend.text += f" \u2003 Each node: {kinds.pop()}"
        with box("") as grid:
            mark(grid, "nodes", few=count <= _FEW_NODES, small=count > _MANY_NODES, alike=are_alike)
            self._cards = [
                NodeCard(recording, name, self._open, is_large=count <= _FEW_NODES)
                for name in recording.nodes
            ]
        self._absent = text("p", "", "quiet")

    def _in_a_line(self) -> str:
        """A scenario's name may give its fault away, so a round does without it."""
        setup = self._session.recording.setup
        name = "A round of the game" if setup.of_round or setup.manager == YOU else setup.base.name
        chosen = ", ".join(filter(None, [name, f"seed {setup.seed}", setup.changes()]))
        manager = managers_for(setup.base).get(setup.manager, setup.manager_name)
        short, _, meaning = manager.partition(": ")
        return f"{chosen}, manager: {short}" + (f" ({meaning})" if meaning else "")

    def update(self) -> None:
        session, recording, frame = self._session, self._session.recording, self._session.frame
        revealed = len(session.game.revealed) if session.game else 0
        if self._shown == (shown := (recording, recording.revision, session.cursor, revealed)):
            return
        self._shown = shown
        self._body.update(recording)
        faults = self._live_faults()
        self._whole.text = "The whole cluster" + faults.get(("cluster", ""), "")
        residents: dict[str, dict[str, Place]] = {name: {} for name in recording.nodes}
        for task, place in frame.places.items():
            for node in place.nodes:
                residents[node][task] = place
        for card in self._cards:
            card.show(frame, residents[card.name], faults)
        for row in self._chains:
            row.show(frame, faults)
        absent = ", ".join(task for task, place in frame.places.items() if not place.nodes)
        self._absent.text = f"On no node: {absent}" if absent else ""
        self._deeds.text = self._recent_deeds()

    def _recent_deeds(self) -> str:
        recording, now_s = self._session.recording, self._session.frame.time_s
        since_s = now_s - _DEED_STEPS * recording.step_s
        recent = [
            f"{deed.order} ({recording.outcome(deed, now_s)})"
            for deed in recording.deeds
            if deed.start_s <= now_s and (deed.end_s is None or deed.end_s > since_s)
        ]
        return f"Your actions: {'; '.join(recent[-_MOST_DEEDS:])}." if recent else ""

    def _live_faults(self) -> Faults:
        session, found = self._session, Faults()
        for fault in session.known_faults():
            if fault.start_s <= session.frame.time_s < fault.end_s:
                target = session.recording.kinds[fault.cause].strikes, fault.target
                found[target] = f"{found.get(target, '')} {_FAULT}\u00a0{words.cause(fault.cause)}"
        return found
