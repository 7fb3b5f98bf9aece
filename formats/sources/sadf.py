"""Reading the output of `sadf -d`, which exports the recordings of the Linux tool sysstat.

The output has a *section* with its own header for each *activity*, such as the CPU or the disks.
Lines of restarts and comments may stand between the rows.
"""

import re
from pathlib import Path

from qosdx.core.errors import InputError
from qosdx.core.wording import counted
from qosdx.formats.block import Block
from qosdx.formats.layouts import read_layout
from qosdx.formats.sources.sections import read_section, sections, with_busy_share
from qosdx.formats.stated import Stated

HEADER = re.compile(r"^[^\w\n]*hostname\W+interval\W+timestamp\b", re.IGNORECASE | re.MULTILINE)
# This matches the first line of a report of sar, mpstat or iostat.
REPORT = re.compile(r"\s*Linux \S+ \(.*\).*\(\d+ CPU\)")
# Every section begins with the columns hostname, interval and timestamp.
_LEADING_COLUMNS = 3
_EVENT = re.compile(r'^.*[;,\t] *"?(?:LINUX-RESTART|COM\s).*', re.MULTILINE)


def read(text: str, path: Path, stated: Stated, notes: list[str]) -> list[Block]:
    """Return each host's metrics, including the share of time that its processors were not idle.

    Raises:
        InputError: If a row does not match its header, or if no section holds loads.
    """
    # With -h, "[...]" marks the columns that repeat for each processor or device.
    text, events = _EVENT.subn("", text.replace("[...]", ""))
    if events:
        notes.append(f"Skipped {counted(events, 'line')} of restarts and comments.")
    blocks: list[Block] = []
    taken: set[str] = set()
    for header, section in sections(text, HEADER, path).items():
        names = re.findall(r"[^;,\t]+", header.replace('"', ""))
        if "idvendor" in names:
            notes.append("Skipped the list of USB devices.")
            continue
        # A name with a star, such as CPU*, stands for any number of columns.
        if "*" in header:
            notes.append(
                "Skipped the interrupts of each processor, and what follows on their lines."
            )
            if "INTR" not in names[_LEADING_COLUMNS + 1 :]:
                continue
            section = _before_interrupts(section, names.index("INTR"))
        sheet = read_section(section, path, notes)
        if len(sheet.names) <= _LEADING_COLUMNS or sheet.names[1].lower() != "interval":
            raise InputError(
                f"{path}, line {sheet.lines[0]}: the row does not match its header. "
                "Give the output of sadf -d unchanged, and without -h if it has several devices."
            )
        sheet = sheet.only([0, *range(2, len(sheet.names))])  # This drops the interval.
        # Two activities can each have a column of the same name, such as tps, so the later one is
        # renamed. A percentage keeps its name, because it always means the same thing.
        first_name = sheet.names[2]
        own = [f"{name} of {first_name}" if name in taken else name for name in sheet.names[2:]]
        sheet.names[2:] = own
        taken |= {
            name for at, name in enumerate(own, 2) if at not in sheet.texts and "%" not in name
        }
        blocks += read_layout(sheet, stated, notes)
    if not blocks:
        raise InputError(f"{path} holds no loads. Export the CPU's with: sadf -d FILE -- -u")
    return with_busy_share(blocks, re.compile("%idle$", re.IGNORECASE), notes)


def _before_interrupts(section: str, columns: int) -> str:
    """Return `section` with each line cut where its interrupts begin, after `columns` cells.

    This is needed because `sadf -h` puts all activities on one line. A line on which the interrupts
    begin elsewhere is left whole, and so is later refused for its length.
    """
    cell = r"[^;\n]*"
    kept = rf"^({cell}(?:;{cell}){{{columns - 1}}});(?:INTR|sum);.*"
    return re.sub(kept, r"\1", section, flags=re.MULTILINE)
