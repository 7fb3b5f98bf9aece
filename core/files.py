"""Writing results: atomically, and never over a user's files unasked."""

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

_WRITTEN = ".qosdx-files"
_LOCK = ".qosdx-lock"
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


Inputs = Iterable[str | Path | None]  # the files and folders that a command reads


def check_not_read(targets: Iterable[Path], reads: Inputs) -> None:
    """Refuse to replace a file that is read, under whatever name, or one in a folder that is."""
    inputs = [Path(path) for path in reads if path is not None and Path(path).exists()]
    for target in targets:
        places = [target, *target.resolve().parents] if target.is_file() else []
        if any(place.samefile(path) for place in places for path in inputs):
            raise InputError(
                f"{target} is an input of this command, and its results would replace it. "
                "Choose another --out."
            )


def check_output_file(path: Path, *, force: bool = False, reads: Inputs = ()) -> None:
    """Refuse a file that exists or cannot be written. Call it before the long work starts."""
    check_not_read([path], reads)
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give --out the name of a file.")
    if path.exists() and not force:
        raise InputError(f"{path} exists. Choose another --out, or replace it with --force.")
    check_writable(path.parent)


def check_writable(folder: Path) -> None:
    """Create `folder` if need be, and prove that a file can be made in it."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        reason = "it is not a folder" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"Cannot write in {folder}: {reason}. Choose another --out.") from None


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """A temporary path with `path`'s suffix, which becomes `path` if the block succeeds."""
    with staging_folder(path.parent) as staging:
        temporary = staging / path.name
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(path)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="\n")


def holds_files(folder: Path) -> bool:
    """Whether `folder` holds anything but the leftovers of a killed command."""
    leftovers = (STAGING, _LOCK)
    return folder.is_dir() and any(not p.name.startswith(leftovers) for p in folder.iterdir())


@contextmanager
def locked(folder: Path, work: str = "sweep") -> Iterator[None]:
    """Keep other such `work` out of `folder`, or warn if its file system has no locks."""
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
    """Refuse a folder in which the files `writes`, or the earlier result, include an input."""
    check_not_read((folder / name for name in (*writes, *_earlier_result(folder))), reads)


@contextmanager
def output_folder(
    folder: Path, *, force: bool = False, reads: Inputs = (), writes: Iterable[str] = ()
) -> Iterator[Path]:
    """A staging folder whose files move into `folder` if the block succeeds.

    Enter it before the long work starts: it refuses a folder that is unwritable or holds files.
    With `force`, the files of the earlier result are replaced and any others are left alone.
    Nothing in `reads` is ever replaced. Naming likely clashes in `writes` refuses them at once.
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
            with suppress(OSError):  # succeeds only when nothing was published
                folder.rmdir()


def _earlier_result(folder: Path) -> list[str]:
    listing = folder / _WRITTEN
    return listing.read_text(encoding="utf-8").splitlines() if listing.is_file() else []


def _publish(staging: Path, folder: Path, reads: Inputs) -> None:
    names = sorted(p.relative_to(staging).as_posix() for p in staging.rglob("*") if p.is_file())
    check_folder_spares(folder, reads, names)
    earlier = _earlier_result(folder)
    (staging / _WRITTEN).write_text("\n".join(names), encoding="utf-8")
    for name in [*names, _WRITTEN]:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (staging / name).replace(folder / name)
    for stale in (folder / name for name in set(earlier) - set(names)):
        if stale.is_file() and stale.resolve().is_relative_to(folder.resolve()):
            stale.unlink()


def escape_cell(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{text}" if _FORMULA.match(text) else text


def unescape_cell(text: str) -> str:
    """Undo `escape_cell`."""
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """Write a table atomically, without its index, so that its text stays text."""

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
