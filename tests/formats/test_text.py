import bz2
import gzip
import lzma
import subprocess
import sys

import pytest

from qosdx.core.errors import InputError
from qosdx.formats.text import read_text

TEXT = "name,Größe\nweb,1\n"


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_usual_encodings_give_the_same_text(write, encoding):
    assert read_text(write(TEXT.encode(encoding))) == TEXT


@pytest.mark.parametrize(
    "word", ["é", "°C", "\xa0", "\u2212", "服务器", "“x”", "o\u0308", "\u200b"]
)
def test_utf_8_is_never_taken_for_another_encoding(write, word):
    for text in f"a{word}\n", f"x = 1 # {word}", f"1,2\n{word}" + "3.5,4\n" * 500:
        assert read_text(write(text.encode())) == text


def test_another_encoding_can_be_stated(series):
    read = series("time,сервер\n0,1\n1,2\n".encode("cp1251"), encoding="cp1251")
    assert list(read.values) == ["сервер"]


@pytest.mark.parametrize("ending", ["\r\n", "\r", "\r\r\n"])
def test_line_ends_become_newlines(write, ending):
    assert read_text(write(TEXT.replace("\n", ending))) == TEXT


@pytest.mark.parametrize("packer", [gzip, bz2, lzma])
def test_compression_is_found_by_content(write, packer):
    assert read_text(write(packer.compress(TEXT.encode("utf-16")), "plain.csv")) == TEXT


def test_a_download_that_the_browser_unpacked_is_read(write):
    assert read_text(write(TEXT, "trace.csv.gz")) == TEXT


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (gzip.compress(TEXT.encode())[:-12], "damaged or cut short"),
        (b"\x1f\x8b" + b"junk" * 9, "damaged or cut short"),
        (b"PK\x03\x04rest", "save the sheet as CSV"),
        (b"\x96\xd5\x75\x21rest", "sadf -d"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "binary file"),
        (TEXT.encode("utf-16")[:-1], "Save it again as UTF-8"),
    ],
    ids=["cut", "not gzip", "workbook", "sysstat", "image", "odd UTF-16"],
)
def test_what_is_not_text_is_refused_with_a_remedy(write, content, message):
    with pytest.raises(InputError, match=rf"input\.csv.*{message}"):
        read_text(write(content))


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.csv does not exist"):
        read_text(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="is a folder"):
        read_text(tmp_path)


def test_the_size_limit_is_exact(write):
    assert read_text(write("x" * 100), max_bytes=100) == "x" * 100
    with pytest.raises(InputError, match="QOSDX_MAX_FILE_MB"):
        read_text(write("x" * 101), max_bytes=100)


def test_the_limit_holds_after_decompression_until_the_variable_lifts_it(write, monkeypatch):
    path = write(gzip.compress(b"0" * 2**21))
    monkeypatch.setenv("QOSDX_MAX_FILE_MB", "1")
    with pytest.raises(InputError, match=r"decompressed is larger .* 1 MB.*QOSDX_MAX_FILE_MB"):
        read_text(path)
    monkeypatch.setenv("QOSDX_MAX_FILE_MB", "2")
    assert len(read_text(path, max_bytes=100)) == 2**21


@pytest.mark.parametrize("setting", ["lots", "0", "-1", "inf"])
def test_a_senseless_limit_is_refused(write, monkeypatch, setting):
    monkeypatch.setenv("QOSDX_MAX_FILE_MB", setting)
    with pytest.raises(InputError, match="number of megabytes"):
        read_text(write(TEXT))


def test_reading_text_imports_no_numeric_library():
    program = "import sys, qosdx.formats.text; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
