"""A diagnosis: the probability of each cause, and the reason in plain words."""

from collections import Counter

from qosdx.core.wording import counted
from qosdx.diagnosis.model import nearest_cases
from qosdx.glossary import in_plain_words, signs_in, support_in
from qosdx.lab import words
from qosdx.lab.recording import Recording
from qosdx.lab.views.widgets import Redrawn, box, choice, meter, table, text
from qosdx.scenarios.results.explanation import Verdict

_LEAST_CHANCE = 0.02  # A diagnoser never rules a cause out, so most have about 1%.
_SIGNS = (
    "A diagnoser is not given the readings above, but signs that are worked out from them and from "
    "earlier ones."
)
_PARTS = "The part due to a sign is 1 if that sign adds most to the load."


def show_verdicts(recording: Recording, alarm: dict[str, object], verdicts: list[Verdict]) -> None:
    """Show the diagnosis of a whole alarm, or let the student choose among its suspects."""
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
    ranked = sorted(verdict.probabilities.items(), key=lambda each: -each[1])
    with box("stack tight"):
        for cause, chance in ranked:
            if chance >= _LEAST_CHANCE:
                meter(f"{words.cause(cause)} {chance:.0%}", chance)
    if cases := nearest_cases(recording.model, verdict.features) if recording.model else []:
        _show_neighbours(verdict, [cause for cause, _ in cases], suspect)
    elif signs := signs_in(verdict.reason):
        is_tree = recording.model is not None and recording.model.method == "tree"
        text("h3", "The path through the tree" if is_tree else "Why")
        table(["Sign", "At this alarm", "The test that it met"], signs)
        _explain_signs(verdict, suspect)
        if support := support_in(verdict.reason):
            text("p", _support_in_words(verdict, *support))
    else:
        text("h3", "Why")
        reason = in_plain_words(verdict.reason)
        text("p", f"{reason[:1].upper()}{reason[1:]}.")


def _show_neighbours(verdict: Verdict, causes: list[str], suspect: str) -> None:
    text("h3", "The nearest cases")
    votes = [f"{count} for {words.cause(cause)}" for cause, count in Counter(causes).most_common()]
    text(
        "p",
        f"The training cases most like this alarm vote: {', '.join(votes)}. {_corrected(verdict)}",
    )
    if signs := signs_in(verdict.reason):
        table(["Sign", "At this alarm", f"Nearest {words.cause(verdict.cause)}"], signs)
        _explain_signs(verdict, suspect)


def _explain_signs(verdict: Verdict, suspect: str) -> None:
    notes = [_SIGNS]
    if suspect and "suspect_" in verdict.reason:
        notes.append(f"The suspect is {suspect}, the task that adds most to the load.")
    if "part_" in verdict.reason:
        notes.append(_PARTS)
    text("p", " ".join(notes), "quiet")


def _support_in_words(verdict: Verdict, agreeing: int, reaching: int) -> str:
    return (
        f"Of the {counted(reaching, 'training case')} that took this path, {agreeing:,} had the "
        f"answer {words.cause(verdict.cause)}. {_corrected(verdict)}"
    )


def _corrected(verdict: Verdict) -> str:
    chance = verdict.probabilities.get(verdict.cause, 0.0)
    return (
        f"The bar says {chance:.0%}, because it also counts how often such an answer was right in "
        "episodes that the diagnoser had not seen."
    )
