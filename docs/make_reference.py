"""Writes scenario-keys.md and scenario.schema.json from the schema in the code.

A test fails when they are out of date. Run: python docs/make_reference.py
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any, get_origin

from qosdx.core.schema import Table
from qosdx.scenarios.files.parts import Parts
from qosdx.scenarios.files.schema import ScenarioFile, json_schema
from qosdx.scenarios.files.validation import table_in

HEAD = """\
# Scenario keys

Every key of a [scenario file](scenarios.md).
`python docs/make_reference.py` writes this page from the code.
"""


def sections(table: type[Table], path: str, seen: dict[type, str]) -> Iterator[str]:
    key = path.strip("[]")
    yield f"\n## `{path}`\n" if path else "\n## The top level\n"
    if table in seen:
        yield f"The keys of `{seen[table]}`."
        return
    seen[table] = path
    yield f"{table.__doc__}\n\n| Key | Default | Meaning |\n|---|---|---|"
    inner = []
    for field in table.model_fields.values():
        name = f"{key}.{field.alias}".lstrip(".")
        if nested := table_in(field.annotation):
            inner.append(
                (nested, f"[[{name}]]" if get_origin(field.annotation) is tuple else f"[{name}]")
            )
        else:
            yield f"| `{field.alias}` | {default(field)} | {field.description}{choices(field)} |"
    for nested, name in inner:
        yield from sections(nested, name, seen)


def default(field: Any) -> str:
    if field.is_required():
        return "required"
    return "" if field.default in (None, "", {}) else f"`{json.dumps(field.default)}`"


def choices(field: Any) -> str:
    extra = field.json_schema_extra or {}
    names = Parts().names(extra["part"]) if "part" in extra else extra.get("enum", ())
    more = ", or a plug-in's" if "part" in extra else ""
    return f" One of {', '.join(f'`{name}`' for name in names)}{more}." if names else ""


def pages() -> dict[str, str]:
    return {
        "scenario-keys.md": "\n".join([HEAD.rstrip(), *sections(ScenarioFile, "", {})]) + "\n",
        "scenario.schema.json": json.dumps(json_schema(), indent=1) + "\n",
    }


if __name__ == "__main__":
    for file, text in pages().items():
        (Path(__file__).parent / file).write_text(text, encoding="utf-8")
