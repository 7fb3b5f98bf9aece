"""`qosdx characterize`: the classes of real or simulated servers, and changes in their dynamics."""

from __future__ import annotations

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from qosdx import terminal
from qosdx.commands.options.common import Force, Json, OutFolder, results_folder
from qosdx.core.errors import InputError
from qosdx.core.units import SECOND, parse_duration

if TYPE_CHECKING:
    from qosdx.characterization import Change, Characterization
    from qosdx.characterization.survey import Survey


def _reading(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="Reading the input")


def _method(metavar: str, text: str) -> Any:
    return Option(metavar=metavar, help=text, rich_help_panel="The method")


def characterize(
    paths: Annotated[
        list[Path],
        Argument(metavar="PATH", help="CSV, JSON or Parquet exports, or a folder of them."),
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
        float | None,
        Option(metavar="LOAD", show_default="10%", help="Mean load that counts as idle."),
    ] = None,
    metric: Annotated[str | None, _reading("NAME", "Which metric, if there are several.")] = None,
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
    from qosdx.characterization.idleness import fit_idle_limit
    from qosdx.characterization.survey import survey
    from qosdx.formats.folders import list_files
    from qosdx.formats.series import read_series

    settings = Settings(
        energy_pct=energy,
        cutoff=cutoff,
        lag=lag,
        reading=reading,
        change_rule=change_rule,
        change_threshold=change_threshold,
    )
    window_s, step_s = _seconds("--window", window), _seconds("--step", step)
    named = _groups(group or [], groups)
    reads = [*list_files(paths, notes=[]), groups]
    with results_folder(out, force, reads=reads, writes=("servers.csv", "groups.csv")) as folder:
        series = read_series(paths, metric=metric, date_order=date_order, step_s=step_s)
        if idle_below is None:
            settings, unit_notes = fit_idle_limit(series, settings)
        else:
            settings, unit_notes = replace(settings, idle_below=idle_below), []
        try:
            with terminal.progress("Windows") as advance:
                found = survey(series, settings, window_s=window_s, groups=named, progress=advance)
        except InputError as error:
            raise InputError(f"{_name(paths)}: {error}") from None
        notes = [*series.notes, *unit_notes, *found.notes]
        for line in notes:
            terminal.note(f"Note: {line}")
        if folder is not None:
            from qosdx.reports.characterization import write_report

            write_report(folder, found, _name(paths), notes)
        if json:
            terminal.show_json({**_document(found), "notes": notes})
        else:
            _show(found)


def _name(paths: list[Path]) -> str:
    first = paths[0].name or str(paths[0])
    return first if len(paths) == 1 else f"{first} and {len(paths) - 1} more"


def _seconds(flag: str, text: str | None) -> float | None:
    try:
        ns = None if text is None else parse_duration(text)
    except InputError as error:
        raise InputError(f"{flag}: {error}") from None
    if ns is not None and ns <= 0:
        raise InputError(f"{flag} is {text!r}. Give a duration above zero, such as '1h'.")
    return None if ns is None else ns / SECOND


def _groups(flags: list[str], path: Path | None) -> dict[str, list[str]]:
    from qosdx.characterization.groups import read_groups

    groups = read_groups(path) if path else {}
    for flag in flags:
        name, _, servers = flag.partition("=")
        if not name.strip() or not servers.strip():
            raise InputError(f"--group {flag!r} is not NAME=SERVERS. Write it as 'web=web-*,db-1'.")
        groups.setdefault(name.strip(), []).extend(part.strip() for part in servers.split(","))
    return groups


def _show(found: Survey) -> None:
    servers = found.servers.sort_values(["class", "mean"], ascending=[True, False], kind="stable")
    servers["idle"] = ["idle" if idle else "" for idle in servers["idle"]]
    grouped = ["group", "class_in_group"] if found.hierarchy else []
    shown = servers[["class", "idle", "mean", "std", "peak", *grouped]].reset_index()
    for table in [shown, found.groups] if found.hierarchy else [shown]:
        terminal.show_frame(table)
        terminal.say()
    lines = [found.input_sentence, found.system_sentence, "", *found.idle_sentences(), ""]
    for line in [*lines, found.changes_sentence, *found.change_lines]:
        terminal.say(line)


def _document(found: Survey) -> dict[str, Any]:
    from qosdx.characterization import window_table

    whole, servers = found.whole, found.servers
    labels = servers.columns[servers.columns.str.contains("class")]
    servers[labels] = servers[labels].mask(servers[labels] == "unknown")  # null in JSON
    document = {
        "metric": found.series.metric,
        "samples": whole.samples,
        "step_s": found.series.step_s,
        **_system(whole),
        "agreement_pct": found.agreement_pct,
        "idle_below": whole.settings.idle_below,
        "idle": list(servers.index[servers["idle"]]) if found.judges_idleness else None,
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
