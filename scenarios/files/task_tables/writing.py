"""Writes a converted scenario as a person would: a block for each task, and a line for each key.

The result is meant to be read and edited, so its layout is chosen here. `tomli_w` only quotes the
keys and the single values.
"""

import textwrap
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import tomli_w

_WIDTH = 100


def readable_toml(keys: Mapping[str, Any], comments: Iterable[str]) -> str:
    """Return the text of a scenario file.

    Args:
        keys: The scenario's raw keys.
        comments: Paragraphs to put at the top of the file, as wrapped comments.
    """
    lines = []
    for comment in comments:
        printable = "".join(each if each.isprintable() else " " for each in comment)
        lines += textwrap.wrap(printable, _WIDTH, initial_indent="# ", subsequent_indent="#   ")
    # Tables and lists of tables become blocks. TOML needs the plain keys to come before those.
    blocks = {key: value for key, value in keys.items() if isinstance(value, dict | list) and value}
    lines += _assignments({key: value for key, value in keys.items() if key not in blocks})
    for key, value in blocks.items():
        if isinstance(value, dict):
            lines += ["", f"[{key}]", *_assignments(value)]
        else:
            for table in value:
                lines += ["", f"[[{key}]]", *_assignments(table)]
    return "\n".join(lines) + "\n"


def _assignments(table: Mapping[str, Any]) -> Iterator[str]:
    """Yield a line "key = value" for each key, or a line for each item of a list that is wide."""
    for key, value in table.items():
        line = _assignment(key, value)
        if len(line) > _WIDTH and isinstance(value, list):
            yield f"{key} = ["
            for item in value:
                yield f"    {_inline(item)},"
            yield "]"
        else:
            yield line


def _assignment(key: str, value: Any) -> str:
    quoted_key = tomli_w.dumps({key: 0}).removesuffix(" = 0\n")
    return f"{quoted_key} = {_inline(value)}"


def _inline(value: Any) -> str:
    """Return a value as TOML on one line."""
    if isinstance(value, dict):
        assignments = ", ".join(_assignment(key, each) for key, each in value.items())
        return f"{{ {assignments} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return tomli_w.dumps({"value": value}).removeprefix("value = ").rstrip("\n")
