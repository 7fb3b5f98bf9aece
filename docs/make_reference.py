"""Writes the pages of the manual that are made from the code: commands, and scenario keys.

A test fails when they are out of date. Run: python docs/make_reference.py
"""

import inspect
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_origin

from typer.main import get_command

from qosdx.cli import app
from qosdx.core.schema import Table
from qosdx.scenarios.files.parts import Parts
from qosdx.scenarios.files.schema import ScenarioFile, json_schema
from qosdx.scenarios.files.validation import table_in

NOTICE = "<!-- docs/make_reference.py writes this page from the code. Do not edit it. -->"
KEYS_HEAD = f"""\
# Scenario keys

{NOTICE}

This page lists every key of a scenario file. [Describe a system](../guides/scenarios.md) shows
how they fit together."""
COMMANDS_HEAD = f"""\
# Commands

{NOTICE}

This page has the text that `qosdx COMMAND --help` prints.
[Rules for all commands](command-line.md) has what they share, such as their exit codes."""


def one_line(text: str) -> str:
    """Return a text as it can stand in a cell of a Markdown table."""
    return " ".join(text.split()).replace("|", "\\|")


def key_sections(table: type[Table], path: str, seen: dict[type, str]) -> Iterator[str]:
    """Yield the lines that describe a table of a scenario, and then the tables within it."""
    yield f"\n## `{path}`\n" if path else "\n## The top level\n"
    if table in seen:
        yield f"This table has the same keys as `{seen[table]}`."
        return
    seen[table] = path
    yield f"{inspect.getdoc(table)}\n\n| Key | Default | Meaning |\n|---|---|---|"
    inner_tables = []
    for field in table.model_fields.values():
        if nested := table_in(field.annotation):
            name = f"{path.strip('[]')}.{field.alias}".lstrip(".")
            is_list = get_origin(field.annotation) is tuple
            inner_tables.append((nested, f"[[{name}]]" if is_list else f"[{name}]"))
        else:
            meaning = one_line(field.description + key_choices(field))
            yield f"| `{field.alias}` | {key_default(field)} | {meaning} |"
    for nested, name in inner_tables:
        yield from key_sections(nested, name, seen)


def key_default(field: Any) -> str:
    if field.is_required():
        return "required"
    return "" if field.default in (None, "", {}) else f"`{json.dumps(field.default)}`"


def key_choices(field: Any) -> str:
    """Return a sentence that lists the values of a key, or nothing if it takes any value."""
    extra = field.json_schema_extra or {}
    names, more = extra.get("enum", ()), ""
    if "part" in extra:
        names, more = Parts().names(extra["part"]), ", or a name from a plug-in"
    listed = ", ".join(f"`{name}`" for name in names)
    return f" It is one of {listed}{more}." if names else ""


def command_sections(group: Any, path: str) -> Iterator[str]:
    """Yield the lines that describe each command of a group."""
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from command_sections(command, f"{path} {name}")
            continue
        yield f"\n## `{path} {name}`\n"
        yield help_text(command)
        yield "\n| Argument or flag | Meaning |\n|---|---|"
        for parameter in command.params:
            yield f"| `{usage(parameter)}` | {parameter_meaning(parameter)} |"


def help_text(command: Any) -> str:
    """Return a command's help as Markdown, with its examples as blocks of code."""
    paragraphs = []
    for paragraph in inspect.cleandoc(command.help).partition("\f")[0].strip().split("\n\n"):
        if paragraph.startswith("Example: "):
            paragraph = f"```text\n{' '.join(paragraph.split()[1:])}\n```"
        paragraphs.append(paragraph)
    return "\n\n".join(paragraphs)


def usage(parameter: Any) -> str:
    """Return an argument or a flag as the user types it, such as `--seed N`."""
    if parameter.param_type_name == "argument":
        return parameter.metavar or parameter.name.upper()
    flags = ", ".join([*parameter.opts, *parameter.secondary_opts])
    return flags if parameter.is_flag else f"{flags} {parameter.metavar}"


def parameter_meaning(parameter: Any) -> str:
    meaning = one_line(parameter.help)
    if parameter.default is None or isinstance(parameter.default, bool):
        return meaning
    return f"{meaning} The default is `{parameter.default}`."


def pages() -> dict[str, str]:
    """Return the text of each generated file, by its path within docs/."""
    keys = [KEYS_HEAD, *key_sections(ScenarioFile, "", {})]
    commands = [COMMANDS_HEAD, *command_sections(get_command(app), "qosdx")]
    return {
        "reference/scenario-keys.md": "\n".join(keys) + "\n",
        "reference/commands.md": "\n".join(commands) + "\n",
        "scenario.schema.json": json.dumps(json_schema(), indent=1) + "\n",
    }


if __name__ == "__main__":
    for file, text in pages().items():
        (Path(__file__).parent / file).write_text(text, encoding="utf-8")
