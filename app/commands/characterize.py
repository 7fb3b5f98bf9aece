"""`qosdx characterize` classifies servers by their load, and finds when that load changed.

A `Survey` is the analysis of one metric, such as CPU. An `Overview` holds one survey for each
metric that was read, and what follows from them together.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from qosdx import terminal
from qosdx.commands.options import telemetry
from qosdx.commands.options.common import Force, Json, OutFolder, results_folder
from qosdx.core.errors import InputError
from qosdx.vocabulary import ENERGY, SERVER_CLASSES

if TYPE_CHECKING:
    from qosdx.characterization import Change, Characterization
    from qosdx.characterization.overview import Overview
    from qosdx.characterization.survey import Survey

_MOST_SHIFTS = 10  # The terminal lists at most this many changes of a server's level.

_PATHS = "Read these CSV, JSON, Parquet or Excel files, or all such files in a folder."
_WINDOW = "Look for changes between windows of this length, such as 12h. The default is 1d."
_GROUP = (
    "Also analyse these servers as a group, as in 'web=web-*,cache-1'. Repeat the flag for more "
    "groups."
)
_GROUPS = "Read groups from this table, which has the columns server and group."
_IDLE_BELOW = (
    "Call a server idle only if its mean load is below this, in the metric's unit. Repeat the flag "
    "with METRIC= for several metrics. The default is 10 for a load in percent."
)
_LEAST_SHIFT = (
    "Report a change of a server's level only if it is at least this large, in the metric's unit. "
    "The default is 10 for a load in percent."
)
_METRIC = "Read this metric. Repeat the flag for more. The default is the CPU's load."
_TIME = "Read the times from this column. By default it is recognized."
_SERVER = (
    "Read the servers' names from this column or label. Give 'header' if each server has a column "
    "of its own. By default the layout is recognized."
)
_VALUE = "Read the values from this one column. By default the columns are recognized."
_ENCODING = "Read text in this encoding, such as cp1251 or shift_jis. By default it is guessed."
_TIMEZONE = "Take times that name no zone to be in this one, such as Europe/Rome."
_STEP = (
    "Take this as the time between two samples, such as 5min. A file that has times is averaged "
    "to it. By default it follows from the times."
)
_DATE_ORDER = "Read a date such as 01/02/2024 with the day first (dmy) or the month first (mdy)."
_ENERGY = "Keep as many principal components as hold this percentage of the variance."
_CUTOFF = "Call a component deterministic if its autocorrelation reaches this value, from -1 to 1."
_LAG = "Measure that autocorrelation at a lag of this many samples."
_READING = (
    "Interpret the paper's method in this way. centred subtracts each server's mean, "
    "unit-variance also scales it, and printed follows the paper's formulas to the letter."
)
_CHANGE_RULE = (
    "Signal a change by this rule. robust signals when the load's variation or autocorrelation "
    "moves far more than usual, and paper whenever the system's verdict changes."
)
_CHANGE_THRESHOLD = (
    "Let the robust rule signal a move of this many times the usual deviation. A lower value "
    "signals smaller changes."
)


def _reading(metavar: str, text: str) -> Any:
    """Return an option that says how to read the input."""
    return Option(metavar=metavar, help=text, rich_help_panel="Reading the input")


def _method(metavar: str, text: str) -> Any:
    """Return an option that tunes the analysis."""
    return Option(metavar=metavar, help=text, rich_help_panel="The method")


def characterize(
    context: Context,
    paths: Annotated[list[Path], Argument(metavar="PATH", help=_PATHS)],
    window: Annotated[str | None, Option(metavar="TIME", help=_WINDOW)] = None,
    group: Annotated[list[str] | None, Option(metavar="NAME=SERVERS", help=_GROUP)] = None,
    groups: Annotated[Path | None, Option(metavar="FILE", help=_GROUPS)] = None,
    idle_below: Annotated[
        list[str] | None, Option(metavar="[METRIC=]LOAD", help=_IDLE_BELOW)
    ] = None,
    least_shift: Annotated[float | None, Option(metavar="LOAD", help=_LEAST_SHIFT)] = None,
    metric: Annotated[list[str] | None, _reading("NAME", _METRIC)] = None,
    time: Annotated[str | None, _reading("COLUMN", _TIME)] = None,
    server: Annotated[str | None, _reading("COLUMN", _SERVER)] = None,
    value: Annotated[str | None, _reading("COLUMN", _VALUE)] = None,
    encoding: Annotated[str | None, _reading("NAME", _ENCODING)] = None,
    timezone: Annotated[str | None, _reading("ZONE", _TIMEZONE)] = None,
    step: Annotated[str | None, _reading("TIME", _STEP)] = None,
    date_order: Annotated[str | None, _reading("ORDER", _DATE_ORDER)] = None,
    energy: Annotated[float, _method("PERCENT", _ENERGY)] = 90.0,
    cutoff: Annotated[float, _method("NUMBER", _CUTOFF)] = 0.8,
    lag: Annotated[int, _method("N", _LAG)] = 1,
    reading: Annotated[str, _method("NAME", _READING)] = "centred",
    change_rule: Annotated[str, _method("NAME", _CHANGE_RULE)] = "robust",
    change_threshold: Annotated[float, _method("NUMBER", _CHANGE_THRESHOLD)] = 6.0,
    out: OutFolder = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Find the idle servers in monitoring data, and the times at which their load changed.

    The command reads exports of tools such as Prometheus, Grafana and CloudWatch, or plain tables.
    By principal component analysis, it calls each server deterministic (it follows trends and
    cycles), random (it is noisy) or negligible (it hardly varies). A negligible server with a low
    load is idle.

    Example: qosdx characterize cpu.csv --out servers
    """
    from qosdx.characterization import Settings
    from qosdx.characterization.overview import overview
    from qosdx.formats.folders import list_files
    from qosdx.formats.series import read_metrics
    from qosdx.formats.stated import Stated

    settings = Settings(
        energy_pct=energy,
        cutoff=cutoff,
        lag=lag,
        reading=reading,
        change_rule=change_rule,
        change_threshold=change_threshold,
    )
    _check_least_shift(least_shift)
    window_s = telemetry.seconds("--window", window)
    step_s = telemetry.seconds("--step", step)
    stated = Stated(metric or (), time, server, value, encoding, timezone, date_order, step_s)
    named = telemetry.named_groups(group or [], groups)
    reads = [*list_files(paths, notes=[]), groups]
    with results_folder(out, force, reads=reads, writes=("servers.csv", "groups.csv")) as folder:
        with telemetry.questions_as_commands(context):
            metrics = read_metrics(paths, stated)
        for series in metrics:
            terminal.note(series.reading)
        limits = telemetry.idle_limits(idle_below or [], [series.metric for series in metrics])
        with _errors_naming(paths), terminal.progress("Windows") as advance:
            found = overview(
                metrics,
                settings,
                idle_below=limits,
                least_shift=least_shift,
                window_s=window_s,
                groups=named,
                progress=advance,
            )
        for line in found.notes:
            terminal.note(f"Note: {line}")
        if folder is not None:
            from qosdx.reports.characterization import write_report

            write_report(folder, found, _name(paths))
        if json:
            terminal.show_json(_whole_document(found))
        else:
            _show(found)


def _check_least_shift(least_shift: float | None) -> None:
    if least_shift is not None and not least_shift > 0:  # This form refuses NaN too.
        raise InputError(f"--least-shift is {least_shift:g}. Give a load above zero, such as 5.")


@contextmanager
def _errors_naming(paths: list[Path]) -> Iterator[None]:
    """Put the input's name before the message of an error in the block.

    Raises:
        InputError: If the block raises one.
    """
    try:
        yield
    except InputError as error:
        raise InputError(f"{_name(paths)}: {error}") from None


def _name(paths: list[Path]) -> str:
    """Return a short name for the input, such as "cpu.csv and 2 more"."""
    first = paths[0].name or str(paths[0])
    return first if len(paths) == 1 else f"{first} and {len(paths) - 1} more"


def _show(found: Overview) -> None:
    """Print the table of servers, the findings on each metric, and the changes of level."""
    has_one_metric = len(found.surveys) == 1
    if has_one_metric:
        _show_servers(found.surveys[0])
    else:
        terminal.show_frame(_marked(found.servers).reset_index())
    lines = ["", SERVER_CLASSES, ENERGY]
    for survey in found.surveys:
        lines += ["", survey.input_sentence, survey.system_sentence]
        if has_one_metric:
            lines += ["", *survey.idle_sentences(), ""]
        lines += [survey.changes_sentence, *survey.change_lines]
    if not has_one_metric:
        lines += ["", found.idle_sentence()]
    lines += ["", found.shifts_sentence, *found.shift_lines(_MOST_SHIFTS)]
    for line in lines:
        terminal.say(line)


def _show_servers(found: Survey) -> None:
    """Print one metric's servers by class, the busiest of each first, and then any groups."""
    servers = found.servers.sort_values(["class", "mean"], ascending=[True, False], kind="stable")
    grouped = ["group", "class_in_group"] if found.hierarchy else []
    columns = ["class", "idle", "mean", "recent", "p95", "std", "peak", *grouped]
    terminal.show_frame(_marked(servers)[columns].reset_index())
    if found.hierarchy:
        terminal.say()
        terminal.show_frame(found.groups)


def _marked(servers: Any) -> Any:
    """Return a table of servers with the word "idle" in place of True, and nothing for False."""
    return servers.assign(idle=["idle" if idle else "" for idle in servers["idle"]])


def _whole_document(found: Overview) -> dict[str, Any]:
    """Return what `--json` prints.

    Its top level describes the first metric, except that `idle` is judged over all metrics.
    """
    from qosdx.characterization.overview import SHIFT_COLUMNS

    metrics = {each.series.metric or "load": _document(each) for each in found.surveys}
    document = _document(found.surveys[0])
    for name, server in document["servers"].items():
        server["idle"] = found.servers.at[name, "idle"]
    return document | {
        "idle": found.idle,
        "shifts": found.shifts[SHIFT_COLUMNS].to_dict("records"),
        "set_aside": found.set_aside.to_dict("records"),
        **({"metrics": metrics} if len(metrics) > 1 else {}),
        "notes": found.notes,
    }


def _document(found: Survey) -> dict[str, Any]:
    """Return the part of the JSON document that describes one metric."""
    from qosdx.characterization import window_table

    whole, servers = found.whole, found.servers.copy()
    # An unknown class becomes null in JSON.
    labels = servers.columns[servers.columns.str.contains("class")]
    servers[labels] = servers[labels].mask(servers[labels] == "unknown")
    document = {
        "metric": found.series.metric,
        "unit": found.series.unit,
        "reading": found.series.reading,
        "samples": whole.samples,
        "step_s": found.series.step_s,
        **_system(whole),
        "agreement_pct": found.agreement_pct,
        "idle_below": found.limit.mean if found.limit else None,
        "idle": list(servers.index[servers["idle"]]) if found.limit else None,
        "servers": servers.to_dict("index"),
        "window_samples": found.window_samples or None,
        "windows": window_table(found.windows).to_dict("records"),
        "changes": [_change(found, change) for change in found.changes],
    }
    if found.hierarchy:
        above = found.hierarchy.system
        document["among_groups"] = _system(above)
        document["groups"] = {
            name: {
                **_system(group),
                "class": above.servers["class"][name],
                "servers": list(group.servers.index),
                "changes": [_change(found, change) for change in found.group_changes[name]],
            }
            for name, group in found.hierarchy.groups.items()
        }
    return document


def _system(found: Characterization) -> dict[str, Any]:
    """Return the JSON keys that describe a set of servers as a whole."""
    return {
        "verdict": found.verdict,
        "relevant_dimensions": found.relevant_dimensions,
        "energy": found.energy._asdict(),
        "global_autocorrelation": found.global_autocorrelation.get(found.settings.lag),
    }


def _change(found: Survey, change: Change) -> dict[str, Any]:
    """Return the JSON object for one change of dynamics."""
    return {**asdict(change), "time": found.window_start(change.window), "summary": change.summary}
