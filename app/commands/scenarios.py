"""`qosdx scenarios` and `convert`: scenarios without running them."""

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


def scenarios(
    name: Annotated[str | None, Argument(metavar="NAME", help="Print this one, to edit.")] = None,
    schema: Annotated[bool, Option("--schema", help="Print the JSON Schema, for editors.")] = False,
    json: Json = False,
) -> None:
    """List the bundled scenarios, or print one to edit."""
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
    scenario: Annotated[
        str,
        Argument(
            metavar="SOURCE", help="A CSV or Excel table of tasks, a SimSo file, or a scenario."
        ),
    ],
    out: Annotated[Path | None, Option(metavar="FILE", help="Write it here.")] = None,
    unit: Annotated[
        str | None,
        Option("--unit", metavar="UNIT", help="That of a table's times: s, ms, us or ns."),
    ] = None,
    priorities: Annotated[
        str | None,
        Option(metavar="ORDER", help="Which of a table's runs first: smaller-wins or larger-wins."),
    ] = None,
    settings: shared.Settings = None,
    plugins: shared.Plugins = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Print a table of tasks, a SimSo file, or any scenario with --set applied, as TOML."""
    import tomllib

    from qosdx.scenarios.files.task_tables.recognition import TaskTableError

    try:
        loaded = shared.load(scenario, settings, plugins)
    except TaskTableError:
        loaded, text = _from_table(Path(scenario), unit, priorities, settings, plugins)
    else:
        if unit or priorities:
            raise InputError(f"{scenario} is no table of tasks. Remove --unit and --priorities.")
        text = loaded.to_toml()
    if out:
        check_output_file(out, force=force, reads=loaded.inputs)
        write_text(out, text)
        note(f"Wrote {out}")
    if json:
        show_json(tomllib.loads(text))
    elif not out:
        show_file(text)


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
