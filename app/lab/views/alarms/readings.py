"""The table of what the monitors showed at an alarm, for its dialog and for the game's question."""

from typing import Any

from qosdx.lab.recording import Recording
from qosdx.lab.views.widgets import table, text
from qosdx.scenarios.results.explanation import Explanation


def show_readings(
    recording: Recording, alarm: dict[str, Any], explained: Explanation, time_s: float
) -> None:
    """Show the reading of each task on an alarm's node or chain, and of a chain's links.

    Columns that the run's monitors do not measure are left out. If no task was heard from, the
    node's tasks are listed instead.

    Args:
        recording: The run.
        alarm: The alarm's row of `Result.alarms`.
        explained: The alarm's explanation, which holds the readings.
        time_s: The time of those readings. In the game it can be later than the alarm.
    """
    seen = explained.tasks
    if seen.empty:
        places = recording.frames[recording.frame_of(time_s)].places
        silent = [task for task, place in places.items() if alarm["node"] in place.nodes]
        worth = recording.worth
        worths = ", ".join(f"{task} (worth {worth[task]:.0%})" for task in silent)
        text("p", "No task was heard from." + (f" The node has {worths}." if silent else ""))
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
    header, shown = [], []
    for name, values in columns:
        if values.notna().any():
            header.append(name)
            shown.append(values.tolist())
    table(header, zip(*shown, strict=True))
    if len(explained.links):
        links = explained.links.round(1).astype(object).to_numpy().tolist()
        table(["Link", "Delay ms", "Arrived", "Lost"], links)
    text("p", _on_demand(recording, alarm["node"], time_s), "quiet")


def _on_demand(recording: Recording, node: str, time_s: float) -> str:
    """Return why the readings show less CPU than an overloaded node's card, or "" for any other."""
    frame, index = recording.frame_of(time_s), recording.nodes.index(node)
    demand_pct = round(recording.demands_pct[frame][index])
    if demand_pct <= 100:
        return ""
    words = f"The demand on {node} was {demand_pct}%, but a node has only 100% to give."
    if recording.demands_pct[max(0, frame - 1)][index] <= 100:
        words += " Readings are means over a step, and the overload began only in this one."
    return words
