"""TOML text as keys: a mistake gets its line and a remedy, and endless nesting a refusal."""

import re
import tomllib
from collections.abc import Mapping
from typing import Any

from qosdx.core.errors import InputError

DEEPEST = 32  # a scenario needs 5 levels; Python's parser gives out at a few hundred
_KEY = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
# The parser's time grows with the square of a key's parts, so those are counted beforehand.
_ENDLESS_KEY = re.compile(rf"(?:\.[ \t]*+{_KEY}[ \t]*+){{{DEEPEST}}}")


def too_deep(place: str) -> InputError:
    """The refusal of what is nested beyond `DEEPEST`."""
    return InputError(
        f"{place}: keys or lists are nested more than {DEEPEST} deep, which no scenario needs. "
        "Remove the extra brackets or dots."
    )


def check_depth(value: object, place: str) -> None:
    """Raises InputError if tables or lists lie more than `DEEPEST` within each other."""
    layer = [value]
    for _ in range(DEEPEST):
        tables = [each.values() for each in layer if isinstance(each, Mapping)]
        lists = [each for each in layer if isinstance(each, list | tuple)]
        layer = [item for items in (*tables, *lists) for item in items]
    if layer:
        raise too_deep(place)


def loads(text: str, place: str) -> dict[str, Any]:
    """`tomllib.loads`, within the limit on depth."""
    if endless := _ENDLESS_KEY.search(text):
        line = text.count("\n", 0, endless.start()) + 1
        raise too_deep(f"{place}, line {line}")
    try:
        data = tomllib.loads(text)
    except RecursionError:
        raise too_deep(place) from None
    except tomllib.TOMLDecodeError:
        raise
    except ValueError:  # Python converts no more than 4,300 digits
        raise InputError(f"{place}: a number has thousands of digits. Shorten it.") from None
    check_depth(data, place)
    return data


def parse_toml(text: str, place: str) -> dict[str, Any]:
    """The keys in a TOML text. Raises InputError with the line and a remedy; `place` names it."""
    try:
        return loads(text, place)
    except tomllib.TOMLDecodeError as error:
        lines = text.rstrip().split("\n")
        number = re.search(r"at line (\d+)", str(error))
        at = min(int(number[1]), len(lines)) if number else len(lines)
        line = lines[at - 1].strip()
        problem = re.sub(r" \(at .*\)$", "", str(error))
        raise InputError(
            f"{place}, line {at}: this is not valid TOML ({problem}).\n  {line[:100]}\n"
            + _toml_remedy(line, problem)
        ) from None


def _toml_remedy(line: str, problem: str) -> str:
    if re.search("[\u201c\u201d\u2018\u2019\u201e]", line):
        return 'Replace the typographic quotes with straight ones: "'
    if re.search("[\u00a0\u200b\u202f\u3000\ufeff]", line):
        return "The line holds a non-breaking or invisible space. Type its spaces again."
    if "\\" in line:
        return "Write a path with forward slashes, or in single quotes."
    if "overwrite" in problem or "twice" in problem:
        return "The key or table is given twice. Remove one."
    if re.search(r"=\s*\d+,\d", line):
        return "Write decimals with a point."
    return 'Each line is key = value, or a [table]; text and durations need quotes: "40ms".'
