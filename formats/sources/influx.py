"""Reading InfluxDB's annotated CSV, which has a table with a header for each set of tags."""

import re
from pathlib import Path

from qosdx.formats.block import Block
from qosdx.formats.layouts import read_layout
from qosdx.formats.sources.sections import read_section, sections, with_busy_share
from qosdx.formats.stated import Stated

HEADER = re.compile(r"^,result,table,", re.MULTILINE)
_ANNOTATION = re.compile(r"^#.*", re.MULTILINE)
# These columns only say which query and table a row comes from, so they are dropped.
_BOOKKEEPING = ("result", "table")


def read(text: str, path: Path, stated: Stated, notes: list[str]) -> list[Block]:
    """Return the series of all sections, and the CPU's load if Telegraf's `usage_idle` is there.

    Raises:
        InputError: If there are no rows, or a section cannot be read as a table of samples.
    """
    blocks = []
    for section in sections(_ANNOTATION.sub("", text), HEADER, path).values():
        sheet = read_section(section, path, notes)
        sheet = sheet.only([c for c, name in enumerate(sheet.names) if name not in _BOOKKEEPING])
        blocks += read_layout(sheet, stated, notes)
    return with_busy_share(blocks, re.compile(r"(?:.*[/ ])?usage_idle\b"), notes)
