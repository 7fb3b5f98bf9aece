"""sysstat's `sadf -d`: sections with a header each, among restarts and comments."""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from qosdx.core.errors import InputError
from qosdx.core.wording import counted
from qosdx.formats.block import Block
from qosdx.formats.delimited import read_delimited
from qosdx.formats.layouts import keeps_text, read_layout
from qosdx.formats.sheet import Sheet

_HEADER = re.compile(r"\W*hostname\W+interval\W+timestamp\b", re.IGNORECASE)
_EVENT = re.compile(r'[;,\t]\s*"?(?:LINUX-RESTART|COM\s)')
_BUSY = "CPU busy [%]"
_SNIFFED_LINES = 10


def is_sadf(lines: list[str]) -> bool:
    """Whether `lines` start as `sadf -d` does."""
    return any(_HEADER.match(line) for line in lines[:_SNIFFED_LINES])


def read_sadf(
    lines: list[str], path: Path, date_order: str | None, notes: list[str]
) -> list[Block]:
    """Each host's metrics, among them the share of time that its processors were not idle."""
    # Each section keeps the file's length, with other lines blank, so line numbers stay true.
    sections: dict[str, list[str]] = defaultdict(lambda: [""] * len(lines))
    header, events = None, 0
    for at, line in enumerate(lines):
        if _EVENT.search(line):
            events += 1
        elif _HEADER.match(line):
            header = line
            if header not in sections:
                sections[header][at] = line
        elif header:
            sections[header][at] = line
    if events:
        notes.append(f"Skipped {counted(events, 'line')} of restarts and comments.")
    filled = [section for section in sections.values() if sum(map(bool, section)) > 1]
    if not filled:
        raise InputError(f"{path} has no rows below its header. Export it again.")
    sheets = [read_delimited(section, path, _keeps_text) for section in filled]
    return [b for sheet in sheets for b in read_layout(_per_host(sheet, notes), date_order, notes)]


def _keeps_text(name: str) -> bool:
    return keeps_text(name) or name.upper() == "CPU"


def _per_host(sheet: Sheet, notes: list[str]) -> Sheet:
    """Keep the rows for all processors together, and put the busy share in place of `interval`."""
    position = {name.lower(): column for column, name in enumerate(sheet.names)}
    if "interval" not in position:
        raise InputError(
            f"{sheet.path}, line {sheet.lines[0]}: the row does not match its header. "
            "Give the output of sadf -d unchanged."
        )
    names, dropped = list(sheet.names), [position["interval"]]
    if "cpu" in position:
        together = np.isin(sheet.texts[position["cpu"]], ["-1", "all"])
        if together.any():
            dropped.append(position["cpu"])
            if not together.all():
                notes.append("Left out the rows of single processors, and kept those for all.")
            sheet = sheet.take(together)
    numbers = sheet.numbers.copy()
    numbers[:, dropped] = np.nan
    for column in dropped:
        names[column] = ""
    if "%idle" in position:
        names[dropped[0]] = _BUSY
        notes.append(f"{_BUSY!r} is 100 minus '%idle'.")
        # sadf prints at most two decimals; rounding removes the noise of the subtraction.
        numbers[:, dropped[0]] = np.round(100 - numbers[:, position["%idle"]], 2)
    texts = {column: cells for column, cells in sheet.texts.items() if column not in dropped}
    return replace(sheet, names=names, numbers=numbers, texts=texts)
