"""`qosdx diagnose` gives a cause, a confidence and a reason for each row of a table."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from qosdx.commands.options.common import Force, Json
from qosdx.commands.options.snapshots import read_snapshots
from qosdx.core.files import check_output_file, write_csv
from qosdx.terminal import note, progress, say, show_json, show_table

_MODEL = "Diagnose with this model, which qosdx train wrote."
_TABLE = "Read the snapshots from this file, which has a column for each of the model's features."
_OUT = "Write the diagnoses to this CSV file, and print only how many there are of each cause."
_PROBABILITIES = "Add the probability of every cause. In CSV and JSON, each is named p_CAUSE."


def diagnose(
    model: Annotated[Path, Argument(metavar="MODEL", help=_MODEL)],
    table: Annotated[Path, Argument(metavar="TABLE", help=_TABLE)],
    out: Annotated[Path | None, Option("--out", metavar="FILE", help=_OUT)] = None,
    probabilities: Annotated[bool, Option("--probabilities", help=_PROBABILITIES)] = False,
    force: Force = False,
    json: Json = False,
) -> None:
    """Name the cause of each row of a table, with a trained model.

    Each row is a snapshot of the monitors' readings at an alarm. For each, the command prints its
    line in the file, the likeliest cause, the model's confidence in brackets, and the reason.

    Example: qosdx diagnose model.qosdx snapshots.csv
    """
    from qosdx.diagnosis import load_model

    if out is not None:
        check_output_file(out, force=force, reads=[model, table])
    diagnoser = load_model(model)
    snapshots = read_snapshots(table)
    with progress("Diagnosing") as advance:
        diagnoses = diagnoser.diagnose(snapshots, progress=advance)
    if probabilities:
        diagnoses = diagnoses.join(diagnoser.probabilities(snapshots).add_prefix("p_"))
    diagnoses = diagnoses.rename_axis("line").reset_index()
    if out is not None:
        write_csv(out, diagnoses)
        note(f"Wrote {out}")
    if json:
        show_json({"method": diagnoser.method, "diagnoses": diagnoses.to_dict("records")})
    elif out is not None:
        counts = diagnoses["cause"].value_counts().to_dict()
        show_table(["diagnosed cause", "snapshots"], counts.items())
    else:
        # These are lines and not a table, because reasons are long and a line each suits grep.
        for line, cause, confidence, reason, *chances in diagnoses.itertuples(index=False):
            say(f"line {line}: {cause} ({confidence:.0%}): {reason}")
            if chances:
                by_cause = zip(diagnoser.causes, chances, strict=True)
                words = [f"{name} {chance:.0%}" for name, chance in by_cause]
                say("  " + ", ".join(words))
