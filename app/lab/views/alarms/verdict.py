"""The diagnosis in an alarm's dialog: the probability of each cause, and the reason in plain words.

A verdict is the diagnosis of a whole alarm or of one suspect, which is a task, a node, a link or
the cluster. A sign is the page's word for a feature, which is one of the diagnoser's inputs.
"""

from collections import Counter

from qosdx.core.wording import counted
from qosdx.diagnosis.model import nearest_cases
from qosdx.glossary import in_plain_words, signs_in, support_in
from qosdx.lab import words
from qosdx.lab.recording import Recording
from qosdx.lab.views.widgets import Redrawn, box, choice, meter, table, text
from qosdx.scenarios.results.explanation import Verdict

# A less likely cause gets no bar. A diagnoser never rules a cause out, so most have about 1%.
_LEAST_CHANCE = 0.02
_SIGNS = (
    "A diagnoser is not given the readings above, but signs that are worked out from them and from "
    "earlier ones."
)
_PARTS = "The part due to a sign is 1 if that sign adds most to the load."


def show_verdicts(recording: Recording, alarm: dict[str, object], verdicts: list[Verdict]) -> None:
    """Show the diagnosis of a whole alarm, or a menu of its suspects with the chosen one's.

    Args:
        recording: The run, whose diagnoser decides how the reason is shown.
        alarm: The alarm's row of `Result.alarms`.
        verdicts: The alarm's diagnoses, the likeliest suspect first. It is empty if none was made.
    """
    if not verdicts:
        text("p", "None was made. Under Set-up, choose a manager that diagnoses.")
    elif len(verdicts) == 1 and not verdicts[0].target:
        _show_verdict(recording, verdicts[0], str(alarm["suspect"]))
    else:
        names = [f"{each.target or 'the cluster'}: {words.cause(each.cause)}" for each in verdicts]
        suspect = choice("Suspect, the likeliest first", dict(enumerate(names)), 0)
        part = Redrawn(lambda: _show_verdict(recording, verdicts[suspect.value], ""))
        suspect.on_value_change(lambda: part.update(suspect.value))
        part.update(0)


def _show_verdict(recording: Recording, verdict: Verdict, suspect: str) -> None:
    """Show a bar for each likely cause, and then the reason for the diagnosis.

    For a kNN, the reason is the votes of the nearest training cases. For a tree or for rules, it is
    the tests that the signs met. Any other reason is shown as a sentence. `suspect` is the task
    that a whole alarm's signs refer to, or "".
    """
    ranked = sorted(verdict.probabilities.items(), key=lambda each: -each[1])
    with box("stack tight"):
        for cause, chance in ranked:
            if chance >= _LEAST_CHANCE:
                meter(f"{words.cause(cause)} {chance:.0%}", chance)
    cases = nearest_cases(recording.model, verdict.features) if recording.model else []
    if cases:
        _show_neighbours(verdict, [cause for cause, _ in cases], suspect)
        return
    signs = signs_in(verdict.reason)
    if signs:
        is_tree = recording.model is not None and recording.model.method == "tree"
        text("h3", "The path through the tree" if is_tree else "Why")
        table(["Sign", "At this alarm", "The test that it met"], signs)
        _explain_signs(verdict, suspect)
        support = support_in(verdict.reason)
        if support:
            text("p", _support_in_words(verdict, *support))
    else:
        text("h3", "Why")
        reason = in_plain_words(verdict.reason)
        text("p", f"{reason[:1].upper()}{reason[1:]}.")


def _show_neighbours(verdict: Verdict, causes: list[str], suspect: str) -> None:
    """Show how a kNN's nearest training cases voted, given the cause of each."""
    text("h3", "The nearest cases")
    counts = Counter(causes).most_common()
    votes = [f"{count} for {words.cause(cause)}" for cause, count in counts]
    text(
        "p",
        f"The training cases most like this alarm vote: {', '.join(votes)}. {_corrected(verdict)}",
    )
    signs = signs_in(verdict.reason)
    if signs:
        table(["Sign", "At this alarm", f"Nearest {words.cause(verdict.cause)}"], signs)
        _explain_signs(verdict, suspect)


def _explain_signs(verdict: Verdict, suspect: str) -> None:
    """Show a note on what signs are, and on the special ones that this reason uses."""
    notes = [_SIGNS]
    if suspect and "suspect_" in verdict.reason:
        notes.append(f"The suspect is {suspect}, the task that adds most to the load.")
    if "part_" in verdict.reason:
        notes.append(_PARTS)
    text("p", " ".join(notes), "quiet")


def _support_in_words(verdict: Verdict, agreeing: int, reaching: int) -> str:
    """Return how many training cases took the same path, and how many of those had this cause."""
    return (
        f"Of the {counted(reaching, 'training case')} that took this path, {agreeing:,} had the "
        f"answer {words.cause(verdict.cause)}. {_corrected(verdict)}"
    )


def _corrected(verdict: Verdict) -> str:
    """Return a sentence on why the bar's probability differs from the share of the cases."""
    chance = verdict.probabilities.get(verdict.cause, 0.0)
    return (
        f"The bar says {chance:.0%}, because it also counts how often such an answer was right in "
        "episodes that the diagnoser had not seen."
    )
