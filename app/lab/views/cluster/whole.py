"""The main view of the page, which shows the cluster in the frame at the cursor.

From top to bottom it has the run's set-up, a legend, the chains, a card for each node, and the
student's latest actions.
"""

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

_FEW_NODES = 4  # With at most this many nodes, the cards are large.
_MANY_NODES = 12  # With more nodes than this, the cards are small.
_FAULT = "\u21af"
_DEED_STEPS = 15  # A student's action stays in view for this many steps after its end.
_MOST_DEEDS = 3


class ClusterView:
    """The whole cluster. Its cards are built once for each run, and then updated for each frame."""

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
        """Make the heading, the chains and the cards of a new run."""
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
        # Small cards have little room, so a scheduler and cores that all share go in the legend.
        are_alike = count > _MANY_NODES and len(kinds) == 1
        if are_alike:
            self._legend.text += f" \u2003 Each node: {kinds.pop()}"
        with box("") as grid:
            mark(grid, "nodes", few=count <= _FEW_NODES, small=count > _MANY_NODES, alike=are_alike)
            self._cards = [
                NodeCard(recording, name, self._open, is_large=count <= _FEW_NODES)
                for name in recording.nodes
            ]
        self._absent = text("p", "", "quiet")

    def _in_a_line(self) -> str:
        """Return the heading, with the run's scenario, seed, changes and manager.

        A round of the game does not name its scenario, because the name may give a fault away.
        """
        setup = self._session.recording.setup
        name = "A round of the game" if setup.of_round or setup.manager == YOU else setup.base.name
        chosen = ", ".join(filter(None, [name, f"seed {setup.seed}", setup.changes()]))
        manager = managers_for(setup.base).get(setup.manager, setup.manager_name)
        short, _, meaning = manager.partition(": ")
        return f"{chosen}, manager: {short}" + (f" ({meaning})" if meaning else "")

    def update(self) -> None:
        """Show the frame at the cursor, unless the page already shows it as it is."""
        session, recording, frame = self._session, self._session.recording, self._session.frame
        revealed = len(session.game.revealed) if session.game else 0
        shown = (recording, recording.revision, session.cursor, revealed)
        if self._shown == shown:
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
        """Return the student's latest actions with their outcomes in words, or "" if none."""
        recording, now_s = self._session.recording, self._session.frame.time_s
        since_s = now_s - _DEED_STEPS * recording.step_s
        recent = [
            f"{deed.order} ({recording.outcome(deed, now_s)})"
            for deed in recording.deeds
            if deed.start_s <= now_s and (deed.end_s is None or deed.end_s > since_s)
        ]
        return f"Your actions: {'; '.join(recent[-_MOST_DEEDS:])}." if recent else ""

    def _live_faults(self) -> Faults:
        """Return the labels of the faults that strike at the cursor's time, except hidden ones."""
        session, found = self._session, Faults()
        for fault in session.known_faults():
            if fault.start_s <= session.frame.time_s < fault.end_s:
                target = session.recording.kinds[fault.cause].strikes, fault.target
                label = f" {_FAULT}\u00a0{words.cause(fault.cause)}"
                found[target] = found.get(target, "") + label
        return found
