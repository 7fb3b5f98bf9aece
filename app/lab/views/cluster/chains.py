"""Draws the cluster's chains, above the cards of its nodes.

A chain is a graph of tasks, its stages, with one deadline from end to end. An edge between stages
on different nodes uses a link of the network, which a student can click. A simple line of stages is
shown as a row of names. Chains that fork or share tasks are drawn as a graph, which highlights the
critical path: the stages that usually decide the latency.
"""

import math
from collections.abc import Callable, Sequence
from functools import partial
from itertools import pairwise
from typing import Any

from nicegui.element import Element

from qosdx.core.units import MS
from qosdx.graph_layout import NamedEdge, Point, arrange, corners, sharing_tasks
from qosdx.lab.frames import Frame
from qosdx.lab.recording import Recording
from qosdx.lab.views.widgets import Redrawn, box, mark, text
from qosdx.scenarios.files.chain_tables import ChainTable
from qosdx.system.network import link_name, routes

# Such a function opens the dialog of what was clicked. It takes the kind of the target, its name
# and, for a task, the node of the replica.
Open = Callable[..., None]
# This maps the kind and the name of a target, such as ("node", "left"), to the label of its faults.
Faults = dict[tuple[str, str], str]
# This maps each edge to the names of the links that it uses, and each link to its faults' label.
Links = dict[NamedEdge, dict[str, str]]

MISS = "\u2715"
# These sizes are in pixels. Between two stages there is room for an arrow, or for a link's button.
_STAGE_WIDTH, _ROW_HEIGHT, _ARROW_GAP, _LINK_GAP = 110, 28, 44, 100
_MOST_SHRUNK = 0.7  # A graph shrinks to this share of its width at most, and then scrolls.
_BARB_PX, _BARB_RADIANS = 8, 0.4  # Each half of an arrowhead has this length and this angle.


def chain_views(recording: Recording, open_target: Open) -> list["ChainView"]:
    """Return a new view for each group of chains that share tasks. Most groups are one chain."""
    chains = {chain.name: chain for chain in recording.file.chains}
    groups = sharing_tasks({name: chain.tasks for name, chain in chains.items()})
    views = []
    for group in groups:
        members = [chains[name] for name in group]
        views.append(ChainView(members, recording, open_target))
    return views


class ChainView:
    """Shows a group's stages, the links between them, and each chain's latency or data age.

    Args:
        chains: The chains of the group, as the scenario declares them.
        recording: The run.
        open_target: The function that opens a link's dialog at a click.
    """

    def __init__(
        self, chains: Sequence[ChainTable], recording: Recording, open_target: Open
    ) -> None:
        self._chains = chains
        self._nodes = recording.nodes
        self._has_links = recording.file.network is not None
        self._open = open_target
        self._stages = list(dict.fromkeys(stage for chain in chains for stage in chain.tasks))
        self._edges = list(dict.fromkeys(pair for chain in chains for pair in chain.pairs))
        self._is_line = set(self._edges) == set(pairwise(self._stages))
        self._links: Links = {}
        self._critical: list[str] = []
        with box("chain") as self._row:
            if len(chains) == 1:
                text("strong", chains[0].name)
            self._path = Redrawn(self._draw_line if self._is_line else self._draw_graph, "path")
            with box("states"):
                self._states = [text("span", "", "state") for _ in chains]

    def show(self, frame: Frame, faults: Faults) -> None:
        """Show the chains as they are in a frame, with the faults that strike their links then."""
        seen = [frame.chains.get(chain.name, {}) for chain in self._chains]
        self._links = {edge: self._links_of(edge, frame, faults) for edge in self._edges}
        if not self._is_line:
            self._critical = self._critical_path(seen) or self._critical
        self._path.update((self._links, self._critical))
        for chain, own, state in zip(self._chains, seen, self._states, strict=True):
            name = f"{chain.name}: " if len(self._chains) > 1 else ""
            state.text = name + _state(chain, own)
            mark(state, "state", late=own.get("miss_pct", 0) > 0)
        mark(self._row, "chain", late=any(own.get("miss_pct", 0) > 0 for own in seen))

    def _critical_path(self, seen: Sequence[dict[str, Any]]) -> list[str]:
        """Return the usual critical path of the chain that is nearest to its deadline.

        That is the stages which were on the critical path of more than half of its instances.
        `seen` has the latest sample of each chain.
        """
        nearness = [
            max(0.0, own.get("worst_latency_ms", 0.0)) / chain.deadline_ns  # NaN becomes 0.
            for chain, own in zip(self._chains, seen, strict=True)
        ]
        stages = seen[nearness.index(max(nearness))].get("stages", {})
        return [name for name, stage in stages.items() if stage["critical_pct"] > 50]

    def _links_of(self, edge: NamedEdge, frame: Frame, faults: Faults) -> dict[str, str]:
        """Return the label of the faults on each link that an edge uses, by the link's name."""
        if not self._has_links:
            return {}
        hosts = (map(self._nodes.index, frame.places[stage].nodes) for stage in edge)
        names = [link_name(ends, self._nodes) for ends in routes(*hosts)]
        return {name: faults.get(("link", name), "") for name in names}

    def _link_buttons(self, edge: NamedEdge) -> None:
        for link, fault in self._links[edge].items():
            made = text("button", link + fault, "link struck" if fault else "link")
            made.on("click", partial(self._open, "link", link), [])

    def _draw_line(self) -> None:
        text("span", self._stages[0])
        for edge in pairwise(self._stages):
            self._link_buttons(edge)
            text("span", f"\u2192 {edge[1]}")

    def _draw_graph(self) -> None:
        """Draw the stages on a grid, which shrinks sideways if the page is too narrow for it."""
        drawing = arrange(self._stages, self._edges)
        gap = _LINK_GAP if self._has_links else _ARROW_GAP
        width = drawing.columns * (_STAGE_WIDTH + gap) - gap
        height = drawing.rows * _ROW_HEIGHT

        def centre(point: Point) -> Point:
            column, row = point
            return column * (_STAGE_WIDTH + gap) + _STAGE_WIDTH / 2, (row + 0.5) * _ROW_HEIGHT

        def placed(element: Element, point: Point) -> Element:
            x, y = point
            return element.style(f"left: {x / width:.2%}; top: {y:.0f}px")

        size = f"max-width: {width}px; min-width: {_MOST_SHRUNK * width}px; height: {height}px"
        with box("graph").style(size).props("role=group") as graph:
            path = ", ".join(self._critical) or "not known yet"
            graph.props["aria-label"] = f"The critical path is {path}."
            lines = box("", "svg").props("preserveAspectRatio=none aria-hidden=true")
            lines.props["viewBox"] = f"0 0 {width} {height}"
            for edge, route in drawing.routes.items():
                points = corners([*map(centre, route)], _STAGE_WIDTH)
                with lines:
                    _arrow(points, is_critical=edge in pairwise(self._critical))
                # The buttons of the edge's links sit in the middle of its first segment.
                (from_x, from_y), (to_x, to_y) = points[:2]
                middle = (from_x + to_x) / 2, (from_y + to_y) / 2
                with placed(box("links"), middle):
                    self._link_buttons(edge)
            for stage, place in drawing.places.items():
                made = placed(text("span", stage), centre(place))
                made.style(f"width: {_STAGE_WIDTH / width:.2%}").props["title"] = stage
                mark(made, "step", critical=stage in self._critical)


def _state(chain: ChainTable, seen: dict[str, Any]) -> str:
    """Return a chain's latency, such as "27 of 50 ms", or a periodic one's "age 65 of 100 ms"."""
    miss_pct, deadline = seen.get("miss_pct", 0), f"{chain.deadline_ns / MS:g} ms"
    if chain.is_periodic:
        age_ms = seen.get("worst_latency_ms", math.nan)
        age = "age up to" if math.isnan(age_ms) else f"age {age_ms:.0f} of"
        return f"{age} {deadline}" + (f" {MISS} stale" if miss_pct > 0 else "")
    latency_ms = seen.get("mean_latency_ms", math.nan)
    latency = "due in" if math.isnan(latency_ms) else f"{latency_ms:.0f} of"
    missed = f" {MISS} {math.ceil(miss_pct)}% missed" if miss_pct > 0 else ""
    return f"{latency} {deadline}{missed}"


def _arrow(points: list[Point], is_critical: bool) -> None:
    """Draw an SVG line through the points, with an arrowhead at the last."""
    (from_x, from_y), (tip_x, tip_y) = points[-2:]
    direction = math.atan2(tip_y - from_y, tip_x - from_x)

    def barb(angle: float) -> Point:
        return tip_x - _BARB_PX * math.cos(angle), tip_y - _BARB_PX * math.sin(angle)

    # From its tip, the line goes out along one barb, back to the tip, and out along the other.
    left, right = barb(direction + _BARB_RADIANS), barb(direction - _BARB_RADIANS)
    path = [*points, left, (tip_x, tip_y), right]
    made = box("critical" if is_critical else "", "polyline")
    made.props["points"] = " ".join(f"{x:.1f},{y:.1f}" for x, y in path)
