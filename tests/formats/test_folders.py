import gzip
import math

import numpy as np
import pytest

from qosdx.core.errors import InputError
from qosdx.formats.series import read_series


@pytest.fixture
def folder(write, tmp_path):
    """Reads a folder of these files."""

    def read(files, **options):
        for name, content in files.items():
            write(content, f"in/{name}")
        return read_series([tmp_path / "in"], **options)

    return read


def timed(header, *loads, start_s=0):
    return f"time_s,{header}\n" + "".join(f"{start_s + 10 * n},{v}\n" for n, v in enumerate(loads))


def test_each_file_is_a_server_in_natural_order(folder):
    read = folder(
        {
            "web_10.csv.gz": gzip.compress(timed("value", 5, 6).encode()),
            "web_2.example.org.CSV": timed("value", 1, 2),
            "README.md": "About these files",
            ".DS_Store": b"\0\1",
        }
    )
    assert list(read.values.to_dict("list").items()) == [
        ("web_2.example.org", [1, 2]),
        ("web_10", [5, 6]),
    ]
    assert read.notes == ("Skipped the files that hold no data: 'README.md'.",)


def test_a_list_of_files_keeps_its_order_and_reads_none_twice(write):
    a, b = write("1\n2\n", "a"), write("3\n4\n", "b")
    read = read_series([b, a, b])
    assert list(read.values) == ["b", "a"]
    assert "Averaged" not in " ".join(read.notes)


def test_exports_of_successive_periods_are_joined(folder):
    files = {"jan.csv": timed("a,b", "1,5", "2,6"), "feb.csv": timed("b,a", "7,3", start_s=20)}
    assert folder(files).values.to_dict("list") == {"a": [1, 2, 3], "b": [5, 6, 7]}


def test_a_date_in_the_name_is_not_part_of_the_server(folder):
    files = {
        "a_2024-01-01.csv": timed("cpu", 1, 2),
        "a_2024-01-02.csv": timed("cpu", 3, start_s=20),
    }
    assert folder(files).values.to_dict("list") == {"a": [1, 2, 3]}


def test_files_with_the_same_columns_and_times_are_servers(folder):
    files = {"a.csv": timed("reqs,errs", "1,0", "2,0"), "b.csv": timed("reqs,errs", "3,0", "4,0")}
    assert folder(files, metric="reqs").values.to_dict("list") == {"a": [1, 2], "b": [3, 4]}


def test_files_with_one_name_are_told_apart_by_their_folder(folder):
    files = {"a/load.csv": timed("value", 1, 2), "b/load.csv": timed("value", 3, 4)}
    assert folder(files).values.to_dict("list") == {"a/load": [1, 2], "b/load": [3, 4]}


def test_files_named_after_metrics_are_not_mixed(folder):
    files = {"cpu.csv": timed("a,b", "1,3", "2,4"), "memory.csv": timed("a,b", "5,7", "6,8")}
    assert folder(files).values.to_dict("list") == {"a": [1, 2], "b": [3, 4]}
    assert folder(files, metric="memory").values.to_dict("list") == {"a": [5, 6], "b": [7, 8]}


def test_a_folder_a_day_joins_files_without_times(folder):
    files = {"20240131/a": "1\n2\n", "20240201/a": "3\n4\n", "20240201/b": "5\n6\n"}
    np.testing.assert_array_equal(
        folder(files).values.T, [[1, 2, 3, 4], [math.nan, math.nan, 5, 6]]
    )


def test_numbered_days_of_one_job_are_joined_with_the_missing_days_empty(folder):
    files = {f"vm_1234567_{day}": f"{day} 50\n{day}.5 60\n" for day in (1, 2, 10)}
    loads = folder(files).values["vm_1234567"]
    np.testing.assert_array_equal(loads, [1, 1.5, 2, 2.5, *[math.nan] * 14, 10, 10.5])


def test_numbered_servers_are_not_taken_for_days(folder):
    assert list(folder({"web_1": "1\n2\n", "web_2": "3\n4\n"}).values) == ["web_1", "web_2"]


def test_among_bare_values_nan_is_a_sample_and_an_empty_line_is_reported(folder):
    read = folder({"a": "1\nNaN\n3\n\n7\n"})
    assert list(read.values["a"]) == [1, 2, 3, 7]
    assert "write NaN" in read.notes[0]


def test_files_with_and_without_times_are_refused_together(folder):
    with pytest.raises(InputError, match="cannot be aligned"):
        folder({"a.csv": timed("value", 1, 2), "b": "1\n2\n"})


def test_a_bad_file_is_named_and_never_skipped(folder):
    with pytest.raises(InputError, match=r"b\.csv, line 3"):
        folder({"a.csv": timed("value", 1, 2, 3), "b.csv": timed("value", 1, "x", 3)})


def test_a_folder_without_data_is_refused(folder):
    with pytest.raises(InputError, match="holds no data files"):
        folder({"LICENSE": "MIT"})
