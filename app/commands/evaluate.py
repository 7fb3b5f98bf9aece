"""`qosdx evaluate` measures how accurate each method is on faults that it has not seen.

It takes one of two inputs. In a table of *snapshots*, each row has the features at one alarm, and a
method names the cause. In a folder of *incidents*, each fault has the raw time series around it,
and a method ranks the parts of the system by suspicion.
"""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from qosdx.commands.options.common import Force, Json, OutFolder, Seed, results_folder
from qosdx.commands.options.snapshots import (
    UNKNOWN_RATE,
    Episode,
    Ignore,
    K,
    LabelColumn,
    methods_flag,
    read_snapshots,
    with_k,
)
from qosdx.core.errors import InputError
from qosdx.terminal import progress, say, show_frame, show_json, show_legend, show_table
from qosdx.vocabulary import MACRO_F1, RANKING, heading

if TYPE_CHECKING:
    from qosdx.diagnosis import Evaluation

_TABLE = "Name a table of labelled snapshots, or a folder of incidents that has incidents.csv."
_TEST = (
    "Train on all of TABLE, and score on this other table or folder. By default, TABLE is "
    "cross-validated."
)
_METHODS = "By default all bundled methods that suit the input are scored."
_CURVES = (
    "Also score at several training sizes, values of k, levels of noise and ages of the fault. By "
    "default this is done only with --out."
)
_UNKNOWN = (
    'Also leave each cause out of training in turn, and count how often it is called "unknown". '
    f"{UNKNOWN_RATE}"
)


def evaluate(
    table: Annotated[Path, Argument(metavar="TABLE", help=_TABLE)],
    test: Annotated[Path | None, Option("--test", metavar="PATH", help=_TEST)] = None,
    method: Annotated[list[str] | None, methods_flag("Score", _METHODS)] = None,
    k: K = None,
    curves: Annotated[bool | None, Option("--curves/--no-curves", help=_CURVES)] = None,
    unknown_pct: Annotated[
        float | None, Option("--unknown-pct", metavar="PERCENT", help=_UNKNOWN)
    ] = None,
    label: LabelColumn = "cause",
    episode: Episode = None,
    ignore: Ignore = None,
    seed: Seed = 0,
    out: OutFolder = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Score diagnosis methods on faults that they have not seen.

    On a table of snapshots, the scores say how often each method names the right cause. On a folder
    of incidents with raw time series, they say how often it ranks the faulty part first. qosdx
    generate writes both kinds of input. The scores come with 95% intervals, and beside those of
    guessing.

    Example: qosdx evaluate snapshots.csv --method tree --method forest
    """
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
        _refuse_for_incidents(of_tables)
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


def _refuse_for_incidents(flags: Mapping[str, object]) -> None:
    for flag, value in flags.items():
        if value:
            raise InputError(f"{flag} is for a table of snapshots, and not for incidents. Drop it.")


def _evaluate_incidents(
    source: Path,
    test: Path | None,
    methods: dict[str, Any],
    seed: int,
    out: Path | None,
    force: bool,
    json: bool,
) -> None:
    """Score the methods on a folder of incidents, and print or write the result."""
    from qosdx.diagnosis import evaluate_incidents, read_incidents
    from qosdx.reports import incidents as report

    with results_folder(out, force, reads=[source, test]) as folder:
        known = read_incidents(source)
        unseen = read_incidents(test) if test else None
        with progress("Evaluating") as advance:
            found = evaluate_incidents(known, unseen, methods, seed=seed, progress=advance)
        if folder is not None:
            report.write_report(folder, found, (test or source).resolve().name)
    if json:
        show_json(report.document(found))
        return
    say(found.finding)
    say()
    show_legend(found.summary.index, RANKING)
    for number, (title, table) in enumerate(report.tables(found).items()):
        if number:
            say()
        say(title)
        show_table(list(table), table.to_numpy().tolist())


def _document(evaluation: Evaluation) -> dict[str, Any]:
    """Return what `--json` prints for a table of snapshots."""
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
    """Print the finding on a table of snapshots, and then each table of scores."""
    from qosdx.reports.evaluation import incident_scores

    say(evaluation.finding)
    say()
    show_legend([*evaluation.methods, "chance"], MACRO_F1)
    _show_scores(evaluation)
    if evaluation.by_incident is not None:
        say("\nScores that count each fault (incident) once, however long it lasts")
        show_frame(incident_scores(evaluation).round(2))
        if evaluation.by_incident["located_top1"].notna().any():
            say("Only the few parts that an alarm suspects are ranked here, so chance scores high.")
    say("\nF1 score of each cause")
    by_cause = evaluation.f1_by_cause.round(2)
    show_table(list(by_cause), by_cause.itertuples(index=False))
    for curve in evaluation.curves.values():
        say(f"\nMacro-F1 against {heading(curve.x)}. {curve.note}")
        wide = curve.points.pivot_table("macro_f1", curve.x, "method", sort=False).round(2)
        show_table([heading(curve.x), *wide], wide.itertuples())
    if evaluation.unknown is not None:
        say('\nAnswers of "unknown", when each cause in turn is left out of training')
        show_frame(evaluation.unknown.round(1))


def _show_scores(evaluation: Evaluation) -> None:
    """Print each method's accuracy, macro-F1 and calibration error, and the scores of chance."""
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
    rows.append(("chance", accuracy, None, macro_f1, None, None))
    columns = "method", "accuracy", "95% interval", "macro_f1", "95% interval", "calibration_error"
    show_table([heading(column) for column in columns], rows)


def _figure(value: Any, low: Any, high: Any) -> tuple[str, str | None]:
    """Return a score and its interval as texts. The interval is None if its ends are NaN."""
    interval = f"{low:.3f} to {high:.3f}" if low <= high else None
    return f"{value:.3f}", interval
