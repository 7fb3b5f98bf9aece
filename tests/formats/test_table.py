import math
import sys
import warnings

import numpy as np
import pandas as pd
import pytest

from qosdx.core.errors import InputError
from qosdx.core.files import write_csv
from qosdx.formats.sheets import delimited
from qosdx.formats.table import read_table

HEADER = "cpu_pct,bytes,cause,episode\n"
ROWS = "12.5,1234.5,cpu hog,007\n-3,40000,Größe,008\n0.25,7,None,009\n"
PLAIN = HEADER + ROWS
EXPECTED = {
    "cpu_pct": [12.5, -3, 0.25],
    "bytes": [1234.5, 40000, 7],
    "cause": ["cpu hog", "Größe", "None"],
    "episode": ["007", "008", "009"],
}
GERMAN = PLAIN.replace(",", ";").replace(".", ",")
SPELLINGS = {
    "plain": PLAIN,
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "bars": PLAIN.replace(",", "|"),
    "spaces around cells": PLAIN.replace(",", " , "),
    "tabs after commas": PLAIN.replace(",", ",\t"),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in PLAIN.splitlines()),
    "declared separator": "sep=;\n" + PLAIN.replace(",", ";"),
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "trailing separators in rows only": HEADER + ROWS.replace("\n", ",\n"),
    "trailing separator in the header only": HEADER.replace("\n", ",\n") + ROWS,
    "blank rows": PLAIN.replace("007\n", "007\n\n  \n,,,\n") + ",,,\n\n",
    "code fence": f"```csv\n{PLAIN}```\n",
    "decimal commas": GERMAN,
    "quoted decimal commas": HEADER
    + '"12,5","1234,5",cpu hog,007\n-3,40000,Größe,008\n"0,25",7,None,009',
    "thousands points": GERMAN.replace("1234", "1.234").replace("40000", "40.000"),
    "thousands spaces": GERMAN.replace("1234", "1\u202f234").replace("40000", "40\xa0000"),
    "thousands commas": PLAIN.replace("1234.5", '"1,234.5"').replace("40000", '"40,000"'),
    "percent signs": PLAIN.replace("12.5", "12.5%").replace("-3", "-3 %"),
    "units of bytes": PLAIN.replace("40000", "40 kB").replace(",7,", ",7 B,"),
    "exponent": PLAIN.replace("40000", "4E+04"),
    "typographic minus": PLAIN.replace("-3", "\u22123"),
    "accountant's minus": PLAIN.replace("-3", "(3)"),
    "trailing minus": PLAIN.replace("-3", "3-"),
    "decomposed accents": PLAIN.replace("ö", "o\u0308"),
    "no-break space": PLAIN.replace("cpu hog", "cpu\xa0hog"),
    "capitals in a text column's name": PLAIN.replace("episode", "Episode"),
}
SKIPS = {
    "title": ("Fault report\n\n" + PLAIN, "1 line above"),
    "padded title": ("Fault report,,,\nRows,3,,\n" + PLAIN, "2 lines above"),
    "comments": ("# Exported: 2024-01-31\n# a, b, c, d\n" + PLAIN, "2 lines above"),
    "group names": ("Load,Load,Label,Label\n" + PLAIN, "1 line above"),
    "units": (HEADER + "%,B,,\n" + ROWS, "row of units"),
    "unknown units": (HEADER + "mcore,pages,,\n" + ROWS, "row of units"),
    "totals": (PLAIN + "Total,41241.5,,\n", "below the table"),
    "remark": (PLAIN + "\nMade by the monitoring team\n", "below the table"),
    "joined files": (PLAIN.replace("007\n", "007\n" + HEADER), "comments or headers"),
    "pandas index": (
        "".join(f"{n},{line}\n" for n, line in zip(["", 0, 1, 5], PLAIN.splitlines(), strict=True)),
        "row index",
    ),
}


@pytest.fixture
def table(write):
    return lambda content: read_table(write(content), text_columns=["episode"])


@pytest.mark.parametrize("content", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_gives_the_same_table(table, content):
    with warnings.catch_warnings():
        warnings.filterwarnings("error")
        warnings.filterwarnings("ignore", ".*commas as decimal marks")
        assert table(content).to_dict("list") == EXPECTED


@pytest.mark.parametrize(("content", "warning"), SKIPS.values(), ids=SKIPS)
def test_what_surrounds_the_table_is_skipped_with_a_warning(table, content, warning):
    with pytest.warns(UserWarning, match=warning):
        assert table(content).to_dict("list") == EXPECTED


@pytest.mark.parametrize("name", ["t.csv", "t.csv.gz"])
def test_what_write_csv_wrote_comes_back_exactly(tmp_path, name):
    texts = ["<b>x</b>", "=1+1", "$\\frac{$", "[/bold]", 'a,"b"', "a;b", "x\ny", "NA", "", "# x"]
    draw = np.random.default_rng(0)
    written = pd.DataFrame(
        {
            "=name": texts * 30,
            "x": draw.normal(size=300) * 10.0 ** draw.integers(-300, 300, 300),
            "y": [math.nan, math.inf, -math.inf] * 100,
            "empty": math.nan,
        }
    )
    write_csv(tmp_path / name, written)
    read = read_table(tmp_path / name).reset_index(drop=True)
    pd.testing.assert_frame_equal(read, written, check_exact=True)


def test_the_fast_path_and_the_general_one_agree(table):
    draw = np.random.default_rng(0)
    spellings = ["", "", "1e-7", " 0.1", "-0", "inf", "NaN", "0.30000000000000004", "+5", "7."]
    rows = [["1", *draw.choice(spellings, 6)] for _ in range(200)]
    plain, quoted = (
        table("a,b,c,d,e,f,g\n" + "\n".join(",".join(map(form.format, row)) for row in rows))
        for form in ("{}", '"{}"')
    )
    expected = [[float(cell or "nan") for cell in row] for row in rows]
    np.testing.assert_array_equal(plain, expected)
    np.testing.assert_array_equal(quoted, expected)


def test_the_index_holds_the_files_line_numbers(table):
    assert list(table('x,cause\n1,a\n\n2,"b\nc"\n3,d\n').index) == [2, 4, 6]


def test_words_for_no_value_are_nan_among_numbers_and_text_on_their_own(table):
    read = table("x,action\n1,None\nn/a,None\nnull,NA\n-,None\n")
    assert read["x"].isna().tolist() == [False, True, True, True]
    assert read["action"].tolist() == ["None", "None", "NA", "None"]


def test_true_and_false_stay_as_they_are_spelled(table):
    assert table("x,on\n1,TRUE\n2,false\n")["on"].tolist() == ["TRUE", "false"]


def test_digits_with_underscores_are_a_name(table):
    assert table("x,run\n1,2022_08\n2,2022_09\n")["run"].tolist() == ["2022_08", "2022_09"]


def test_a_table_of_text_alone_is_read(table):
    assert table("server,group\nweb1,web\n").to_dict("list") == {
        "server": ["web1"],
        "group": ["web"],
    }


def test_what_only_a_later_row_shows_holds_for_the_whole_column(table, monkeypatch):
    monkeypatch.setattr(delimited, "_SAMPLED_CELLS", 4)
    with pytest.warns(UserWarning, match="decimal"):
        read = table("x;other\n1;\n2;007\n3;\n4;\n5,5;crash\n6;lull\n")
    assert read.to_dict("list") == {
        "x": [1, 2, 3, 4, 5.5, 6],
        "other": ["", "007", "", "", "crash", "lull"],
    }


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (PLAIN.replace("12.5", "about 12"), "line 2, column 'cpu_pct': 'about 12' is not a number"),
        (PLAIN.replace("40000", "#high"), "line 3, column 'bytes': '#high' is not a number"),
        ("x,cause,episode\nbad,a,e\n1,b,f\n2,c,g\n", "line 2, column 'x': 'bad'"),
        (GERMAN.replace("0,25", "0.25"), "line 4, column 'cpu_pct': '0.25' lacks the file's"),
        ("x;y\n1,5;0.5\n2,5;0.5\n", "line 2, column 'y': '0.5' lacks the file's"),
        ("x;y\n1.234;1\n17;2\n", "line 2, column 'x': the mark in '1.234' may set off"),
        ("x\ty\n1,234\t1\n17\t2\n", "line 2, column 'x': the mark in '1,234' may set off"),
        (PLAIN + "1,2\n", "line 5: '1,2' has 2 cells, but the table has 4.*cut short"),
        (PLAIN.replace("cpu hog", "cpu, hog"), "line 2: .* has 5 cells.*Put quotes"),
        (PLAIN.replace("008", '"008'), "line 3: a quotation mark"),
        (PLAIN.replace("008", '"00"8'), "line 3: a quotation mark"),
        (PLAIN.replace("hog,", "hog,x,").replace("None,", ""), "line 2: .* has 5 cells"),
        ('{"x": 1}\n{"x": 2}\n{"x', "line 3: not a JSON record"),
        (PLAIN.replace("bytes", "cause"), "several columns called 'cause'"),
        (ROWS, "has no header"),
        (HEADER, "no rows below its header"),
        ("\n \n", "is empty"),
        ('[{"x": 1}]', "is JSON, not a table"),
    ],
)
def test_bad_tables_are_refused_with_the_place_and_the_value(table, content, message):
    with pytest.raises(InputError, match=rf"input\.csv.*{message}"):
        table(content)


def test_labels_that_differ_only_in_case_get_a_warning(table):
    with pytest.warns(UserWarning, match="look alike: 'Crash', 'crash'"):
        table("x,cause\n1,Crash\n2,crash\n")


def test_numbers_with_units_do_not_become_text_in_silence(table):
    with pytest.warns(UserWarning, match="'latency' is text, since cells such as '12 ms'"):
        table("x,latency\n1,12 ms\n2,1.5 s\n")


@pytest.fixture
def parquet(tmp_path):
    pytest.importorskip("pyarrow")
    pd.DataFrame(EXPECTED | {"n": [1, 2, 3]}).to_parquet(tmp_path / "table")
    return tmp_path / "table"


def test_parquet_is_found_by_content(parquet):
    read = read_table(parquet, text_columns=["n"])
    assert read.to_dict("list") == EXPECTED | {"n": ["1", "2", "3"]}


def test_parquet_without_pyarrow_names_the_extra(parquet, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match=r"qosdx\[parquet\]"):
        read_table(parquet)


def test_damaged_parquet_is_refused(parquet, write):
    with pytest.raises(InputError, match="damaged or cut short"):
        read_table(write(parquet.read_bytes()[:-20]))


def test_parquet_is_measured_before_it_is_unpacked(parquet, monkeypatch):
    pd.DataFrame({"x": np.zeros(200_000)}).to_parquet(parquet)
    monkeypatch.setenv("QOSDX_MAX_FILE_MB", "1")
    with pytest.raises(InputError, match=r"decompressed.*QOSDX_MAX_FILE_MB"):
        read_table(parquet)
