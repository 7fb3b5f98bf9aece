"""`qosdx scenarios` and `convert`: scenarios without running them."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from qosdx.commands.options import scenario as shared
from qosdx.commands.options.common import Force, Json
from qosdx.core.files import check_output_file, write_text
from qosdx.terminal import note, show_file, show_json, show_table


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
    scenario: shared.Source,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write it here.")] = None,
    settings: shared.Settings = None,
    plugins: shared.Plugins = None,
    force: Force = False,
    json: Json = False,
) -> None:
    """Print a SimSo file, or any scenario with --set applied, as TOML."""
    import tomllib

    loaded = shared.load(scenario, settings, plugins)
    text = loaded.to_toml()
    if out:
        check_output_file(out, force=force, reads=loaded.inputs)
        write_text(out, text)
        note(f"Wrote {out}")
    if json:
        show_json(tomllib.loads(text))
    elif not out:
        show_file(text)
