"""`qosdx scenarios` and `qosdx convert`, which print scenarios without running them."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from qosdx.commands.options import scenario as shared
from qosdx.commands.options.common import Force, Json
from qosdx.core.errors import InputError
from qosdx.core.files import check_output_file, write_text
from qosdx.terminal import note, show_file, show_json, show_table

if TYPE_CHECKING:
    from qosdx.scenarios import Scenario

_NAME = "Print the bundled scenario of this name. Without a name, all are listed."
_SCHEMA = "Print the JSON Schema of scenario files, with which an editor can check them."
_SOURCE = "Name a CSV or Excel table of tasks, a SimSo XML file, or any scenario."
_OUT = "Write the scenario to this file, instead of printing it."
_UNIT = "Read a table's times in this unit, where the table names none: s, ms, us or ns."
_PRIORITIES = "Say which of a table's priorities runs first: smaller-wins or larger-wins."


def scenarios(
    name: Annotated[str | None, Argument(metavar="NAME", help=_NAME)] = None,
    schema: Annotated[bool, Option("--schema", help=_SCHEMA)] = False,
    json: Json = False,
) -> None:
    """List the bundled scenarios, or print one to edit.

    A scenario is a TOML file that describes a cluster, its tasks and its faults. Wherever a command
    takes a scenario, the name of a bundled one will do. To write your own, redirect a printed one
    to a file, and edit that.

    Example: qosdx scenarios first-look
    """
    import tomllib

    from qosdx.scenarios.files.scenario import bundled_names, bundled_text
    from qosdx.scenarios.files.schema import json_schema

    if schema:
        show_json(json_schema())
    elif name and json:
        show_json(tomllib.loads(bundled_text(name)))
    elif name:
        show_file(bundled_text(name))
    else:
        about = {each: tomllib.loads(bundled_text(each))["description"] for each in bundled_names()}
        if json:
            show_json({"scenarios": {each: {"description": text} for each, text in about.items()}})
        else:
            show_table(["name", "description"], about.items())
            note("To edit one: qosdx scenarios first-look > mine.toml")


def convert(
    scenario: Annotated[str, Argument(metavar="SOURCE", help=_SOURCE)],
    out: Annotated[Path | None, Option(metavar="FILE", help=_OUT)] = None,
    unit: Annotated[str | None, Option("--unit", metavar="UNIT", help=_UNIT)] = None,
    priorities: Annotated[str | None, Option(metavar="ORDER", help=_PRIORITIES)] = None,
    settings: shared.Settings = None,
    plugins: shared.Plugins = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Turn a table of tasks or a SimSo file into a scenario file.

    A table has a row for each task, with columns such as its name, period and execution time. The
    command says how it read the table, and prints the scenario as TOML. It also takes a scenario,
    and prints it with the changes of --set.

    Example: qosdx convert tasks.csv --unit ms --out mine.toml
    """
    import tomllib

    from qosdx.scenarios.files.task_tables.recognition import TaskTableError

    try:
        loaded = shared.load(scenario, settings, plugins)
    except TaskTableError:
        loaded, text = _from_table(Path(scenario), unit, priorities, settings, plugins)
    else:
        _refuse_flags_of_tables(scenario, unit, priorities)
        text = loaded.to_toml()
    if out:
        check_output_file(out, force=force, reads=loaded.inputs)
        write_text(out, text)
        note(f"Wrote {out}")
    if json:
        show_json(tomllib.loads(text))
    elif not out:
        show_file(text)


def _refuse_flags_of_tables(source: str, unit: str | None, priorities: str | None) -> None:
    if unit or priorities:
        raise InputError(f"{source} is no table of tasks. Remove --unit and --priorities.")


def _from_table(
    path: Path,
    unit: str | None,
    priorities: str | None,
    settings: list[str] | None,
    plugins: list[Path] | None,
) -> tuple["Scenario", str]:
    """Return a table's scenario and its text. The notes on it are shown, and kept as comments."""
    from qosdx.scenarios.files.scenario import converted_scenario
    from qosdx.scenarios.files.task_tables.conversion import convert_table
    from qosdx.scenarios.files.task_tables.writing import readable_toml

    keys, notes = convert_table(path, unit, priorities)
    loaded = converted_scenario(path, keys, shared.parse_settings(settings), plugins or ())
    for words in notes:
        note(words)
    return loaded, readable_toml(keys, [f"qosdx convert made this from {path.name}.", *notes])
