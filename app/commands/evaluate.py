"""`qosdx evaluate`: how accurate each method is on episodes that it has not seen."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from qosdx.commands.options.common import Force, Json, OutFolder, Seed, results_folder
from qosdx.commands.options.snapshots import (
    Episode,
    Ignore,
    K,
    LabelColumn,
    Methods,
    Table,
    read_snapshots,
    with_k,
)
from qosdx.terminal import progress, say, show_frame, show_json, show_table

if TYPE_CHECKING:
    from qosdx.diagnosis import Evaluation

_TEST = "Score on this table. Without it, TABLE is cross-validated by episode."
_CURVES = "Also score against training size, k, monitor noise and the fault's age."
_UNKNOWN = 'Also leave out each cause in turn, and count "unknown" answers at P% false ones.'


def evaluate(
    table: Table,
    test: Annotated[Path | None, Option("--test", metavar="TABLE", help=_TEST)] = None,
    method: Methods = None,
    k: K = None,
    curves: Annotated[
        bool | None, Option("--curves/--no-curves", help=_CURVES, show_default="with --out")
    ] = None,
    unknown_pct: Annotated[
        float | None, Option("--unknown-pct", metavar="P", help=_UNKNOWN)
    ] = None,
    label: LabelColumn = "cause",
    episode: Episode = None,
    ignore: Ignore = None,
    seed: Seed = 0,
    out: OutFolder = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Score diagnosis methods on episodes that they have not seen. All methods by default."""
    from qosdx import diagnosis
    from qosdx.diagnosis.methods import all_methods

    with results_folder(out, force, reads=[table, test]) as folder:
        snapshots = read_snapshots(table, label, episode, ignore)
        columns = set(snapshots) - set(ignore or ())
        with progress("Evaluating") as advance:
            evaluation = diagnosis.evaluate(
                snapshots,
                read_snapshots(test, label, episode, ignore) if test else None,
                with_k(method or all_methods(columns), k),
                seed=seed,
                curves=out is not None if curves is None else curves,
                unknown_pct=unknown_pct,
                label=label,
                episode=episode,
                ignore=ignore or (),
                progress=advance,
            )
        if folder is not None:
            from qosdx.reports.evaluation import write_report

            write_report(folder, evaluation, table.name)
    if json:
        show_json(_document(evaluation))
    else:
        _show(evaluation)


def _document(evaluation: Evaluation) -> dict[str, Any]:
    errors = evaluation.summary.set_index("method")["calibration_error"]
    incidents = evaluation.by_incident
    by_incident = {} if incidents is None else incidents.set_index("method").to_dict("index")
    return {
        "split": evaluation.split,
        "warnings": evaluation.warnings,
        "methods": {
            name: {
                **vars(scores),
                "per_cause": scores.per_cause.to_dict("index"),
                "confusion": scores.confusion.to_dict("index"),
                "calibration_error": errors[name],
                "reliability": evaluation.reliability[name].to_dict("records"),
                "by_incident": by_incident.get(name),
            }
            for name, scores in evaluation.methods.items()
        },
        "auto_picked": evaluation.picked,
        "curves": {
            name: {**vars(curve), "points": curve.points.to_dict("records")}
            for name, curve in evaluation.curves.items()
        },
        "unknown": None if evaluation.unknown is None else evaluation.unknown.to_dict("records"),
    }


def _show(evaluation: Evaluation) -> None:
    say(evaluation.finding)
    say()
    show_table(
        ["method", "accuracy", "95% interval", "macro-F1", "95% interval", "calibration error"],
        [
            (
                row.method,
                *_figure(row.accuracy, row.accuracy_low, row.accuracy_high),
                *_figure(row.macro_f1, row.macro_f1_low, row.macro_f1_high),
                f"{row.calibration_error:.3f}",
            )
            for row in evaluation.summary.itertuples()
        ],
    )
    if evaluation.by_incident is not None:
        say("\nIn a fault's first 5 s, and by incident")
        show_frame(evaluation.by_incident.dropna(axis=1, how="all").round(2))
    say("\nF1 by cause")
    by_cause = evaluation.f1_by_cause.round(2)
    show_table(list(by_cause), by_cause.itertuples(index=False))
    for curve in evaluation.curves.values():
        say(f"\nMacro-F1 by {curve.x}. {curve.note}")
        wide = curve.points.pivot_table("macro_f1", curve.x, "method", sort=False).round(2)
        show_table([curve.x, *wide], wide.itertuples())
    if evaluation.unknown is not None:
        say('\nAnswered with "unknown" when one cause is left out of training')
        header = ["left out", "snapshots", "of its snapshots %", "of the others %"]
        show_table(header, evaluation.unknown.round(1).itertuples(index=False))


def _figure(value: Any, low: Any, high: Any) -> tuple[str, str | None]:
    return f"{value:.3f}", f"{low:.3f} to {high:.3f}" if low <= high else None
