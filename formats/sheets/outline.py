"""Locating the table in a text file: its separator, header, first row and last row.

Exports often put titles, comments and units above a table, and totals below it. This module looks
at a sample of the first lines, and works out the *kind* of each column: numbers, times or words. A
line whose cells *fit* those kinds is a row of data, and the header is sought above the first one.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate, islice
from pathlib import Path

from qosdx.core.errors import InputError
from qosdx.core.wording import counted, quoted
from qosdx.formats.sheets.cells import Kind, clean_text, kind_of

# The separators are in order of preference, because a comma beside semicolons is a decimal comma.
_SEPARATORS = ";\t|,"
_SAMPLED_LINES = 60
# Only this many columns are examined, plus the last one, because it may hold the time.
_SAMPLED_COLUMNS = 40
_MOST_FOOTER_LINES = 8
_LONGEST_UNIT = 6
# Excel's first line may declare the separator, as in "sep=;".
_DECLARED = re.compile(r'"?sep=([,;|:\t ])"?[,;\t ]*', re.IGNORECASE)
_UNIT = re.compile(
    r"|[-%#1]|[(\[].*[)\]]|[mun\u00b5]?s|sec|min|h|utc|pct|percent|count|units?|bytes"
    r"|(?:[kmgt]i?)?(?:b|bit|hz)(?:/s|ps)?",
    re.IGNORECASE,
)
_DECIMAL_COMMA = re.compile(r"-?\d+(?:,\d+)?%?")
_TOTAL = re.compile(r"(?:grand )?totals?:?|sum:?|summe|gesamt", re.IGNORECASE)
_STATISTIC = re.compile(r"(?:average|avg|mean|median|min(?:imum)?|max(?:imum)?):?", re.IGNORECASE)


@dataclass(frozen=True)
class Outline:
    """The position and the form of the table in a text file.

    Attributes:
        separator: The character between the cells of a row.
        names: The name of each column, or "" if the file gives none.
        text: The text of the whole file.
        rows: The part of `text` that holds the rows of data.
        first_line: The number of the line on which that part begins, counted from 1.
        notes: Sentences for the user on the lines that were skipped.
        captions: The lines above the header, and a row of units below it.
    """

    separator: str
    names: list[str]
    text: str
    rows: slice
    first_line: int
    notes: list[str]
    captions: list[str]


def split(line: str, separator: str) -> list[str]:
    """Return the cells of one line. A line that is not valid CSV is returned as a single cell."""
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return [line]


def find_outline(text: str, path: Path) -> Outline:
    """Return where the table stands in a file's text, among titles, comments, units and totals.

    Raises:
        InputError: If the text is empty. The message names `path`.
    """
    # The first filled lines are kept by their index: in `found` with their offsets in the text, in
    # `sample` as strings, and in `rows` as cells.
    lines = enumerate(re.finditer("(?m)^.*", text))
    filled = ((i, line) for i, line in lines if _is_filled(line[0]))
    found = dict(islice(filled, _SAMPLED_LINES))
    sample = {i: line[0] for i, line in found.items()}
    declared = _DECLARED.fullmatch(next(iter(sample.values()), ""))
    if declared:
        del sample[min(sample)]
    comments = {i for i, line in sample.items() if line.startswith("#")}
    if not sample:
        raise InputError(f"{path} is empty. Export it again.")
    plain = [line for i, line in sample.items() if i not in comments] or list(sample.values())
    separator = declared[1] if declared else _separator(plain)
    rows = {i: split(_uncommented(line).strip(" "), separator) for i, line in sample.items()}
    width = _commonest([len(split(line.strip(" "), separator)) for line in plain])
    kinds = _column_kinds([row for i, row in rows.items() if i not in comments], width)

    header_at, start = _top(rows, comments, kinds, width)
    first = start if header_at is None else header_at
    header = None if header_at is None else [clean_text(cell) for cell in rows[header_at]]
    if header and (grouped := _grouped(header, rows.get(first - 1, []))):
        header, first = grouped, first - 1
    notes = []
    above = [line for i, line in sample.items() if i < first]
    if above:
        skipped = counted(len(above), "line")
        notes.append(f"Skipped {skipped} above the table: {quoted(above[0])}.")
    below = next((i for i in rows if i >= start), None)
    if header_at is not None and below is not None and _may_be_units(rows[below], kinds):
        notes.append(f"Skipped the row of units below the header: {quoted(sample[below])}.")
        above.append(sample[below])
        start = below + 1
    line_above = found.get(start - 1)
    begin = line_above.end() + 1 if line_above else found[start].start()
    stop = _bottom(text, begin, separator, kinds)
    if footer := [line for line in text[stop:].split("\n") if _is_filled(line)]:
        notes.append(
            f"Skipped {counted(len(footer), 'line')} below the table: {quoted(footer[0])}."
        )
    names = header or [""] * width
    return Outline(separator, names, text, slice(begin, stop), start + 1, notes, above)


def _is_filled(line: str) -> bool:
    """Return whether `line` is more than blanks and separators, and is not a Markdown fence."""
    return bool(line.strip(' \t,;|"#\xa0')) and not line.startswith("```")


def _uncommented(line: str) -> str:
    """Return `line` without a leading "# ", since NumPy and sysstat write a header as a comment.

    A "#" without a space after it is kept, because a column may be called "#".
    """
    return re.sub(r'^("?)# ', r"\1", line)


def _commonest(widths: list[int]) -> int:
    """Return the most frequent width. In a tie, the width that occurs last wins."""
    return Counter(reversed(widths)).most_common(1)[0][0]


def _separator(lines: list[str]) -> str:
    """Return the separator that splits the most lines into the same number of cells."""

    def agreement(separator: str) -> int:
        widths = [len(split(s.strip(" "), separator)) if separator in s else 1 for s in lines]
        width = _commonest(widths)
        return widths.count(width) if width > 1 else 0

    # This detects a single column with decimal commas, by the fact that its header or its whole
    # numbers have no comma.
    are_numbers = all(map(_DECIMAL_COMMA.fullmatch, lines[1:]))
    if are_numbers and not all("," in line for line in lines):
        return ";"
    best = max(_SEPARATORS, key=agreement)
    last_line = lines[-1]
    if best == "\t" and last_line.count(",\t") == last_line.count("\t") > 0:
        return ","  # The tabs only align the columns.
    if agreement(best):
        return best
    last = last_line.split()
    if agreement(" ") and sum(kind_of(cell) is not Kind.WORD for cell in last) > 1:
        return " "
    return next((separator for separator in _SEPARATORS if separator in lines[0]), ",")


def _column_kinds(rows: list[list[str]], width: int) -> dict[int, Kind]:
    """Return the kind of each column that holds numbers or times, judged by the later rows."""
    rows = [row for row in rows if len(row) == width]
    kinds: dict[int, Kind] = {}
    for column in {*range(min(width, _SAMPLED_COLUMNS)), width - 1} - {-1}:
        seen = Counter(kind_of(row[column]) for row in rows[len(rows) // 2 :])
        kind = max((Kind.NUMBER, Kind.STAMP, Kind.WORD), key=lambda kind: seen[kind])
        if seen[kind] and kind is not Kind.WORD:
            kinds[column] = kind
    return kinds


def _fit(row: list[str], kinds: dict[int, Kind]) -> tuple[int, int]:
    """Return how many cells of `row` match their column's kind, and how many do not.

    Missing cells are in neither count.
    """
    fitting, unfitting = 0, 0
    for column, kind in kinds.items():
        if column >= len(row):
            continue
        actual = kind_of(row[column])
        if actual is kind:
            fitting += 1
        elif actual is not Kind.MISSING:
            unfitting += 1
    return fitting, unfitting


def _top(
    rows: dict[int, list[str]], comments: set[int], kinds: dict[int, Kind], width: int
) -> tuple[int | None, int]:
    """Return the line index of the header, or None if there is none, and that of the first row.

    `rows` maps line indices to cells, and `comments` holds the indices of the comment lines.
    """
    fits = {i: _fit(row, kinds) for i, row in rows.items()}
    # A line is sound if it can only be data: some of its cells fit, and none is unfit.
    sound = {}
    for i, (fit, unfit) in fits.items():
        if fit and not unfit and i not in comments:
            sound[i] = fit
    if not sound:  # The table has only text, so its first complete line is the header.
        full = [i for i, row in rows.items() if len(row) >= width] or list(rows)
        complete = (i for i in full if i not in comments and all(rows[i][1:width]))
        first = next(complete, full[0])
        return first, first + 1
    # The data begin at the first sound line with over half as many fitting cells as the best has.
    best_fit = max(sound.values())
    data = min(i for i, fit in sound.items() if 2 * fit > best_fit)
    # A first line of numbers is a header if it lacks the time, or just numbers the columns.
    untimed = kinds.get(0) is Kind.STAMP and not rows[data][0]
    if data == min(rows) and (untimed or _counts_columns(rows[data])):
        return data, data + 1
    before = max((i for i in rows if i < data), default=data)
    if rows[before][:1] == ["Label"] and kinds.get(0) is Kind.STAMP:
        # CloudWatch's console puts several rows above the data, and the last of them is the header.
        return before, data

    def headerlike(i: int) -> tuple[int, ...]:
        """Return a sort key that is larger the more line `i` looks like the header."""
        names = [cell for cell in rows[i][:_SAMPLED_COLUMNS] if cell.strip()]
        words = {name for name in names if kind_of(name) is not Kind.NUMBER}
        wide = 2 * len(names) >= min(width, _SAMPLED_COLUMNS)
        # If two lines tie, the first is the header and the second is a bad row. With only two
        # columns, however, the first is a title such as "Source,ACME".
        position = -i if width > 2 else i
        plain = not _is_units(rows[i], kinds), i not in comments
        return wide, *plain, len(words), -fits[i][0], len(names), position

    # The header is a line above the data with an unfit cell. A comment must also have a full width.
    above = []
    for i, row in rows.items():
        has_full_width = len(row) == width and width > 1
        if i < data and fits[i][1] and (i not in comments or has_full_width):
            above.append(i)
    if not above:
        return None, min(sound)
    header = max(above, key=headerlike)
    if kinds.get(0) is kind_of(rows[header][0]) is Kind.STAMP:
        # This line is a row of data with a bad cell, which the reader will report later.
        return None, header
    return header, header + 1


def _grouped(header: list[str], above: list[str]) -> list[str] | None:
    """Return `header` with each repeated name prefixed by its group from the line `above`.

    For example, "cpu, mem, cpu, mem" under "web, , db, " becomes "web cpu", "web mem" and so on.
    The result is None if the line above does not help to tell the names apart.
    """
    if len(above) != len(header):
        return None
    uses = Counter(filter(None, header))
    groups: Iterable[str] = accumulate(map(clean_text, above), lambda left, group: group or left)
    names = []
    for group, name in zip(groups, header, strict=True):
        names.append(f"{group} {name}" if uses[name] > 1 else name)
    return names if len(set(names)) > len(set(header)) else None


def _counts_columns(row: list[str]) -> bool:
    """Return whether `row` is 0, 1, 2, ..., the header that pandas writes for unnamed columns."""
    names = row if row[0] else row[1:]
    return len(names) > 2 and names == [str(number) for number in range(len(names))]


def _is_units(row: list[str], kinds: dict[int, Kind]) -> bool:
    """Return whether `row` consists of known units, such as "%" or "ms", and holds no data."""
    units = all(_UNIT.fullmatch(cell.strip()) for cell in row[:_SAMPLED_COLUMNS])
    return units and bool(kinds) and not _fit(row, kinds)[0]


def _may_be_units(row: list[str], kinds: dict[int, Kind]) -> bool:
    """Return whether `row`, which is directly below the header, is a row of units.

    In that place, a row of short words without a number counts even if the units are unknown.
    """
    fitting, others = _fit(row, kinds)
    short = all(len(cell.strip()) <= _LONGEST_UNIT for cell in row[:_SAMPLED_COLUMNS])
    return _is_units(row, kinds) or (short and not fitting and others > 0 and len(kinds) > 1)


def _bottom(text: str, begin: int, separator: str, kinds: dict[int, Kind]) -> int:
    """Return the offset in `text` at which the last row ends, before any totals and remarks."""
    stop, footers = len(text), 0
    while stop > begin and footers < _MOST_FOOTER_LINES:
        line = text[text.rfind("\n", 0, stop) + 1 : stop]
        if _is_filled(line):
            if line.count('"') % 2 or not _is_footer(split(line, separator), kinds):
                break
            footers += 1
        stop -= len(line) + 1
    return max(begin, stop)


def _is_footer(row: list[str], kinds: dict[int, Kind]) -> bool:
    """Return whether `row` is a remark, a total or a statistic rather than a row of data."""
    filled = [(column, cell.strip()) for column, cell in enumerate(row) if cell.strip()]
    words = [(column, cell) for column, cell in filled if kind_of(cell) is Kind.WORD]
    if len(words) != 1:
        return False
    column, word = words[0]
    if len(filled) == 1 and len(kinds) > 1:
        return " " in word and not word[0].isdigit()
    stamped = any(kind_of(cell) is Kind.STAMP for _, cell in filled)
    statistic = column in kinds and _STATISTIC.fullmatch(word)
    return not stamped and bool(_TOTAL.fullmatch(word) or statistic)
