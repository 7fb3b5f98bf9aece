"""`qosdx diagnose`: a cause, a confidence and a reason for each row of a table."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from qosdx.commands.options.common import Force, Json
from qosdx.commands.options.snapshots import read_snapshots
from qosdx.core.files import check_output_file, write_csv
from qosdx.terminal import note, progress, say, show_json, show_table


def diagnose(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file that qosdx train wrote.")],
    table: Annotated[Path, Argument(metavar="TABLE", help="Snapshots with the model's features.")],
    out: Annotated[
        Path | None, Option("--out", metavar="FILE", help="Write the diagnoses here, as CSV.")
    ] = None,
    probabilities: Annotated[
        bool, Option("--probabilities", help="Add the probability of every cause, as p_CAUSE.")
    ] = False,
    force: Force = False,
    json: Json = False,
) -> None:
    """Give a cause, a confidence and a reason for each row of a table."""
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
        show_table(["cause", "snapshots"], diagnoses["cause"].value_counts().to_dict().items())
    else:
        # Not a table: reasons are long, and a line each suits grep.
        for line, cause, confidence, reason, *chances in diagnoses.itertuples(index=False):
            say(f"line {line}: {cause} ({confidence:.0%}): {reason}")
            if chances:
                by_cause = zip(diagnoser.causes, chances, strict=True)
                say("  " + ", ".join(f"{name} {chance:.0%}" for name, chance in by_cause))
