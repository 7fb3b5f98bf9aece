"""Changes to a scenario by dotted key, as `--set` and `--vary` make them."""

import re
import tomllib
from collections.abc import Mapping
from typing import Any

from qosdx.core.errors import InputError, suggest
from qosdx.core.wording import quoted
from qosdx.scenarios.files.toml_text import DEEPEST, loads, too_deep

# Their values stay text even if they look like numbers, as a node named 1 does.
_TEXT_KEYS = ("name", "node", "target", "trace", "metric", "description")


def split_setting(setting: str, flag: str) -> tuple[str, str]:
    """The key and the text of the value in "KEY=VALUE", which was given to `flag`."""
    key, equals, value = setting.partition("=")
    if not equals or not key.strip():
        raise InputError(f"{flag} {setting}: write KEY=VALUE, such as {flag} monitors.noise=0.2")
    return key.strip(), value.strip()


def parse_value(key: str, text: str) -> Any:
    """A TOML value, with the liberty that a shell demands: quotes around text may be missing."""
    try:
        value = loads(f"value = {text}", key)["value"]
    except tomllib.TOMLDecodeError:
        if re.match(rf"(\[\s*){{{DEEPEST}}}", text):
            raise too_deep(key) from None
        if text.startswith("[") and text.endswith("]"):
            return [parse_value(key, item) for item in split_list(text[1:-1])]
        if text.startswith(".") and text[1:].isdigit():  # TOML wants a 0 before the point
            return float(text)
        return text
    wants_text = key.rpartition(".")[2] in _TEXT_KEYS
    return text if wants_text and not isinstance(value, str) else value


def split_list(text: str) -> list[str]:
    """Split at the commas outside brackets."""
    items, depth = [""], 0
    for character in text:
        if character in "[{":
            depth += 1
        elif character in "]}":
            depth -= 1
        if character == "," and depth == 0:
            items.append("")
        else:
            items[-1] += character
    return [item.strip() for item in items if item.strip()]


def plain_copy(value: Any) -> Any:
    """A copy in the types that TOML gives, so NumPy's numbers and arrays become Python's."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: plain_copy(item) for key, item in value.items()}
    return [*map(plain_copy, value)] if isinstance(value, list | tuple) else value


def set_key(data: dict[str, Any], key: str, value: Any) -> None:
    """Set a key in place; None removes it.

    A table in a list goes by its name, its number from 1, or `*` for all: `tasks.video.period`.
    """
    if key.count(".") >= DEEPEST:
        raise too_deep(quoted(key))
    _set(data, key.split("."), value, key)


def _set(place: Any, steps: list[str], value: Any, key: str) -> None:
    """Follow the key's remaining `steps` from `place`, making tables where there are none."""
    step, *rest = steps
    if isinstance(place, dict) and rest:
        _set(place.setdefault(step, {}), rest, value, key)
    elif isinstance(place, dict):
        if value is None:
            place.pop(step, None)
        else:
            place[step] = value
    elif isinstance(place, list) and place and all(isinstance(item, dict) for item in place):
        tables, rest = _pick(place, steps, key)
        for table in tables:
            _set(table, rest, value, key)
    else:
        outer = key.removesuffix("." + ".".join(steps))
        raise InputError(f"Cannot set {key}: {outer} is a value, not a table. Set {outer} itself.")


def _pick(tables: list[Any], steps: list[str], key: str) -> tuple[list[Any], list[str]]:
    """The tables of a list that the first steps name, and the steps that are left."""
    for length in range(1, len(steps)):  # a name may contain dots
        name = ".".join(steps[:length])
        if named := [table for table in tables if table.get("name") == name]:
            return named, steps[length:]
    step, *rest = steps
    if rest and step == "*":
        return tables, rest
    if rest and step.isdecimal() and 1 <= int(step) <= len(tables):
        return [tables[int(step) - 1]], rest
    choices = [str(table.get("name", number)) for number, table in enumerate(tables, 1)]
    raise InputError(
        f"Cannot set {key}: name one of the tables in the list, and then its key. "
        + suggest(step, [*choices, "*"])
    )
