"""Reading a user's file as bytes or text, in any encoding and compression.

A size limit applies both before and after decompression, so that a small file cannot fill the
memory. The environment variable QOSDX_MAX_FILE_MB changes that limit.
"""

import math
import os
from functools import partial
from io import BytesIO
from itertools import islice
from pathlib import Path
from typing import BinaryIO

from charset_normalizer import CharsetMatch, from_bytes
from xopen import xopen

from qosdx.core.errors import InputError

MB = 2**20
_LIMIT_VARIABLE = "QOSDX_MAX_FILE_MB"
_DEFAULT_LIMIT_MB = 1024
_EMPTY_CELL_BYTES = 100  # An empty cell takes about this much memory while a table is read.
# The encodings are in order of preference. The ranking of charset_normalizer is not used, because
# it mistakes one UTF-8 file in fifty for Windows-1252.
_ENCODINGS = ["utf_8", "utf_32", "utf_16", "cp1252", "latin_1", "utf_16_le", "utf_16_be"]
# These first bytes identify formats that cannot be read. Each comes with advice for the user.
_NOT_READ = {
    b"PK\x03\x04": "a zip archive. Unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel 97 workbook. Save it as .xlsx or CSV",
    b"\x96\xd5\x75\x21": "a binary sysstat file. Convert it with: sadf -d FILE -- -u",
    b"<!DOCTYPE html": "a web page, perhaps one that asks to sign in. Download the data again",
    b"%PDF-": "a PDF document. Export the data as text",
    b"AAA,progname": "an nmon recording, which mixes many tables. Export one of them as CSV",
}


def read_text(path: Path, *, max_bytes: int | None = None) -> str:
    r"""Return the text of a file, decompressed and decoded, with "\n" as every line ending.

    Args:
        path: The file to read.
        max_bytes: The size limit, 1024 MB by default. QOSDX_MAX_FILE_MB overrides it, if set.

    Raises:
        InputError: If the file is missing, unreadable, damaged, too large, or not text.
    """
    return decode(read_bytes(path, max_bytes=max_bytes), path)


def read_bytes(path: Path, *, max_bytes: int | None = None) -> bytes:
    """Return the content of a file, decompressed if necessary.

    Args:
        path: The file to read.
        max_bytes: The size limit, 1024 MB by default. QOSDX_MAX_FILE_MB overrides it, if set.

    Raises:
        InputError: If the file is missing, unreadable, damaged or too large.
    """  # noqa: DOC501 - `too_large` returns an InputError.
    limit = size_limit_bytes(max_bytes)
    if Path(path).is_dir():
        raise InputError(f"{path} is a folder. Give the name of a file.")
    try:
        size = Path(path).stat().st_size
        with Path(path).open("rb") as file:
            stored = _up_to(limit, file, size)
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the name and the folder.") from None
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(stored) > limit:
        raise too_large(str(path), limit)
    try:
        # xopen is not given the file's name, so it detects the compression from the content. The
        # name can mislead, because browsers unpack downloads without renaming them.
        data = _up_to(limit, xopen(BytesIO(stored), "rb", threads=0), len(stored))
    except Exception as error:  # Each decompressor raises its own kind of exception.
        raise InputError(
            f"{path} is compressed, but damaged or cut short ({error}). Copy or export it again."
        ) from None
    if len(data) > limit:
        raise too_large(f"{path} when decompressed", limit)
    return data


def _up_to(limit: int, stream: BinaryIO, expected: int) -> bytes:
    """Return the bytes of `stream`, but stop reading once more than `limit` have been read.

    The stream is read in pieces, because a single `read` of `limit` bytes would reserve that much
    memory.
    """
    piece = min(limit + 1, max(MB, expected))
    pieces = iter(partial(stream.read, piece), b"")
    return b"".join(islice(pieces, limit // piece + 1))


def decode(
    data: bytes,
    path: Path,
    encoding: str | None = None,
    notes: list[str] | None = None,
    remedy: str = "save the file as UTF-8",
) -> str:
    r"""Return the bytes of a file as text, with "\n" as every line ending.

    Args:
        data: The content of the file, already decompressed.
        path: The file's name, for messages.
        encoding: The encoding, or None to detect it.
        notes: A list that receives a note if the encoding has to be assumed.
        remedy: What that note tells the user to do if names look wrong.

    Raises:
        InputError: If the data is not text, or is not in the given encoding.
    """
    for start, what in _NOT_READ.items():
        if data[: len(start)].lower() == start.lower():
            raise InputError(f"{path} is {what}.")
    try:
        text, is_assumed = (data.decode(encoding), False) if encoding else _likeliest_text(data)
    except (UnicodeError, LookupError) as error:
        raise InputError(f"{path} is not in this encoding: {error}. Correct --encoding.") from None
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(
            f"{path} is a binary file, or damaged text: line {line} has a NUL character. "
            "Save it again as UTF-8, without such characters."
        )
    if is_assumed and notes is not None:
        notes.append(
            f"The text is not UTF-8, so it is read as Windows-1252. If names look wrong, {remedy}."
        )
    if "\r" in text:
        # "\r\r\n" is what a CSV writer leaves in a Windows text-mode file.
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    # Files joined with `cat` keep their byte order marks, and DOS `copy` appends a Ctrl-Z.
    return text.replace("\ufeff", "").removesuffix("\x1a")


def _likeliest_text(data: bytes) -> tuple[str, bool]:
    """Return `data` decoded in its likeliest encoding, and whether that encoding is only assumed.

    An encoding other than UTF can only be assumed, because any bytes pass as Windows-1252.
    """

    def doubt(match: CharsetMatch) -> tuple[bool, bool, int]:
        """Return a sort key that is lower the likelier an encoding is."""
        rank = min(map(_ENCODINGS.index, match.could_be_from_charset))
        return "\n" not in str(match), "\0" in str(match), rank

    found = from_bytes(
        data, threshold=math.inf, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    )
    best = min(found, key=doubt)
    return str(best), not any(name.startswith("utf") for name in best.could_be_from_charset)


def size_limit_bytes(default: int | None = None) -> int:
    """Return the size limit for one input: QOSDX_MAX_FILE_MB, else `default`, else 1024 MB.

    Raises:
        InputError: If the variable is set to anything but a positive number.
    """
    setting = os.environ.get(_LIMIT_VARIABLE, "").strip()
    if not setting:
        return _DEFAULT_LIMIT_MB * MB if default is None else default
    try:
        megabytes = float(setting)
    except ValueError:
        megabytes = math.nan
    if not 0 < megabytes < math.inf:
        raise InputError(
            f"{_LIMIT_VARIABLE} is {setting!r}. Set it to a number of megabytes, such as 4096."
        )
    return round(megabytes * MB)


def too_large(what: str, limit_bytes: int, remedy: str = "Use a smaller file") -> InputError:
    """Return the error for an input that exceeds the size limit.

    Args:
        what: The subject of the message, such as the file's name.
        limit_bytes: The limit that was exceeded.
        remedy: What the user can do besides raising the limit.
    """
    return InputError(
        f"{what} is larger than the limit of {limit_bytes / MB:.4g} MB. "
        f"{remedy}, or raise the limit with the environment variable {_LIMIT_VARIABLE}."
    )


def check_empty_cells(what: str, count: int, remedy: str) -> None:
    """Refuse a table with so many empty cells that a small file would fill the memory.

    Args:
        what: The subject of the message, such as the file's name.
        count: The number of empty cells that the table would have.
        remedy: What the user can do besides raising the limit.

    Raises:
        InputError: If the empty cells would take more memory than the size limit.
    """
    most = size_limit_bytes() // _EMPTY_CELL_BYTES
    if count > most:
        raise InputError(
            f"{what} makes a table with {count:,} empty cells, and the limit is {most:,}. "
            f"{remedy}, or raise the limit with the environment variable {_LIMIT_VARIABLE}."
        )


def damaged(path: Path, what: str, error: Exception) -> InputError:
    """Return the error for a file that begins as `what`, such as "a workbook", but is corrupt."""
    return InputError(f"{path} is {what}, but damaged or cut short ({error}). Export it again.")
