"""A workbook gives what the same table gives as CSV."""

import csv
import io
import random
import re
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest
from openpyxl import Workbook

from qosdx.core.errors import InputError
from qosdx.formats.series import read_series
from qosdx.formats.table import read_table
from qosdx.formats.text import read_text

FIXTURES = Path(__file__).parents[1] / "fixtures"
SAMPLES = [
    path
    for path in sorted((FIXTURES / "telemetry").glob("*.csv"))
    if not re.match("sadf|nul", path.name)  # Those are no comma-separated text.
]


def typed(text):
    """The value and the number format that Excel gives to a cell of a CSV file."""
    if re.fullmatch(r"-?\d+(\.\d+)?%", text):
        return float(Decimal(text[:-1]) / 100), "0.0%"
    if re.fullmatch(r"-?\d+(\.\d+)?(e-?\d+)?", text):
        return float(text), "General"
    if re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return date.fromisoformat(text), "mm-dd-yy"
    if re.fullmatch(r"\d{4}-\d\d-\d\d \d\d:\d\d(:\d\d)?", text):
        return datetime.fromisoformat(text), "m/d/yy h:mm"
    if clock := re.fullmatch(r"(\d+):(\d\d):(\d\d)", text):
        hours, minutes, seconds = map(int, clock.groups())
        if hours < 24:
            return time(hours, minutes, seconds), "h:mm:ss"
        return timedelta(hours=hours, minutes=minutes, seconds=seconds), "[h]:mm:ss"
    return text or None, "General"


def as_workbook(text, path):
    book = Workbook()
    for row, cells in enumerate(csv.reader(io.StringIO(text)), 1):
        for column, content in enumerate(cells, 1):
            cell = book.active.cell(row, column)
            cell.value, cell.number_format = typed(content)
    book.save(path)
    return path


def outcome(path):
    """What is read, or the error without the file's name."""
    try:
        read = read_series([path])
    except InputError as error:
        return str(error).replace(str(path), "")
    values = read.values.round(9).fillna(-1).to_dict()
    return values, read.start, read.step_s, read.metric, read.unit, read.doubt


@pytest.mark.slow
@pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)
def test_each_csv_sample_gives_the_same_as_a_workbook(sample, tmp_path):
    book = as_workbook(read_text(sample), tmp_path / f"{sample.stem}.xlsx")
    assert outcome(book) == outcome(sample)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20))
def test_so_does_a_random_table_and_both_give_its_values(write, tmp_path, seed):
    draw = random.Random(seed)
    step = timedelta(minutes=draw.choice([5, 60, 360]))
    header, spell = [
        ("time", lambda n: f"{datetime(2024, 2, 28) + n * step}"),
        ("Date,Time", lambda n: f"{datetime(2024, 2, 28) + n * step:%Y-%m-%d,%H:%M:%S}"),
        ("day", lambda n: f"{date(2024, 2, 28) + timedelta(days=n)}"),
        ("elapsed", lambda n: f"{n * 50}:00:00"),
    ][seed % 4]
    unit, loads = draw.choice(["", "%"]), [draw.randrange(10_000) / 100 for _ in range(30)]
    rows = [f"{spell(n)},{load}{unit},{n % 3}{unit}" for n, load in enumerate(loads)]
    text = "\n".join([*draw.choice([[], ["Report", ""]]), f"{header},web,db", *rows])
    book = as_workbook(text, tmp_path / "input.xlsx")
    assert outcome(book) == outcome(write(text))
    assert read_series([book]).values["web"].tolist() == loads


def test_a_snapshot_table_gives_the_same_too(tmp_path):
    sample = FIXTURES / "troubles" / "label-copy.csv"
    book = as_workbook(read_text(sample), tmp_path / "table.xlsx")
    pd.testing.assert_frame_equal(
        read_table(book, text_columns=["episode"]), read_table(sample, text_columns=["episode"])
    )


def test_a_percent_sign_that_is_only_displayed_scales_nothing(tmp_path):
    book = Workbook()
    for row, load in enumerate([97, 96.5, 98], 1):
        book.active.cell(row, 1, load).number_format = '0.0"%"'
    book.save(tmp_path / "web.xlsx")
    read = read_series([tmp_path / "web.xlsx"])
    assert (read.values["web"].tolist(), read.unit) == ([97, 96.5, 98], "%")


@pytest.mark.parametrize(("flag", "servers"), [(b"1", ["web"]), (b"0", ["web", "db"])])
def test_a_formulas_zero_counts_only_if_it_was_calculated(tmp_path, flag, servers):
    book = Workbook()
    for row in ["web", "db"], [0, "=A2"], [1, "=A3"], [0, "=A4"]:
        book.active.append(row)
    book.save(made := io.BytesIO())
    with ZipFile(made) as old, ZipFile(tmp_path / "book.xlsx", "w") as new:
        for name in old.namelist():
            xml = re.sub(rb"<v ?/>|<v></v>", b"<v>0</v>", old.read(name))
            new.writestr(name, xml.replace(b'OnLoad="1"', b'OnLoad="%b"' % flag))
    assert list(read_series([tmp_path / "book.xlsx"]).values) == servers
