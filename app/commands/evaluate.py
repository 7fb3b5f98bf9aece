"""`qosdx evaluate`: how accurate each method is on episodes that it has not seen."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from qosdx.commands.options.common import Force, Json, OutFolder, Seed, results_folder
from qosdx.commands.options.snapshots import (
    Episode,
    Ignore,
    K,
    LabelColumn,
    Methods,
    read_snapshots,
    with_k,
)
from qosdx.core.errors import InputError
from qosdx.terminal import progress, say, show_frame, show_json, show_table

if TYPE_CHECKING:
    from qosdx.diagnosis import Evaluation

_TABLE = "Snapshots with a cause and an episode, or a folder that has incidents.csv."
_TEST = "Score on this table or folder. Without it, TABLE is cross-validated."
_CURVES = "Also score against training size, k, monitor noise and the fault's age."
_UNKNOWN = 'Also leave out each cause in turn, and count "unknown" answers at P% false ones.'


def evaluate(
    table: Annotated[Path, Argument(metavar="TABLE", help=_TABLE)],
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
    """Score diagnosis methods on episodes or incidents that they have not seen."""
    from qosdx import diagnosis
    from qosdx.diagnosis.locating.evaluation import METHODS
    from qosdx.diagnosis.locating.folder import INDEX
    from qosdx.diagnosis.methods import all_methods

    if table.is_dir() or table.name == INDEX:
        of_tables = {
            "--curves": curves,
            "--unknown-pct": unknown_pct,
            "--label": label != "cause",
            "--episode": episode,
            "--ignore": ignore,
        }
        if given := [flag for flag, value in of_tables.items() if value]:
            raise InputError(
                f"{given[0]} is for a table of snapshots, and not for incidents. Drop it."
            )
        _evaluate_incidents(table, test, with_k(method or METHODS, k), seed, out, force, json)
        return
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


def _evaluate_incidents(
    source: Path,
    test: Path | None,
    methods: dict[str, Any],
    seed: int,
    out: Path | None,
    force: bool,
    json: bool,
) -> None:
    from qosdx.diagnosis import evaluate_incidents, read_incidents
    from qosdx.reports import incidents as report

    with results_folder(out, force, reads=[source, test]) as folder:
        known, unseen = read_incidents(source), read_incidents(test) if test else None
        with progress("Evaluating") as advance:
            found = evaluate_incidents(known, unseen, methods, seed=seed, progress=advance)
        if folder is not None:
            report.write_report(folder, found, (test or source).resolve().name)
    if json:
        show_json(report.document(found))
        return
    say(found.finding)
    for heading, table in report.tables(found).items():
        say(f"\n{heading}")
        show_table(list(table), table.to_numpy().tolist())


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
        "chance": evaluation.chance,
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
    rows: list[tuple[Any, ...]] = [
        (
            row.method,
            *_figure(row.accuracy, row.accuracy_low, row.accuracy_high),
            *_figure(row.macro_f1, row.macro_f1_low, row.macro_f1_high),
            f"{row.calibration_error:.3f}",
        )
        for row in evaluation.summary.itertuples()
    ]
    accuracy, macro_f1 = (f"{evaluation.chance[key]:.3f}" for key in ("accuracy", "macro_f1"))
    show_table(
        ["method", "accuracy", "95% interval", "macro-F1", "95% interval", "calibration error"],
        [*rows, ("chance", accuracy, None, macro_f1, None, None)],
    )
    if evaluation.by_incident is not None:
        say("\nIn a fault's first 5 s, and by incident. Only an alarm's suspects are ranked here.")
        show_frame(evaluation.beside_chance(evaluation.by_incident).round(2))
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
