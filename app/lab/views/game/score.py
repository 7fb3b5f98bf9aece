"""The Game panel after a round: the student's rank, answers and actions, and the faults."""

from collections.abc import Callable

from qosdx.lab import words
from qosdx.lab.game.play import Game
from qosdx.lab.recording import Recording
from qosdx.lab.session import Session
from qosdx.lab.setups import LEVELS, YOU
from qosdx.lab.views.widgets import table, text

_NAMES = {
    "none": "none: nobody acts",
    LEVELS: "the help with levels alone",
    "blind": "blind: does not know the cause",
    "heuristic": "diagnosed by untrained rules",
    "diagnosed": "diagnosed by a tree",
}
_LAST_DEEDS = 5


def show_score(session: Session, game: Game, draw_start: Callable[[], None]) -> None:
    """Show the score of a round that has ended.

    The other managers join the table as they finish their runs. The rank appears after the last.

    Args:
        session: The state of the browser tab.
        game: The round.
        draw_start: A function that draws the form for another round, below the table of losses.
    """
    recording = session.recording
    assert recording.result is not None
    if game.rivals and not session.scoring.doing:
        place = f"{words.ordinal(game.rank())} of {len(game.rivals) + 1}"
        text("h2", f"You came {place}.", "rank").props("role=alert")
    text("h3", f"You named {game.right} of {len(game.answers)} causes right")
    totals = {YOU: recording.result.totals} | game.rivals
    rows = [
        (_NAMES.get(name, name), f"{own['utility_lost_pct']:.2f}", own["deadline_misses"])
        for name, own in totals.items()
    ]
    table(["Manager", "Utility lost %", "Misses"], sorted(rows, key=lambda row: float(row[1])))
    text(
        "p",
        "Unlike you, the others were never told a cause. Losses says where yours went.",
        "quiet",
    )
    draw_start()
    if game.answers:
        text("h3", "Your answers")
        answers = [
            (
                recording.when(each.time_s),
                each.about,
                words.cause(each.named),
                "\u2713" if each.is_right else words.cause(each.cause),
            )
            for each in game.answers
        ]
        table(["Time", "Alarm on", "You said", "Truth"], answers)
    show_deeds(recording, most=len(recording.deeds))
    text("h3", "The faults")
    faults = [(recording.when(fault.start_s), str(fault)) for fault in recording.faults.values()]
    table(["From", "Fault"], faults)


def show_deeds(recording: Recording, most: int = _LAST_DEEDS) -> None:
    """Show the student's latest actions, up to `most` of them, each with its outcome."""
    if recording.deeds:
        text("h3", "Your actions")
        rows = [
            (recording.when(deed.start_s), str(deed.order), recording.outcome(deed))
            for deed in recording.deeds[-most:]
        ]
        table(["Time", "Action", "Outcome"], rows)
