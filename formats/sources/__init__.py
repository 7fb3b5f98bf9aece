"""A reader for each source of telemetry, and the choice among them by a file's content.

Every reader returns *blocks*: sets of series that share their times, each labelled with its server
and its metric. A file that comes from no known source is read as a plain table.
"""

from collections import defaultdict
from pathlib import Path

from qosdx.core.errors import InputError
from qosdx.core.wording import listed
from qosdx.formats.block import Block
from qosdx.formats.layouts import read_layout
from qosdx.formats.names import hints
from qosdx.formats.names.keys import names_servers
from qosdx.formats.sheets import frames, workbook
from qosdx.formats.sheets.delimited import read_delimited
from qosdx.formats.sources import influx, responses, sadf
from qosdx.formats.stated import Question, Stated
from qosdx.formats.text import decode, read_bytes


def read_files(files: list[Path], stated: Stated, notes: list[str]) -> list[Block]:
    """Return the blocks of all the files.

    Args:
        files: The files to read. Folders must have been replaced by their files.
        stated: What the user has stated about the input.
        notes: The list that receives the readers' notes. Each is added once, with the names of its
            files unless it applies to all.

    Raises:
        InputError: If a file cannot be read.
        Question: If a file can be read in several ways.
    """
    blocks = []
    files_by_note = defaultdict(list)
    for file in files:
        own: list[str] = []
        blocks += _read_file(file, stated, own)
        for note in dict.fromkeys(own):
            files_by_note[note].append(file.name)
    for note, names in files_by_note.items():
        if len(names) != len(files):
            note = f"{listed(names, most=2)}: {note}"
        notes.append(note)
    return blocks


def _read_file(path: Path, stated: Stated, notes: list[str]) -> list[Block]:
    """Return the blocks of one file, read by the reader that its content calls for."""

    def is_text(name: str) -> bool:
        """Return whether a column may name servers, so that even a name like 007 stays text."""
        is_stated = name.casefold() == (stated.server or "\0").casefold()
        return is_stated or (names_servers(name) and name != stated.value)

    def read(text: str, path: Path) -> list[Block]:
        if responses.is_json_lines(text):
            return read_layout(frames.read_json_lines(text, path, is_text), stated, notes)
        if responses.is_json(text):
            return responses.read(text, path, stated, notes)
        for source in sadf, influx:
            if source.HEADER.search(text, 0, 2000):
                return source.read(text, path, stated, notes)
        try:
            return read_layout(read_delimited(text, path, is_text, any_unit=True), stated, notes)
        except InputError as error:
            if isinstance(error, Question) or not sadf.REPORT.match(text):
                raise
            raise InputError(
                f"{path} is a sysstat report, which is laid out for people to read. Export the "
                "recording as a table instead, as in: sadf -d /var/log/sysstat/sa04 -- -u"
            ) from None

    data = read_bytes(path)
    if frames.is_parquet(data):
        return read_layout(frames.read_parquet(data, path, is_text), stated, notes)
    if workbook.is_workbook(data):
        sheets, blocks = workbook.read_workbook(data, path, notes), []
        for name, text in sheets.items():  # Several sheets are named like files in a folder.
            found = read(text, path / name if len(sheets) > 1 else path)
            blocks += hints.added(found, hints.in_captions([name] if len(sheets) == 1 else []))
        return blocks
    text = decode(data, path, stated.encoding, notes, "name the right one with --encoding")
    del data  # The bytes can take much memory, so they are freed before the text is parsed.
    return read(text, path)
