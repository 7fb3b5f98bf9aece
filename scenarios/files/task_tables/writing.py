"""Writes a converted scenario as a person would: a block for each task, and a line for each key."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import tomli_w

_WIDTH = 100


def readable_toml(keys: Mapping[str, Any], comments: Iterable[str]) -> str:
    """Return the text of a scenario file that begins with these comments."""
    lines = []
    for comment in comments:
        printable = "".join(each if each.isprintable() else " " for each in comment)
        lines += textwrap.wrap(printable, _WIDTH, initial_indent="# ", subsequent_indent="#   ")
    blocks = {key: value for key, value in keys.items() if isinstance(value, dict | list) and value}
    lines += _assignments({key: value for key, value in keys.items() if key not in blocks})
    for key, value in blocks.items():
        if isinstance(value, dict):
            lines += ["", f"[{key}]", *_assignments(value)]
        else:
            lines += [line for table in value for line in ("", f"[[{key}]]", *_assignments(table))]
    return "\n".join(lines) + "\n"


def _assignments(table: Mapping[str, Any]) -> Iterator[str]:
    for key, value in table.items():
        line = _assignment(key, value)
        if len(line) > _WIDTH and isinstance(value, list):
            yield from (f"{key} = [", *(f"    {_inline(item)}," for item in value), "]")
        else:
            yield line


def _assignment(key: str, value: Any) -> str:
    quoted_key = tomli_w.dumps({key: 0}).removesuffix(" = 0\n")
    return f"{quoted_key} = {_inline(value)}"


def _inline(value: Any) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(_assignment(key, each) for key, each in value.items())} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(_inline, value))}]"
    return tomli_w.dumps({"value": value}).removeprefix("value = ").rstrip("\n")
