"""Writes results atomically, and never over a user's files unless the user asks for that.

Every file is first written in a hidden *staging folder* (see `staging.py`) and then renamed, so a
command that fails or is killed leaves no half-written file. An output folder keeps a list of the
files that qosdx wrote there, so that `--force` replaces that earlier result and nothing else.
"""

from __future__ import annotations

import os
import re
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from qosdx.core.errors import InputError
from qosdx.core.locks import try_lock
from qosdx.core.staging import STAGING, staging_folder

if TYPE_CHECKING:
    import pandas as pd

_WRITTEN = ".qosdx-files"  # This file lists the files of the result in an output folder.
_LOCK = ".qosdx-lock"
# A spreadsheet runs a cell that starts with one of these characters as a formula. Apostrophes
# before them match too, so that `unescape_cell` restores such a cell exactly.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


Inputs = Iterable[str | Path | None]  # These are the files and folders that a command reads.


def check_not_read(targets: Iterable[Path], reads: Inputs) -> None:
    """Refuse to overwrite a file that the command reads, even through a link or another name.

    Args:
        targets: The files that are to be written.
        reads: The command's input files and folders. None and missing paths are ignored.

    Raises:
        InputError: If a target exists, and is an input or lies in an input folder.
    """
    inputs = [Path(path) for path in reads if path is not None and Path(path).exists()]
    for target in targets:
        places = [target, *target.resolve().parents] if target.is_file() else []
        if any(place.samefile(path) for place in places for path in inputs):
            raise InputError(
                f"{target} is an input of this command, and its results would replace it. "
                "Choose another --out."
            )


def check_output_file(path: Path, *, force: bool = False, reads: Inputs = ()) -> None:
    """Check that an output file may be written. Call this before the long work starts.

    Args:
        path: The file that is to be written. Its folder is created if need be.
        force: Whether an existing file may be replaced.
        reads: The command's input files and folders, which are never replaced.

    Raises:
        InputError: If the path is an input or a folder, exists without `force`, or lies in a folder
            that cannot be written.
    """
    check_not_read([path], reads)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give --out the name of a file.")
    if path.exists() and not force:
        raise InputError(f"{path} exists. Choose another --out, or replace it with --force.")
    check_writable(path.parent)


def check_writable(folder: Path) -> None:
    """Create a folder if need be, and prove that a file can be made in it.

    Raises:
        InputError: If the folder cannot be created or written.
    """
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        reason = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"Cannot write in {folder}: {reason}. Choose another --out.") from None


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Let a block write a temporary file, which replaces `path` only if the block succeeds.

    Yields:
        The path to write to. It has the same file name as `path`, and so the same suffix.
    """
    with staging_folder(path.parent) as staging:
        temporary = staging / path.name
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(path)


def write_text(path: Path, text: str) -> None:
    """Write text to a file atomically, in UTF-8 and with Unix line ends."""
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


def holds_files(folder: Path) -> bool:
    """Return whether a folder holds anything besides qosdx's staging folders and lock files."""
    leftovers = (STAGING, _LOCK)
    return folder.is_dir() and any(not p.name.startswith(leftovers) for p in folder.iterdir())


@contextmanager
def locked(folder: Path, work: str = "sweep") -> Iterator[None]:
    """Lock a folder during the block, so that no second sweep or benchmark runs in it.

    If the file system has no locks, the block runs all the same, with a warning.

    Args:
        folder: The output folder, which is created if need be.
        work: What messages call the work, such as "sweep".

    Raises:
        InputError: If the folder cannot be written, or another process holds its lock.
    """
    check_writable(folder)
    with try_lock(folder / _LOCK) as obstacle:
        if isinstance(obstacle, TimeoutError):
            raise InputError(
                f"Another {work} is running in {folder}. "
                "Wait until it ends, or choose another --out."
            )
        if obstacle:
            warnings.warn(
                f"{folder} cannot be locked ({obstacle.strerror}). This {work} goes on without a "
                f"lock, so start no other {work} in that folder until it ends.",
                stacklevel=1,
            )
        yield


def check_folder_spares(folder: Path, reads: Inputs, writes: Iterable[str]) -> None:
    """Check that writing a result into a folder would neither replace nor remove an input.

    Args:
        folder: The output folder.
        reads: The command's input files and folders.
        writes: The names of the files that are to be written, relative to the folder.

    Raises:
        InputError: If one of those files, or a file of the folder's earlier result, is an input.
    """
    names = (*writes, *_earlier_result(folder))
    check_not_read((folder / name for name in names), reads)


@contextmanager
def output_folder(
    folder: Path, *, force: bool = False, reads: Inputs = (), writes: Iterable[str] = ()
) -> Iterator[Path]:
    """Let a block write files, which move into `folder` only if the block succeeds.

    Enter the block before the long work starts, so that a wrong folder is refused at once.

    Args:
        folder: The output folder. If it is created here and the block fails, it is removed again.
        force: Whether the folder may hold files already. The files of its earlier result are then
            replaced or removed. Other files stay, unless a new file has the same name.
        reads: The command's input files and folders, which are never replaced.
        writes: Names of files that the block is likely to write. A clash of these with an input is
            refused at once, and any other clash only after the block.

    Yields:
        The staging folder in which the block writes its files.

    Raises:
        InputError: If the folder cannot be written, holds files without `force`, or an input would
            be replaced.
    """
    reads = list(reads)
    check_folder_spares(folder, reads, writes)
    if holds_files(folder) and not force:
        raise InputError(
            f"{folder} already holds files. Choose another --out, or replace them with --force."
        )
    existed = folder.exists()
    check_writable(folder)
    try:
        with staging_folder(folder) as staging:
            yield staging
            _publish(staging, folder, reads)
    finally:
        if not existed:
            with suppress(OSError):  # `rmdir` fails if results were moved into the folder.
                folder.rmdir()


def _earlier_result(folder: Path) -> list[str]:
    """Return the names of the files that qosdx last wrote into a folder."""
    listing = folder / _WRITTEN
    return listing.read_text(encoding="utf-8").splitlines() if listing.is_file() else []


def _publish(staging: Path, folder: Path, reads: Inputs) -> None:
    """Move the staged files into `folder`, list them, and remove the rest of the earlier result."""
    staged = [path for path in staging.rglob("*") if path.is_file()]
    names = sorted(path.relative_to(staging).as_posix() for path in staged)
    check_folder_spares(folder, reads, names)
    earlier = _earlier_result(folder)
    (staging / _WRITTEN).write_text("\n".join(names), encoding="utf-8")
    for name in [*names, _WRITTEN]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(folder / name)
    for name in set(earlier) - set(names):
        stale = folder / name
        # Anyone can edit the list, so a name that leads out of the folder is never removed.
        if stale.is_file() and stale.resolve().is_relative_to(folder.resolve()):
            stale.unlink()


def escape_cell(text: str) -> str:
    """Return a cell's text, with an apostrophe in front if a spreadsheet would run the text."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_cell(text: str) -> str:
    """Return a cell's text without the apostrophe that `escape_cell` put in front of it."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write a table as a CSV file, atomically and without its index.

    Cells and headers that a spreadsheet would run as formulas are escaped. A path that ends in
    `.gz` is compressed.
    """

    def safe(cell: object) -> object:
        return escape_cell(cell) if isinstance(cell, str) else cell

    text = table.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"]).columns
    table = table.copy()
    for column in text:
        table[column] = table[column].map(safe)
    # Without a time and a name in gzip's header, the same table is always the same bytes.
    gzipped = {"method": "gzip", "mtime": 0, "filename": ""} if path.suffix == ".gz" else None
    with atomic_path(path) as temporary, temporary.open("wb") as file:
        table.rename(columns=safe).to_csv(
            file, index=False, lineterminator="\n", compression=gzipped
        )
