"""Telling whether a table's cell holds a number (in any locale), a time, a word or nothing.

A number may have thousands separators, either decimal mark, and a *suffix* such as "%" or "GiB". A
*stamp* is a date, a time of day, or both.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from enum import Enum

from qosdx.core.files import unescape_cell

_MISSING = {"", "nan", "null", "na", "n/a", "#n/a", "none", "undefined", "--", *"-\u2013\u2014"}
# This matches a spreadsheet's error values, such as #DIV/0!, in any language.
_SPREADSHEET_ERROR = re.compile(r"#[^\W\d_][\w/]*[!?]|#NV")
# This maps each unit of size, such as "MB" or "GiB", to its bytes.
_BYTES = {"B": 1, "kB": 10**3} | {
    f"{prefix}{infix}B": base**power
    for power, prefix in enumerate("KMGT", 1)
    for infix, base in (("", 1000), ("i", 1024))
}
# This maps each suffix to its factor, and to the unit that remains after scaling.
_SUFFIXES: dict[str, tuple[float, str]] = {
    **{name: (size, "B") for name, size in _BYTES.items()},
    **{f"{name}/s": (size, "B/s") for name, size in _BYTES.items()},
    # Kubernetes writes "Mi" for MiB, and "m" for thousandths of a core.
    **{name[:2]: (size, "B") for name, size in _BYTES.items() if "i" in name},
    "m": (1e-3, ""),
    # Grafana writes short numbers and durations with these suffixes.
    **{"k": (1e3, ""), "K": (1e3, ""), "Mil": (1e6, ""), "Bil": (1e9, "")},
    **{"ns": (1e-9, "s"), "\u03bcs": (1e-6, "s"), "ms": (1e-3, "s"), "min": (60, "s")},
}
# A number with one of these suffixes counts as a number in any table.
PLAIN_SUFFIXES = {"", "%", *_BYTES}
# The groups are a number, the spaces after it, and its suffix.
_QUANTITY = re.compile(r"(.*?[\d.,])( *)([^\d\s.,_]*)")
_NEGATIVE = re.compile(r"\((.+)\)|([^-]+)-")  # Accountants write -3 as "(3)" or "3-".
# For each decimal mark, these are the marks that may set off thousands.
_GROUP_MARK = {".": "[, '\u2019]", ",": "[. '\u2019]"}
_GROUPED = {
    decimal: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:{mark}\d{{3}})+(?:[{decimal}]\d*)?")
    for decimal, mark in _GROUP_MARK.items()
}
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_STAMP = re.compile(
    rf"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ )?
    (?: \d{{1,4}}([-/.])\d{{1,2}}\1\d{{1,4}} | \d{{8}}(?=T\d)
      | \d{{1,2}}[-/\ ]{_MONTH}[-/,\ ]+\d{{2,4}} | {_MONTH}\ +\d{{1,2}},?(?:\ \d{{4}})? )
    (?:(?:T|,?\ +|:)\d.*)?
    | \d{{4,5}}:\d\d:\d\d(?:[.,]\d+)? | \d{{1,3}}:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\ ?[ap]m)?""",
    re.IGNORECASE | re.VERBOSE,
)
# The vote on the decimal mark ends after this many unambiguous numbers.
_VOTERS = 1000


class Kind(Enum):
    """The kinds of content that a cell can have. A STAMP is a date, a time of day, or both."""

    MISSING = "missing"
    NUMBER = "number"
    STAMP = "stamp"
    WORD = "word"


def kind_of(cell: str) -> Kind:
    """Return the kind of content in `cell`. A number may use either decimal mark."""
    if _is_missing(cell):
        return Kind.MISSING
    if parse_number(cell, ".") is not None or parse_number(cell, ",") is not None:
        return Kind.NUMBER
    return Kind.STAMP if is_stamp(cell) else Kind.WORD


def is_error(cell: str) -> bool:
    """Return whether `cell` is what a spreadsheet shows for a formula that failed."""
    return "#" in cell and _SPREADSHEET_ERROR.fullmatch(cell.strip()) is not None


def _is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING or is_error(cell)


def is_stamp(cell: str) -> bool:
    """Return whether `cell` has the shape of a date, a time of day, or both."""
    return _STAMP.fullmatch(clean_text(cell)) is not None


def clean_text(cell: str) -> str:
    """Return `cell` with its invisible differences removed, so that equal names compare equal.

    This normalises Unicode and no-break spaces, strips the ends, and undoes `escape_cell`.
    """
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\xa0", " ").replace("\u202f", " ")
    return unescape_cell(cell.strip())


def parse_number(cell: str, decimal: str) -> float | None:
    """Return the number in `cell`, NaN if it marks a missing value, or None if it is neither.

    `decimal` is the decimal mark. Only the suffixes in `PLAIN_SUFFIXES` are accepted.
    """
    number, suffix = parse_quantity(cell, decimal)
    return number if suffix in PLAIN_SUFFIXES else None


def parse_quantity(cell: str, decimal: str) -> tuple[float | None, str]:
    """Return the number in `cell` and its suffix, for cells such as "1.5 K" or "20 °C".

    A known suffix scales the number, so "1.5 K" gives 1500. The number is NaN if the cell marks a
    missing value, and None if the cell is not a quantity.
    """
    plain = _plain(cell.removesuffix("%"), decimal)
    if plain is not None:
        return plain, "%" if cell.endswith("%") else ""
    if _is_missing(cell):
        return math.nan, ""
    text = unicodedata.normalize("NFKC", cell).strip().replace("\u2212", "-").removeprefix("'")
    sign, suffix = 1, ""
    if negative := _NEGATIVE.fullmatch(text):
        text, sign = negative[1] or negative[2], -1
    if parts := _QUANTITY.fullmatch(text):
        digits, space, ending = parts.groups()
        # Unknown letters count as a unit only after a space, because a cell such as 3b is a name.
        if space or ending in _SUFFIXES or ending[:1] in ("", "%", "°"):
            text, suffix = digits, ending
    if _GROUPED[decimal].fullmatch(text):
        text = re.sub(_GROUP_MARK[decimal], "", text)
    plain = _plain(text, decimal)
    if plain is None:
        return None, ""
    factor = _SUFFIXES[suffix][0] if suffix in _SUFFIXES else 1
    return sign * factor * plain, suffix


def unit_of(suffix: str) -> str:
    """Return the unit of the number that `parse_quantity` gives for `suffix`: "s" for "ms"."""
    return _SUFFIXES.get(suffix, (1, suffix))[1]


def _plain(text: str, decimal: str) -> float | None:
    """Return a number that has no suffix or thousands separator, or None for any other text."""
    # Python would read the name "2022_08" as 202208.
    if "_" in text or (decimal == "," and "." in text):
        return None
    try:
        return float(text.replace(decimal, "."))
    except ValueError:
        return None


def decimal_votes(cells: Iterable[str]) -> Counter[str]:
    """Return how many cells are numbers with only a decimal point, and with only a decimal comma.

    These counts are under the keys "." and ",". An ambiguous cell such as 1,234 is counted under
    its own text as the key.
    """
    votes: Counter[str] = Counter()
    for cell in (cell for cell in cells if "." in cell or "," in cell):
        point, comma = (parse_quantity(cell, mark)[0] is not None for mark in ".,")
        if point and comma:
            votes[cell] += 1
        elif point:
            votes["."] += 1
        elif comma:
            votes[","] += 1
        if votes["."] + votes[","] >= _VOTERS:
            break
    return votes
