"""Parses TOML text into keys, with errors that give the line and a remedy.

Input that is nested absurdly deep is refused, because it would crash or stall Python's parser.
"""

import re
import tomllib
from collections.abc import Mapping
from typing import Any

from qosdx.core.errors import InputError

# Keys and lists may be nested this deep. A scenario needs 5 levels, and Python's parser runs out of
# stack at a few hundred.
DEEPEST = 32
# This matches one part of a dotted key: bare, in double quotes, or in single quotes.
_KEY = r"""(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')"""
# The parser's time grows with the square of the number of parts in a dotted key. So a key with too
# many parts is looked for before the text is parsed.
_ENDLESS_KEY = re.compile(rf"(?:\.[ \t]*+{_KEY}[ \t]*+){{{DEEPEST}}}")


def too_deep(place: str) -> InputError:
    """Return the error for input at `place` that is nested more than `DEEPEST` levels deep."""
    return InputError(
        f"{place}: keys or lists are nested more than {DEEPEST} deep, which no scenario needs. "
        "Remove the extra brackets or dots."
    )


def check_depth(value: object, place: str) -> None:
    """Check that the tables and lists in a value are nested at most `DEEPEST` levels deep.

    Args:
        value: Parsed TOML, or the value of a setting.
        place: What the error message calls the value.

    Raises:
        InputError: If the nesting is deeper.
    """  # noqa: DOC501 - `too_deep` returns an InputError.
    layer = [value]
    for _ in range(DEEPEST):
        tables = [each.values() for each in layer if isinstance(each, Mapping)]
        lists = [each for each in layer if isinstance(each, list | tuple)]
        layer = [item for items in (*tables, *lists) for item in items]
    if layer:
        raise too_deep(place)


def loads(text: str, place: str) -> dict[str, Any]:
    """Return the keys in a TOML text, as `tomllib.loads` does, but within the limit on depth.

    Args:
        text: The TOML.
        place: What error messages call the text.

    Raises:
        tomllib.TOMLDecodeError: If the text is not valid TOML.
        InputError: If it is nested too deeply, or has a number with thousands of digits.
    """  # noqa: DOC501 - `too_deep` returns an InputError.
    endless = _ENDLESS_KEY.search(text)
    if endless:
        line = text.count("\n", 0, endless.start()) + 1
        raise too_deep(f"{place}, line {line}")
    try:
        data = tomllib.loads(text)
    except RecursionError:
        raise too_deep(place) from None
    except tomllib.TOMLDecodeError:
        raise
    except ValueError:  # Python refuses to convert an integer of more than 4,300 digits.
        raise InputError(f"{place}: a number has thousands of digits. Shorten it.") from None
    check_depth(data, place)
    return data


def parse_toml(text: str, place: str) -> dict[str, Any]:
    """Return the keys in a TOML text.

    Args:
        text: The TOML.
        place: What error messages call the text, such as its file's path.

    Raises:
        InputError: If the text is not valid TOML, or is nested too deeply. For invalid TOML, the
            message shows the line and a remedy.
    """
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
    """Return the likeliest remedy for a line that the parser refused with the message `problem`."""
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
