"""Listing an input's files, and inferring servers, metrics and days from the files' names.

A file often says in its name what its content leaves out, as web_2024-01-31.csv or cpu.csv do. A
*block* is a set of series from one file. Its labels lack a server or a metric until the names of
the files supply them here. A file's *stem* is its name without its extensions.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from math import gcd
from pathlib import Path

from qosdx.core.errors import InputError
from qosdx.core.wording import listed
from qosdx.formats.block import FILE_NAME, HEADER_ROW, Block, Label, TimeBase
from qosdx.formats.names.vocabulary import resource_in
from qosdx.formats.stated import Stated

# Files with these names are skipped when a folder is read.
_NOT_DATA = re.compile(
    r"(?:readme|licen[cs]e|copying|notice|changelog)(?:\..*)?|thumbs\.db|desktop\.ini|_success"
    r"|~\$.*|.*(?:~|\.(?:md|rst|html|pdf|png|jpe?g|svg|py|sh|ipynb|toml|ya?ml|bak|crc))",
    re.IGNORECASE,
)
_EXTENSION = re.compile(
    r"(?:\.(?:csv|tsv|txt|dat|log|jsonl?|parquet|xlsx))?(?:\.(?:gz|bz2|xz|zst))?$", re.I
)
_DATE = r"((?:19|20)\d\d)-?(0[1-9]|1[0-2])-?(0[1-9]|[12]\d|3[01])"
_DATED = re.compile(rf"(.+?)[-_. ]{_DATE}")
# The extracts of Google's cluster trace are named after a job's ID and the day.
_GOOGLE_DAY = re.compile(r"(vm_\d{6,})_(\d{1,3})")


def list_files(paths: Sequence[Path], notes: list[str]) -> list[Path]:
    """Return `paths` with each folder replaced by the data files below it, and without duplicates.

    The files of a folder are in natural order, so that `_2` comes before `_10`.

    Raises:
        InputError: If a folder holds no data file.
    """
    files: dict[Path, Path] = {}
    for path in paths:
        found = _files_below(path, notes) if path.is_dir() else [path]
        for file in found:
            files.setdefault(file.resolve(), file)
    return list(files.values())


def _files_below(folder: Path, notes: list[str]) -> list[Path]:
    """Return the data files below `folder`, in natural order.

    Raises:
        InputError: If there is none.
    """

    def natural(path: Path) -> list[str | int]:
        parts = re.split(r"(\d+)", path.as_posix())
        return [int(part) if at % 2 else part for at, part in enumerate(parts)]

    def hidden(path: Path) -> bool:
        return any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)

    files = [path for path in folder.rglob("*") if path.is_file() and not hidden(path)]
    files.sort(key=natural)
    skipped = {p for p in files if _NOT_DATA.fullmatch(p.name) or p.stat().st_size == 0}
    if len(skipped) == len(files):
        raise InputError(f"{folder} holds no data files. Give a file, or a folder of them.")
    if skipped:
        names = listed(path.name for path in files if path in skipped)
        notes.append(f"Skipped the files that hold no data: {names}.")
    return [path for path in files if path not in skipped]


def name_by_files(blocks: list[Block], stated: Stated, notes: list[str]) -> list[Block]:
    """Return the blocks with a server for every column, and a metric if the file's name tells it.

    A column without a server gets the one that its file is named after. The names give metrics if
    each mentions a resource, and these differ, as in cpu.csv and memory.csv. Files without times
    are put in sequence by the days in their names.
    """
    paths = list(dict.fromkeys(block.path for block in blocks))
    stems = {path: _EXTENSION.sub("", path.name) or path.name for path in paths}
    blocks = _google_metrics(blocks, stems, notes)
    resources = {path: resource_in(stem) for path, stem in stems.items()}
    if None not in resources.values() and len(set(resources.values())) > 1:
        blocks = [_labelled(block, None, resources[block.path]) for block in blocks]
    if stated.server is None:
        blocks = _columns_as_metrics(blocks, notes)
    servers, parts = _servers_and_parts(stems)
    named = [_labelled(block, servers[block.path], None) for block in blocks]
    return _in_sequence(named, parts, notes)


def _labelled(block: Block, server: str | None, metric: str | None) -> Block:
    """Return the block with `server` and `metric` filled in wherever a label lacks them."""
    labels = [Label(own or server, what or metric, unit) for own, what, unit in block.labels]
    by_file = server and not any(label.server for label in block.labels)
    return replace(block, labels=labels, named_by=FILE_NAME if by_file else block.named_by)


def _google_metrics(blocks: list[Block], stems: dict[Path, str], notes: list[str]) -> list[Block]:
    """Return the blocks labelled as CPU and memory, if all files are from Google's trace."""
    unnamed = [Label("column 1", None), Label("column 2", None)]
    if not all(b.labels == unnamed and _GOOGLE_DAY.fullmatch(stems[b.path]) for b in blocks):
        return blocks
    notes.append("Took the two columns for CPU and memory, as in Google's cluster trace.")
    return [replace(b, labels=[Label(None, "cpu"), Label(None, "memory")]) for b in blocks]


def _columns_as_metrics(blocks: list[Block], notes: list[str]) -> list[Block]:
    """Return the blocks with their columns as metrics, if the files share columns and times.

    In that case each file is one server, so its columns cannot be servers.
    """
    labels = blocks[0].labels
    if len(blocks) < 2 or len({block.path for block in blocks}) < len(blocks):
        return blocks
    if blocks[0].named_by != HEADER_ROW or any(each.metric or not each.server for each in labels):
        return blocks
    if any(set(block.labels) != set(labels) for block in blocks):
        return blocks
    if any(len(block.times) == 0 for block in blocks):
        return blocks
    first = blocks[0]
    if first.clock is TimeBase.ROWS and any(_date_in(block.path) for block in blocks):
        return blocks
    low, high = first.times.min(), first.times.max()
    # Files that follow one another in time are parts of the same servers' series.
    within_first = ((block.times >= low) & (block.times <= high) for block in blocks[1:])
    if not any(is_within.mean() > 0.5 for is_within in within_first):
        return blocks
    notes.append("The files have the same columns and times, so each is read as one server.")
    return [replace(b, labels=[Label(None, name, u) for name, _, u in b.labels]) for b in blocks]


def _date_in(path: Path) -> int | None:
    """Return a day number for the date that ends the name of the file, or else of its folder.

    The result is None if neither name ends with a date.
    """
    for name in (_EXTENSION.sub("", path.name), path.parent.name):
        if match := re.search(rf"(?<!\d){_DATE}$", name):
            year, month, day = map(int, match.groups())
            return date(year, month, 1).toordinal() + day
    return None


def _servers_and_parts(stems: dict[Path, str]) -> tuple[dict[Path, str], dict[Path, int | None]]:
    """Return the server that each file is named after, and the day in each file's name, if any.

    The day orders the several files of one server. Files that would share both the server and the
    day are told apart by their folders or paths.
    """
    servers: dict[Path, str] = {}
    parts: dict[Path, int | None] = {}
    for path, stem in stems.items():
        google, dated = _GOOGLE_DAY.fullmatch(stem), _DATED.fullmatch(stem)
        if google:
            servers[path], parts[path] = google[1], int(google[2])
        else:
            servers[path] = dated[1] if dated else stem
            parts[path] = _date_in(path)
        if re.fullmatch(_DATE, stem):
            servers[path] = path.resolve().parent.name
    namesakes = defaultdict(list)
    for path in stems:
        namesakes[servers[path], parts[path]].append(path)
    for paths in namesakes.values():
        if len(paths) == 1:
            continue
        by_folder = len({path.parent.name for path in paths}) == len(paths)
        for path in paths:
            servers[path] = f"{path.parent.name}/{servers[path]}" if by_folder else path.as_posix()
    return servers, parts


def _in_sequence(
    blocks: list[Block], parts: dict[Path, int | None], notes: list[str]
) -> list[Block]:
    """Return the blocks with the row numbers of files without times shifted by the files' days.

    Each file gets as many rows as the longest has, so a missing day becomes a gap.
    """
    numbered = {
        block.path: part
        for block in blocks
        if block.clock is TimeBase.ROWS and (part := parts[block.path]) is not None
    }
    if len(set(numbered.values())) < 2:
        return blocks
    first = min(numbered.values())
    stride = gcd(*(part - first for part in numbered.values()))
    rows = max(len(block.times) for block in blocks)
    notes.append(f"Joined each server's files by the day in their names, at {rows:,} rows a file.")
    return [
        replace(b, times=b.times + (numbered.get(b.path, first) - first) // stride * rows)
        for b in blocks
    ]
