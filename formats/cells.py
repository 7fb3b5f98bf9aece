"""What a cell holds: a number in some locale's spelling, a time, a word, or nothing."""

import math
import re
import unicodedata
from collections import Counter
from enum import Enum

import numpy as np
import pandas as pd

from qosdx.core.files import unescape_cell

_MISSING = {
    "",
    "nan",
    "null",
    "na",
    "n/a",
    "#n/a",
    "none",
    "undefined",
    "-",
    "--",
    "\u2013",
    "\u2014",
}
_BYTES = {"B": 1, "kB": 10**3} | {
    f"{prefix}{infix}B": base**power
    for power, prefix in enumerate("KMGT", 1)
    for infix, base in (("", 1000), ("i", 1024))
}
_UNIT = re.compile(r"(.*?) ?(%|[kKMGT]?i?B)")
_NEGATIVE = re.compile(r"\((.+)\)|([^-]+)-")
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(?:[, '\u2019]\d{3})+(?:\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(?:[. '\u2019]\d{3})+(?:,\d*)?"),
}
_GROUP_MARK = {".": re.compile(r"[, '\u2019]"), ",": re.compile(r"[. '\u2019]")}
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_STAMP = re.compile(
    rf"""(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,?\ )?
    (?: \d{{1,4}}([-/.])\d{{1,2}}\1\d{{1,4}} | \d{{8}}(?=T\d)
      | \d{{1,2}}[-/\ ]{_MONTH}[-/,\ ]+\d{{2,4}} | {_MONTH}\ +\d{{1,2}},?(?:\ \d{{4}})? )
    (?:(?:T|,?\ +|:)\d.*)?
    | \d{{1,3}}:\d\d(?::\d\d(?:[.,]\d+)?)?(?:\ ?[ap]m)?""",
    re.IGNORECASE | re.VERBOSE,
)
_VOTERS = 5000


class Kind(Enum):
    MISSING = "missing"
    NUMBER = "number"
    STAMP = "stamp"
    WORD = "word"


def kind_of(cell: str) -> Kind:
    """What `cell` looks like, under either decimal mark."""
    if is_missing(cell):
        return Kind.MISSING
    if parse_number(cell, ".") is not None or parse_number(cell, ",") is not None:
        return Kind.NUMBER
    return Kind.STAMP if is_stamp(cell) else Kind.WORD


def is_missing(cell: str) -> bool:
    """Whether `cell` is one of the usual ways to write "no value"."""
    return cell.strip().lower() in _MISSING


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
    if (plain := _plain(cell.removesuffix("%"), decimal)) is not None:
        return plain
    if is_missing(cell):
        return math.nan
    text = unicodedata.normalize("NFKC", cell).strip().replace("\u2212", "-").removeprefix("'")
    factor = 1
    if negative := _NEGATIVE.fullmatch(text):
        text, factor = negative[1] or negative[2], -1
    if (unit := _UNIT.fullmatch(text)) and (unit[2] == "%" or unit[2] in _BYTES):
        text, factor = unit[1], factor * _BYTES.get(unit[2], 1)
    if _GROUPED[decimal].fullmatch(text):
        text = _GROUP_MARK[decimal].sub("", text)
    plain = _plain(text, decimal)
    return None if plain is None else factor * plain


def _plain(text: str, decimal: str) -> float | None:
    # Python would read the name "2022_08" as 202208.
    if "_" in text or (decimal == "," and "." in text):
        return None
    try:
        return float(text.replace(decimal, "."))
    except ValueError:
        return None


def parse_numbers(cells: np.ndarray, decimal: str) -> tuple[np.ndarray, np.ndarray]:
    """`parse_number` over an array of str: the numbers, and a mask of the cells that are none."""
    flat = cells.ravel().tolist()
    joined = "\0".join(flat)
    if "_" not in joined and (decimal == "." or "." not in joined):
        if decimal == "," or "%" in joined:
            flat = f"{joined}\0".replace(decimal, ".").replace("%\0", "\0").split("\0")[:-1]
        try:
            plain = np.array([float(cell) if cell else math.nan for cell in flat])
            return plain.reshape(cells.shape), np.zeros(cells.shape, bool)
        except ValueError:
            pass
    codes, distinct = pd.factorize(cells.ravel())
    parsed = [parse_number(cell, decimal) for cell in distinct]
    numbers = np.array(parsed, float)[codes]
    words = np.array([number is None for number in parsed], bool)[codes]
    return numbers.reshape(cells.shape), words.reshape(cells.shape)


class AmbiguousMark(Exception):
    """Nothing tells whether the mark in the cell at (`row`, `column`) is a decimal one."""

    def __init__(self, row: int, column: int) -> None:
        self.row, self.column = row, column


def decimal_mark(cells: np.ndarray, separator: str) -> str | None:
    """The decimal mark of a block of cells, or None if every cell reads alike under both."""
    votes: Counter[str] = Counter()
    doubtful = None
    for cell in pd.unique(cells.ravel()):
        if "." not in cell and "," not in cell:
            continue
        point, comma = parse_number(cell, "."), parse_number(cell, ",")
        if (point is None) != (comma is None):
            votes["," if point is None else "."] += 1
        elif point is not None:
            doubtful = doubtful or cell
        if votes.total() >= _VOTERS:
            break
    if votes:
        return "," if votes[","] > votes["."] else "."
    return None if doubtful is None else _customary_mark(cells, doubtful, separator)


def _customary_mark(cells: np.ndarray, doubtful: str, separator: str) -> str:
    """Decide for a file whose only marks are like those of 1,234 or 1.234."""
    row, column = np.argwhere(cells == doubtful)[0]
    # Fixed decimals give every number a mark. Grouping leaves those below 1000 without.
    some_bare = any(cell.strip().isdecimal() and int(cell) > 0 for cell in cells[:, column])
    if "." in doubtful and not (separator == ";" and some_bare):
        return "."
    if "," in doubtful and separator == ";":
        return ","
    if "," in doubtful and separator == "," and some_bare:
        return "."
    raise AmbiguousMark(row, column)
