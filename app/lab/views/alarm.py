"""One alarm in full: the monitors, the diagnosis, the planner's candidates, and the outcome."""

import math
from collections.abc import Callable
from typing import Any

from qosdx.diagnosis.model import nearest_cases
from qosdx.glossary import as_steps
from qosdx.lab import words
from qosdx.lab.recording import Recording
from qosdx.lab.session import Session
from qosdx.lab.views.widgets import Redrawn, box, choice, dialog, table, text
from qosdx.live.narrator import headline
from qosdx.scenarios.results.explanation import Explanation, Verdict

_MOST_ROWS = 9
_LEAST_CHANCE = 0.005  # less would show as 0%


def open_alarm(session: Session, refresh: Callable[[], None], number: int) -> None:
    """The run pauses meanwhile."""
    session.pause()
    refresh()
    recording = session.recording
    alarm, explained = recording.alarms[number], recording.simulation.explain(number)
    when = recording.when(alarm["time_s"])
    with dialog(f"{when}: {headline(alarm)}", "broad"), box("parts"):
        with box("stack"):
            text("h3", "What the monitors showed")
            show_readings(alarm, explained)
            text("h3", "The diagnosis")
            _show_verdicts(recording, explained.verdicts)
        with box("stack"):
            if not session.game:
                text("h3", "What the planner considered")
                _show_candidates(explained)
                text("h3", "What it did, and whether that worked")
                text("p", f"Done: {alarm['actions'] or 'nothing'}.")
                text("p", _outcome(recording, alarm))
            if not session.hides_faults:
                text("h3", "The truth, which the manager does not see")
                text("p", words.fault(alarm["cause"]))


def show_readings(alarm: dict[str, Any], explained: Explanation) -> None:
    """The last reading of each task involved, without the columns that the monitors lack."""
    seen = explained.tasks
    if seen.empty:
        text("p", "No task was heard from.")
        return
    outside_pct = (seen["cpu_pct"] - seen["job_cpu_pct"]).clip(lower=0)
    columns = [
        ("Task", seen["task"] + " on " + seen["node"] if alarm["chain"] else seen["task"]),
        ("CPU %", seen["cpu_pct"].round()),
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


def _show_verdicts(recording: Recording, verdicts: list[Verdict]) -> None:
    if not verdicts:
        text("p", "None was made. Under Set-up, choose a manager that is diagnosed.")
    elif len(verdicts) == 1 and not verdicts[0].target:
        _show_verdict(recording, verdicts[0])
    else:
        names = [f"{each.target or 'the cluster'}: {each.cause}" for each in verdicts]
        suspect = choice("Suspect, the likeliest first", dict(enumerate(names)), 0)
        part = Redrawn(lambda: _show_verdict(recording, verdicts[suspect.value]))
        suspect.on_value_change(lambda: part.update(suspect.value))
        part.update(0)


def _show_verdict(recording: Recording, verdict: Verdict) -> None:
    ranked = sorted(verdict.probabilities.items(), key=lambda each: -each[1])
    with box("stack tight"):
        for cause, chance in ranked:
            if chance >= _LEAST_CHANCE:
                text("div", f"{cause} {chance:.0%}", "meter").style(f"--filled: {chance:.0%}")
    if unlikely := [cause for cause, chance in ranked if chance < _LEAST_CHANCE]:
        text("p", f"0%: {', '.join(unlikely)}", "quiet")
    is_tree = recording.model is not None and recording.model.method == "tree"
    text("h3", "The path through the tree" if is_tree else "Why")
    with box("", "ol" if is_tree else "ul"):
        for step in as_steps(verdict.reason):
            text("li", step)
    cases = nearest_cases(recording.model, verdict.features) if recording.model else []
    if cases:
        text("h3", "The nearest cases")
        table(["Cause", "Distance"], [(cause, round(far, 3)) for cause, far in cases[:_MOST_ROWS]])


def _show_candidates(explained: Explanation) -> None:
    candidates = explained.candidates
    if candidates.empty:
        text("p", "It had no candidate to weigh.")
        return
    rows = [
        (
            action,
            "by fit" if math.isnan(gain) else round(gain, 1),
            "\u2713 chosen" if chosen else "",
        )
        for action, gain, chosen in candidates.head(_MOST_ROWS).itertuples(index=False)
    ]
    table(["Candidate", "Gain", ""], rows)
    hidden = len(candidates) - len(rows)
    more = f"{hidden} more are not shown. " if hidden else ""
    text(
        "p",
        f"{more}A gain is the utility that an action should win, less its downtime; of a loser it "
        "is an upper bound. After the moves, levels are fitted to the room that is left.",
        "quiet",
    )


def _outcome(recording: Recording, alarm: dict[str, Any]) -> str:
    for story in recording.narrator.stories:
        if story.alarm["alarm"] == alarm["alarm"]:
            return story.outcome or "Play on, to see whether it works."
    return "This was a review: no deadline was in danger."
