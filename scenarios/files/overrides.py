"""Changes a scenario's raw keys by dotted key, as `--set` and `--vary` do.

A *setting* is a text such as "tasks.video.weight=2". It is split, its value is parsed, and the
value is written into the parsed TOML before that is validated.
"""

import re
import tomllib
from collections.abc import Mapping
from typing import Any

from qosdx.core.errors import InputError, suggest
from qosdx.core.wording import quoted
from qosdx.scenarios.files.toml_text import DEEPEST, loads, too_deep

# The values of these keys stay text even if they look like numbers, since a node may be named 1.
_TEXT_KEYS = ("name", "node", "target", "trace", "metric", "description")


def split_setting(setting: str, flag: str) -> tuple[str, str]:
    """Return the key and the value's text from a setting of the form "KEY=VALUE".

    Args:
        setting: The text that the user wrote.
        flag: The flag that it was given to, such as "--set", for the error message.

    Raises:
        InputError: If the setting has no key or no equals sign.
    """
    key, equals, value = setting.partition("=")
    if not equals or not key.strip():
        raise InputError(f"{flag} {setting}: write KEY=VALUE, such as {flag} monitors.noise=0.2")
    return key.strip(), value.strip()


def parse_value(key: str, text: str) -> Any:
    """Return the value that a text from the command line stands for.

    The text is read as a TOML value. A shell removes quotes, so anything that is not valid TOML is
    taken as plain text, also inside a list such as `[surge, crash]`.

    Args:
        key: The dotted key that is being set. A key that holds a name always gets a text.
        text: The value as the user wrote it.

    Raises:
        InputError: If the value is nested too deeply, or has a number with thousands of digits.
    """  # noqa: DOC501 - `too_deep` returns an InputError.
    try:
        value = loads(f"value = {text}", key)["value"]
    except tomllib.TOMLDecodeError:
        if re.match(rf"(\[\s*){{{DEEPEST}}}", text):
            raise too_deep(key) from None
        if text.startswith("[") and text.endswith("]"):
            return [parse_value(key, item) for item in split_list(text[1:-1])]
        if text.startswith(".") and text[1:].isdigit():  # TOML does not accept .5 for 0.5.
            return float(text)
        return text
    wants_text = key.rpartition(".")[2] in _TEXT_KEYS
    return text if wants_text and not isinstance(value, str) else value


def split_list(text: str) -> list[str]:
    """Return the non-empty items of a text, split at the commas outside brackets and braces."""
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
    """Return a deep copy of a value in the types that a TOML parser gives.

    NumPy's numbers become Python's, arrays and tuples become lists, and mappings become dicts.
    """
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {key: plain_copy(item) for key, item in value.items()}
    return [*map(plain_copy, value)] if isinstance(value, list | tuple) else value


def set_key(data: dict[str, Any], key: str, value: Any) -> None:
    """Set one dotted key in a scenario's raw keys, in place.

    Args:
        data: The parsed TOML. Tables that are missing on the way to the key are created.
        key: A key such as "tasks.video.period". A table in a list is picked by its name, by its
            number from 1, or by `*` for all tables.
        value: The new value, or None to remove the key.

    Raises:
        InputError: If the key has too many parts, leads through a value that is not a table, or
            picks no table of a list.
    """  # noqa: DOC501 - `too_deep` returns an InputError.
    if key.count(".") >= DEEPEST:
        raise too_deep(quoted(key))
    _set(data, key.split("."), value, key)


def _set(place: Any, steps: list[str], value: Any, key: str) -> None:
    """Follow the remaining `steps` of `key` from the table or list `place`, and set the value.

    Raises:
        InputError: If the steps lead through a plain value, or pick no table of a list.
    """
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
    """Return the tables of a list that the first steps pick, and the steps that are left.

    Raises:
        InputError: If the steps pick no table, or no key follows them.
    """
    for length in range(1, len(steps)):  # A name may contain dots, and so span several steps.
        name = ".".join(steps[:length])
        named = [table for table in tables if table.get("name") == name]
        if named:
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
