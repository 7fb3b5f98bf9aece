"""`qosdx characterize`: the classes of real or simulated servers, and changes in their dynamics."""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Context, Option

from qosdx import terminal
from qosdx.commands.options import telemetry
from qosdx.commands.options.common import Force, Json, OutFolder, results_folder
from qosdx.core.errors import InputError

if TYPE_CHECKING:
    from qosdx.characterization import Change, Characterization
    from qosdx.characterization.overview import Overview
    from qosdx.characterization.survey import Survey

_MOST_SHIFTS = 10


def _reading(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="Reading the input")


def _method(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="The method")


def characterize(
    context: Context,
    paths: Annotated[
        list[Path],
        Argument(metavar="PATH", help="CSV, JSON, Parquet or Excel exports, or a folder."),
    ],
    window: Annotated[
        str | None,
        Option(metavar="TIME", show_default="1d", help="Look for changes between such windows."),
    ] = None,
    group: Annotated[
        list[str] | None,
        Option(metavar="NAME=SERVERS", help="A group, such as 'web=web-*,cache-1'. Repeatable."),
    ] = None,
    groups: Annotated[
        Path | None, Option(metavar="FILE", help="A table with the columns server and group.")
    ] = None,
    idle_below: Annotated[
        list[str] | None,
        Option(
            metavar="[METRIC=]LOAD",
            show_default="10, in percent",
            help="Mean load that counts as idle.",
        ),
    ] = None,
    least_shift: Annotated[
        float | None,
        Option(
            metavar="LOAD",
            show_default="10, in percent",
            help="Smallest change of level to report.",
        ),
    ] = None,
    metric: Annotated[list[str] | None, _reading("NAME", "Which metric. Repeatable.")] = None,
    time: Annotated[str | None, _reading("COLUMN", "The column of times.")] = None,
    server: Annotated[
        str | None, _reading("COLUMN", "The servers' column or label; 'header' for a column each.")
    ] = None,
    value: Annotated[str | None, _reading("COLUMN", "The one column of values.")] = None,
    encoding: Annotated[str | None, _reading("NAME", "Such as cp1251 or shift_jis.")] = None,
    timezone: Annotated[str | None, _reading("ZONE", "Of times without one: Europe/Rome.")] = None,
    step: Annotated[str | None, _reading("TIME", "Time between samples.")] = None,
    date_order: Annotated[str | None, _reading("dmy|mdy", "How to read 01/02/2024.")] = None,
    energy: Annotated[float, _method("PCT", "Energy that the relevant dimensions hold.")] = 90.0,
    cutoff: Annotated[float, _method("R", "Autocorrelation that counts as correlated.")] = 0.8,
    lag: Annotated[int, _method("N", "Lag of that autocorrelation, in samples.")] = 1,
    reading: Annotated[str, _method("NAME", "centred, unit-variance or printed.")] = "centred",
    change_rule: Annotated[str, _method("NAME", "robust or paper.")] = "robust",
    change_threshold: Annotated[float, _method("X", "Lower signals smaller changes.")] = 6.0,
    out: OutFolder = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Find the deterministic, random, negligible and idle servers, and when their load changed."""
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
    if least_shift is not None and not least_shift > 0:
        raise InputError(f"--least-shift is {least_shift:g}. Give a load above zero, such as 5.")
    window_s, step_s = telemetry.seconds("--window", window), telemetry.seconds("--step", step)
    stated = Stated(metric or (), time, server, value, encoding, timezone, date_order, step_s)
    named = telemetry.named_groups(group or [], groups)
    reads = [*list_files(paths, notes=[]), groups]
    with results_folder(out, force, reads=reads, writes=("servers.csv", "groups.csv")) as folder:
        with telemetry.questions_as_commands(context):
            metrics = read_metrics(paths, stated)
        for series in metrics:
            terminal.note(series.reading)
        limits = telemetry.idle_limits(idle_below or [], [series.metric for series in metrics])
        try:
            with terminal.progress("Windows") as advance:
                found = overview(
                    metrics,
                    settings,
                    idle_below=limits,
                    least_shift=least_shift,
                    window_s=window_s,
                    groups=named,
                    progress=advance,
                )
        except InputError as error:
            raise InputError(f"{_name(paths)}: {error}") from None
        for line in found.notes:
            terminal.note(f"Note: {line}")
        if folder is not None:
            from qosdx.reports.characterization import write_report

            write_report(folder, found, _name(paths))
        if json:
            terminal.show_json(_whole_document(found))
        else:
            _show(found)


def _name(paths: list[Path]) -> str:
    first = paths[0].name or str(paths[0])
    return first if len(paths) == 1 else f"{first} and {len(paths) - 1} more"


def _show(found: Overview) -> None:
    if len(found.surveys) == 1:
        _show_servers(found.surveys[0])
    else:
        terminal.show_frame(_marked(found.servers).reset_index())
    for each in found.surveys:
        lines = ["", each.input_sentence, each.system_sentence]
        lines += ["", *each.idle_sentences(), ""] if len(found.surveys) == 1 else []
        for line in [*lines, each.changes_sentence, *each.change_lines]:
            terminal.say(line)
    across = ["", found.idle_sentence()] if len(found.surveys) > 1 else []
    for line in [*across, "", found.shifts_sentence, *found.shift_lines(_MOST_SHIFTS)]:
        terminal.say(line)


def _show_servers(found: Survey) -> None:
    servers = found.servers.sort_values(["class", "mean"], ascending=[True, False], kind="stable")
    grouped = ["group", "class_in_group"] if found.hierarchy else []
    columns = ["class", "idle", "mean", "recent", "p95", "std", "peak", *grouped]
    terminal.show_frame(_marked(servers)[columns].reset_index())
    if found.hierarchy:
        terminal.say()
        terminal.show_frame(found.groups)


def _marked(servers: Any) -> Any:
    return servers.assign(idle=["idle" if idle else "" for idle in servers["idle"]])


def _whole_document(found: Overview) -> dict[str, Any]:
    """At the top stands the first metric, but `idle` holds over all."""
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
    from qosdx.characterization import window_table

    whole, servers = found.whole, found.servers.copy()
    labels = servers.columns[servers.columns.str.contains("class")]
    servers[labels] = servers[labels].mask(servers[labels] == "unknown")  # null in JSON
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
    return {
        "verdict": found.verdict,
        "relevant_dimensions": found.relevant_dimensions,
        "energy": found.energy._asdict(),
        "global_autocorrelation": found.global_autocorrelation.get(found.settings.lag),
    }


def _change(found: Survey, change: Change) -> dict[str, Any]:
    return {**asdict(change), "time": found.window_start(change.window), "summary": change.summary}
