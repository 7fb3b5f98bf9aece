"""What the Game panel tells a student: the truth after an answer, and later the fault's end."""

from qosdx.lab import words
from qosdx.lab.game.advice import advice, remark
from qosdx.lab.game.play import Feedback
from qosdx.lab.recording import FaultSpan, Recording
from qosdx.lab.views.widgets import box, text
from qosdx.system.causes import HEALTHY


def show_feedback(recording: Recording, feedback: Feedback) -> None:
    """Show whether an answer was right, how to tell the true cause, and what the actions do."""
    puzzle, named = feedback.puzzle, words.cause(feedback.named)
    faults = [recording.faults[incident] for incident in puzzle.incidents]
    verdict = (
        f"\u2713 Right: {named}."
        if feedback.is_right
        else f"\u2715 Your answer, {named}, is wrong."
    )
    text("h3", verdict).props("role=alert")
    truth = "; and ".join(map(str, faults)) or words.cause(HEALTHY)
    text("p", f"The truth: {truth}.")
    causes = [fault.cause for fault in faults]
    if feedback.is_right and causes and feedback.named not in causes:
        text("p", "These monitors cannot tell the two apart, so both count.")
    for cause in dict.fromkeys(causes or [HEALTHY]):
        lesson = advice(cause, recording.file.monitors.detail)
        if lesson:
            text("h3", f"How to tell {words.cause(cause)}, and what helps")
            text("p", f"{lesson.sign} {lesson.cure}")
    text("h3", "What you did")
    if not puzzle.orders:
        text("p", "Nothing. You can still click a task, and act on it.")
    with box("", "ul"):
        for order in puzzle.orders:
            text("li", f"{order}: {remark(order, faults, recording.kinds)}.")


def show_end_of(recording: Recording, fault: FaultSpan) -> None:
    """Show that a fault has ended, and which of the student's actions may now be undone."""
    how = "was ended by a restart" if fault.was_cured else "has ended by itself"
    when = recording.when(fault.end_s)
    text("h3", f"{when}: the {fault} {how}.").props("role=alert")
    places = recording.frames[-1].places
    lowered = [task for task, place in places.items() if place.level < place.levels]
    if recording.setup.is_helped:
        text("p", "The planner raises the levels for you, where there is room.")
    elif lowered:
        text("p", f"These tasks are below their top level: {', '.join(lowered)}.")
        text("p", "Click one to raise its level, if its node has room now.")
    if fault.target in places and len(places[fault.target].nodes) > 1:
        text("p", f"{fault.target} may no longer need its replica. Click that, to drop it.")
    if recording.kinds[fault.cause].strikes == "node":
        text("p", f"{fault.target} can take tasks again. A move pays only if it lets levels rise.")
