"""What a cell holds: a number in some locale's spelling, a time, a word, or nothing."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from enum import Enum

from qosdx.core.files import unescape_cell

_MISSING = {"", "nan", "null", "na", "n/a", "#n/a", "none", "undefined", "--", *"-\u2013\u2014"}
_SPREADSHEET_ERROR = re.compile(r"#[^\W\d_][\w/]*[!?]|#NV")  # such as #DIV/0!, in any language
# Each suffix, with its factor and the unit that is left. The last two lines are Grafana's short
# numbers and durations, and Kubernetes' thousandths of a core.
_BYTES = {"B": 1, "kB": 10**3} | {
    f"{prefix}{infix}B": base**power
    for power, prefix in enumerate("KMGT", 1)
    for infix, base in (("", 1000), ("i", 1024))
}
_SUFFIXES: dict[str, tuple[float, str]] = {
    **{name + per: (size, f"B{per}") for name, size in _BYTES.items() for per in ("", "/s")},
    **{name[:2]: (size, "B") for name, size in _BYTES.items() if "i" in name},
    **{"m": (1e-3, ""), "k": (1e3, ""), "K": (1e3, ""), "Mil": (1e6, ""), "Bil": (1e9, "")},
    **{"ns": (1e-9, "s"), "\u03bcs": (1e-6, "s"), "ms": (1e-3, "s"), "min": (60, "s")},
}
PLAIN_SUFFIXES = {"", "%", *_BYTES}  # these leave a number a number in any table
_QUANTITY = re.compile(r"(.*?[\d.,])( *)([^\d\s.,_]*)")
_NEGATIVE = re.compile(r"\((.+)\)|([^-]+)-")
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
_VOTERS = 1000


class Kind(Enum):
    MISSING = "missing"
    NUMBER = "number"
    STAMP = "stamp"
    WORD = "word"


def kind_of(cell: str) -> Kind:
    """What `cell` looks like, under either decimal mark."""
    if _is_missing(cell):
        return Kind.MISSING
    if parse_number(cell, ".") is not None or parse_number(cell, ",") is not None:
        return Kind.NUMBER
    return Kind.STAMP if is_stamp(cell) else Kind.WORD


def is_error(cell: str) -> bool:
    """Whether `cell` is what a spreadsheet shows for a formula that failed."""
    return "#" in cell and _SPREADSHEET_ERROR.fullmatch(cell.strip()) is not None


def _is_missing(cell: str) -> bool:
    return cell.strip().lower() in _MISSING or is_error(cell)


def is_stamp(cell: str) -> bool:
    """Whether `cell` has the shape of a date, a time of day, or both."""
    return _STAMP.fullmatch(clean_text(cell)) is not None


def clean_text(cell: str) -> str:
    """`cell` without the differences that no one can see, and without `escape_cell`'s mark."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\xa0", " ").replace("\u202f", " ")
    return unescape_cell(cell.strip())


def parse_number(cell: str, decimal: str) -> float | None:
    """The number in `cell`, NaN if it says that there is none, and None if it is something else."""
    number, suffix = parse_quantity(cell, decimal)
    return number if suffix in PLAIN_SUFFIXES else None


def parse_quantity(cell: str, decimal: str) -> tuple[float | None, str]:
    """The same with any suffix, such as "1.5 K" or "20 °C", and that suffix."""
    if (plain := _plain(cell.removesuffix("%"), decimal)) is not None:
        return plain, "%" if cell.endswith("%") else ""
    if _is_missing(cell):
        return math.nan, ""
    text = unicodedata.normalize("NFKC", cell).strip().replace("\u2212", "-").removeprefix("'")
    sign, suffix = 1, ""
    if negative := _NEGATIVE.fullmatch(text):
        text, sign = negative[1] or negative[2], -1
    # Without a space, unknown letters make a name, such as 3b.
    if (parts := _QUANTITY.fullmatch(text)) and (
        parts[2] or parts[3] in _SUFFIXES or parts[3][:1] in ("", "%", "°")
    ):
        text, suffix = parts[1], parts[3]
    if _GROUPED[decimal].fullmatch(text):
        text = re.sub(_GROUP_MARK[decimal], "", text)
    plain = _plain(text, decimal)
    return (None, "") if plain is None else (sign * _SUFFIXES.get(suffix, (1,))[0] * plain, suffix)


def unit_of(suffix: str) -> str:
    """What `parse_quantity`'s number counts."""
    return _SUFFIXES.get(suffix, (1, suffix))[1]


def _plain(text: str, decimal: str) -> float | None:
    # Python would read the name "2022_08" as 202208.
    if "_" in text or (decimal == "," and "." in text):
        return None
    try:
        return float(text.replace(decimal, "."))
    except ValueError:
        return None


def decimal_votes(cells: Iterable[str]) -> Counter[str]:
    """For each mark, the numbers that only it explains. A cell like 1,234 is its own key."""
    votes: Counter[str] = Counter()
    for cell in (cell for cell in cells if "." in cell or "," in cell):
        point, comma = (parse_quantity(cell, mark)[0] is not None for mark in ".,")
        if point or comma:
            votes[cell if point and comma else "." if point else ","] += 1
        if votes["."] + votes[","] >= _VOTERS:
            break
    return votes
