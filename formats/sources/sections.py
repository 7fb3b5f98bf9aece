"""Helpers for the readers of sysstat and InfluxDB.

Both sources put several tables in one file, each with its own header. Such a table is a *section*.
Both can also have rows for single processors, and give the CPU's idle share and not its load.
"""

import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from qosdx.core.errors import InputError
from qosdx.formats.block import Block, Label
from qosdx.formats.names.keys import names_servers
from qosdx.formats.sheets.delimited import read_delimited
from qosdx.formats.sheets.sheet import Sheet

_BUSY = "CPU busy [%]"
_ALL_PROCESSORS = ["-1", "all", "cpu-total"]


def sections(text: str, header: re.Pattern[str], path: Path) -> dict[str, str]:
    """Return the text of each section, by its header. Sections with equal headers are merged.

    In each text, the lines of other sections are left blank, so that line numbers stay true.

    Raises:
        InputError: If no header has a row below it.
    """
    lines = text.split("\n")
    found: dict[str, list[str]] = defaultdict(lambda: [""] * len(lines))
    title = None
    for at, line in enumerate(lines):
        if is_header := header.match(line):
            title = line
        if title and not (is_header and title in found):
            found[title][at] = line
    filled = {}
    for title, own in found.items():
        if sum(map(bool, own)) > 1:  # The section has a row besides its header.
            filled[title] = "\n".join(own)
    if not filled:
        raise InputError(f"{path} has no rows below its header. Export it again.")
    return filled


def read_section(text: str, path: Path, notes: list[str]) -> Sheet:
    """Return the text of one section as a sheet.

    If the section has rows for all processors together, those for single processors are left out.
    """
    sheet = read_delimited(text, path, lambda name: names_servers(name) or name.lower() == "cpu")
    for column in [column for column in sheet.texts if sheet.names[column].lower() == "cpu"]:
        cells = sheet.texts[column]
        if cells.isin(_ALL_PROCESSORS).any():
            kept = cells.isin([*_ALL_PROCESSORS, ""])
            if not kept.all():
                notes.append("Left out the rows of single processors, and kept those for all.")
            return sheet.take(kept).only([c for c in range(len(sheet.names)) if c != column])
    return sheet


def with_busy_share(blocks: list[Block], idle: re.Pattern[str], notes: list[str]) -> list[Block]:
    """Return `blocks`, preceded by blocks of the CPU's load: 100 minus its idle percentage.

    `idle` matches the name of the metric that holds the idle percentage.
    """
    busy = []
    for block in blocks:
        own = block.select(
            [c for c, each in enumerate(block.labels) if idle.match(each.metric or "")]
        )
        if own.labels:
            notes.append(f"{_BUSY!r} is 100 minus {own.labels[0].metric!r}.")
            labels = [Label(label.server, _BUSY) for label in own.labels]
            # Rounding removes the noise of the subtraction.
            busy.append(replace(own, labels=labels, values=np.round(100 - own.values, 10)))
    return busy + blocks
