"""A user's file as bytes or text, whatever its encoding and compression, within a size limit."""

import bz2
import codecs
import gzip
import lzma
import math
import os
import zlib
from io import BufferedIOBase, BufferedReader
from pathlib import Path

from qosdx.core.errors import InputError

MB = 2**20
_LIMIT_VARIABLE = "QOSDX_MAX_FILE_MB"
_DEFAULT_LIMIT_MB = 1024
_CHUNK_BYTES = 4 * MB
_SNIFFED_BYTES = 4096

# UTF-32 comes first, since its little-endian mark begins with that of UTF-16.
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8-sig",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NOT_TEXT = {
    b"PK\x03\x04": "a zip archive or a workbook. Unpack it, or save the sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    b"\x28\xb5\x2f\xfd": "compressed with Zstandard. Unpack it, or compress it with gzip",
    b"\x96\xd5\x75\x21": "a binary sysstat file. Convert it with: sadf -d FILE -- -u",
    b"<!DOCTYPE html": "a web page, perhaps one that asks to sign in. Download the data again",
    b"%PDF-": "a PDF document. Export the data as text",
}


def read_text(path: Path, *, max_bytes: int | None = None) -> str:
    """The text in `path`, decompressed and decoded, with every line ending in "\\n" alone."""
    return decode(read_bytes(path, max_bytes=max_bytes), path)


def read_bytes(path: Path, *, max_bytes: int | None = None) -> bytes:
    """The content of `path`, decompressed. QOSDX_MAX_FILE_MB, if set, overrides `max_bytes`."""
    limit = size_limit_bytes(max_bytes)
    chunks: list[bytes] = []
    size = 0
    try:
        with Path(path).open("rb") as file, _decompressed(file) as stream:
            while chunk := stream.read(_CHUNK_BYTES):
                size += len(chunk)
                if size > limit:
                    when = "" if stream is file else " when decompressed"
                    raise too_large(f"{path}{when}", limit)
                chunks.append(chunk)
    except FileNotFoundError:
        raise InputError(f"{path} does not exist. Check the name and the folder.") from None
    except IsADirectoryError:
        raise InputError(f"{path} is a folder. Give the name of a file.") from None
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        if reason := getattr(error, "strerror", None):
            raise InputError(f"Cannot read {path}: {reason}.") from None
        raise InputError(
            f"{path} is compressed, but damaged or cut short ({error}). Copy or export it again."
        ) from None
    return b"".join(chunks)


def _decompressed(file: BufferedReader) -> BufferedIOBase:
    """Goes by content, since browsers unpack downloads without renaming them."""
    magic = file.peek(10)
    if magic.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=file)
    if magic.startswith(b"BZh") and magic[4:10] == b"1AY&SY":
        return bz2.BZ2File(file)
    if magic.startswith(b"\xfd7zXZ\x00"):
        return lzma.LZMAFile(file)
    return file


def size_limit_bytes(default: int | None = None) -> int:
    """The most that one input may hold: QOSDX_MAX_FILE_MB, else `default`, else 1024 MB."""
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
    """The error for an input over the size limit."""
    return InputError(
        f"{what} is larger than the limit of {limit_bytes / MB:.4g} MB. "
        f"{remedy}, or raise the limit with the environment variable {_LIMIT_VARIABLE}."
    )


def decode(data: bytes, path: Path) -> str:
    """`data` as text. `path` is for messages."""
    for magic, what in _NOT_TEXT.items():
        if data[: len(magic)].lower() == magic.lower():
            raise InputError(f"{path} is {what}.")
    encoding = _evident_encoding(data)
    try:
        text = data.decode(encoding or "utf-8")
    except UnicodeDecodeError as error:
        if encoding:
            raise InputError(
                f"{path} starts as {error.encoding.upper()} text, but byte {error.start:,} is "
                "not. Save it again as UTF-8."
            ) from None
        text = _decode_legacy(data)
    if "\0" in text:
        raise InputError(f"{path} is a binary file, not text. Export the data as text.")
    if "\r" in text:
        # "\r\r\n" is what a CSV writer leaves in a Windows text-mode file.
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    # Files joined with `cat` keep their marks, and DOS `copy` appends a Ctrl-Z.
    return text.replace("\ufeff", "").removesuffix("\x1a")


def _evident_encoding(data: bytes) -> str | None:
    for mark, encoding in _MARKS.items():
        if data.startswith(mark):
            return encoding
    head = data[:_SNIFFED_BYTES]
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > len(head) / 4 and min(even, odd) <= len(head) / 50:
        return "utf-16-le" if odd > even else "utf-16-be"
    return None


def _decode_legacy(data: bytes) -> str:
    try:
        return data.decode("cp1252")
    except UnicodeDecodeError:  # Windows-1252 leaves five bytes undefined
        return data.decode("latin-1")
