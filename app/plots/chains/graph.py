"""Draws the graph of each chain, with the mean time in each stage, and the critical path.

A *chain* is a graph of tasks, its *stages*, with a deadline from end to end. An *instance* is one
pass of data through it. The *critical path* of an instance is the path that decided its latency.
"""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch
from matplotlib.path import Path

from qosdx.core.errors import InputError
from qosdx.graph_layout import Drawing, NamedEdge, Point, arrange, corners, sharing_tasks
from qosdx.plots.chains.latency import MOST_CHAINS
from qosdx.plots.style import BLUE, GREY, WIDTH_IN, label, styled
from qosdx.scenarios import Result

_BOX_WIDTH, _BOX_HEIGHT = 0.72, 0.7  # A stage takes these shares of its column and of its row.
_ROW_IN, _TITLE_IN = 0.58, 0.35  # A row of stages and a title are this many inches high.
_FULL_SIZE_COLUMNS = 6  # With more columns than this, the figure grows wider.
_PALE_BLUE = "#E3F1FA"
# A stage or an edge is blue only if it was critical in at least this percentage of the instances.
_RARELY = 0.5


@styled
def plot_graphs(result: Result) -> Figure:
    """Draw the stages and edges of a run's chains, with the critical paths in blue.

    Each stage shows its mean response time, and the node on which it ended. An edge that was on the
    critical path in only some instances shows their percentage.

    Periodic chains that share tasks are drawn together. Of those, the one in blue had stale data
    for longest, or else came nearest to its deadline. There are at most eight drawings, of the
    chains that lost most utility.

    Args:
        result: A run of a scenario that has chains.

    Returns:
        A matplotlib figure. Its `savefig` writes it to a file.

    Raises:
        InputError: If the run has no chains.

    Examples:
        >>> import qosdx
        >>> settings = {"duration": "2s", "faults.script": []}
        >>> scenario = qosdx.load_scenario("fault-lossy-link", settings)
        >>> figure = qosdx.plot_graphs(qosdx.run(scenario))
        >>> [text.get_text() for text in figure.axes[0].texts[::2]]
        ['camera', 'detect', 'alert']
    """
    if result.chains.empty:
        raise InputError("This run has no chains. Add [[chains]] to its scenario.")
    chains = result.chains.set_index("chain")
    stages = {
        name: own["stage"].tolist() for name, own in result.stages.groupby("chain", sort=False)
    }
    groups = sharing_tasks(stages)
    worst = sorted(groups, key=lambda group: -chains["utility_lost_pct"][group].max())[:MOST_CHAINS]
    groups = [group for group in groups if group in worst]
    drawings = [_drawing(result, group) for group in groups]
    columns = max(_FULL_SIZE_COLUMNS - 2, *(each.columns for each in drawings))
    heights_in = [_ROW_IN * each.rows for each in drawings]
    width_in = WIDTH_IN * max(1, columns / _FULL_SIZE_COLUMNS)
    figure = Figure(figsize=(width_in, sum(heights_in) + _TITLE_IN * len(groups)))
    panels = figure.subplots(len(groups), height_ratios=heights_in, squeeze=False)[:, 0]
    for axes, group, drawing in zip(panels, groups, drawings, strict=True):
        axes.set(xlim=(-0.4, columns - 0.6), ylim=(drawing.rows - 0.5, -0.5))
        axes.set_axis_off()
        _draw_group(axes, result, chains.loc[group], drawing)
    return figure


def _drawing(result: Result, group: list[str]) -> Drawing:
    """Return the layout of a group of chains, in which each shared stage and edge appears once."""
    stages = result.stages.loc[result.stages["chain"].isin(group), "stage"].unique().tolist()
    edges = result.edges[result.edges["chain"].isin(group)]
    return arrange(
        stages, list(dict.fromkeys(zip(edges["sender"], edges["receiver"], strict=True)))
    )


def _draw_group(axes: Axes, result: Result, chains: pd.DataFrame, drawing: Drawing) -> None:
    """Draw chains that share tasks, and mark the critical path of the one that fared worst."""
    chains = chains.assign(nearness=chains["worst_latency_ms"] / chains["deadline_ms"])
    name = chains.sort_values(["stale_pct", "nearness"], ascending=False).index[0]
    axes.set_title(_title(name, chains))
    edges = result.edges[result.edges["chain"] == name].set_index(["sender", "receiver"])
    critical_pct: dict[NamedEdge, float] = edges["critical_pct"].to_dict()
    for edge, route in drawing.routes.items():
        _draw_edge(axes, route, critical_pct.get(edge, 0.0))
    stages = result.stages[result.stages["chain"].isin(chains.index)]
    is_critical = (stages["chain"] == name) & (stages["critical_pct"] >= _RARELY)
    nodes = result.tasks.set_index("task")["nodes"]
    for stage in stages.drop_duplicates("stage").itertuples():
        time = "no job" if pd.isna(stage.stage_ms) else f"{stage.stage_ms:,.4g} ms"
        details = f"{time}, {label(nodes[stage.stage] or 'no node', 12)}"
        is_blue = stage.stage in stages["stage"][is_critical].array
        _draw_stage(axes, drawing.places[stage.stage], label(stage.stage, 16), details, is_blue)


def _title(name: str, chains: pd.DataFrame) -> str:
    """Return the title of a group of chains, which describes the chain called `name`."""
    chain: Any = chains.loc[name]
    if pd.isna(chain.worst_latency_ms):
        return f"{label(name)}: no instance completed"
    measure = "latency" if chain.communication == "trigger" else "age"
    title = (
        f"{label(name)}: {measure} up to {chain.worst_latency_ms:,.1f} ms, "
        f"deadline {chain.deadline_ms:,g} ms"
    )
    return title if len(chains) == 1 else f"{len(chains)} chains. The critical one is {title}"


def _draw_stage(axes: Axes, place: Point, name: str, details: str, is_critical: bool) -> None:
    x, y = place
    box = FancyBboxPatch(
        (x - _BOX_WIDTH / 2, y - _BOX_HEIGHT / 2),
        _BOX_WIDTH,
        _BOX_HEIGHT,
        boxstyle="square,pad=0",
        facecolor=_PALE_BLUE if is_critical else "white",
        edgecolor=BLUE if is_critical else GREY,
    )
    axes.add_patch(box)
    axes.text(x, y - 0.02, name, ha="center", va="bottom", fontsize=8, weight="bold")
    axes.text(x, y + 0.06, details, ha="center", va="top", fontsize=6.5)


def _draw_edge(axes: Axes, route: list[Point], critical_pct: float) -> None:
    """Draw an edge as an arrow. The more often it was on the critical path, the thicker it is."""
    points = corners(route, _BOX_WIDTH)
    is_critical = critical_pct >= _RARELY
    arrow = FancyArrowPatch(
        path=Path(points),
        arrowstyle="-|>",
        mutation_scale=9,
        color=BLUE if is_critical else GREY,
        linewidth=1 + critical_pct / 70 if is_critical else 0.7,
        zorder=2 + is_critical,
    )
    axes.add_patch(arrow)
    if _RARELY <= critical_pct < 100 - _RARELY:
        # The percentage stands two fifths of the way along the arrow's first segment.
        (start_x, start_y), (end_x, end_y) = points[:2]
        x = (3 * start_x + 2 * end_x) / 5
        y = (3 * start_y + 2 * end_y) / 5
        box = {"facecolor": "white", "edgecolor": "none", "pad": 0.5}
        text = f"{critical_pct:.0f}%"
        axes.text(x, y, text, ha="center", va="center", fontsize=7, color=BLUE, bbox=box, zorder=4)
