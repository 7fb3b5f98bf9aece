"""What the monitors showed at an alarm."""

from typing import Any

from qosdx.lab.recording import Recording
from qosdx.lab.views.widgets import table, text
from qosdx.scenarios.results.explanation import Explanation


def show_readings(recording: Recording, alarm: dict[str, Any], explained: Explanation) -> None:
    """The last reading of each task involved, without the columns that the monitors lack."""
    seen = explained.tasks
    if seen.empty:
        text("p", "No task was heard from.")
        return
    outside_pct = (seen["cpu_pct"] - seen["job_cpu_pct"]).clip(lower=0)
    columns = [
        ("Task", seen["task"] + " on " + seen["node"] if alarm["chain"] else seen["task"]),
        ("Worth %", (100 * seen["task"].map(recording.worth)).round()),
        ("CPU used %", seen["cpu_pct"].round()),
        ("usual", seen["declared_cpu_pct"].round()),
        ("outside jobs", outside_pct.round()),
        ("Input \u00d7", seen["input"].round(1)),
        ("Item cost \u00d7", seen["item_cost"].round(1)),
        ("Memory MB", seen["memory_mb"].round()),
        ("usual", seen["declared_mb"].round()),
    ]
    shown = [(name, values.tolist()) for name, values in columns if values.notna().any()]
    table([name for name, _ in shown], zip(*(values for _, values in shown), strict=True))
    if len(explained.links):
        links = explained.links.round(1).astype(object).to_numpy().tolist()
        table(["Link", "Delay ms", "Arrived", "Lost"], links)
    frame = recording.frames[recording.frame_of(alarm["time_s"])]
    demand_pct = frame.loads_pct[recording.nodes.index(alarm["node"]), 0]
    if round(demand_pct) > 100:
        text(
            "p",
            f"The demand on {alarm['node']} was {demand_pct:.0f}%, as on its card. A node has only "
            "100% to give, so its tasks used less than they asked for.",
            "quiet",
        )
