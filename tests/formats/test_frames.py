import json

import numpy as np
import pytest

from qosdx.core.errors import InputError


def records(loads, key="cpu", hosts=("café", "db")):
    rows = [
        {"time": f"2024-01-01T00:0{at // 2}:00", "host": hosts[at % 2], key: load}
        for at, load in enumerate(loads)
    ]
    return "\n".join(map(json.dumps, rows))


@pytest.mark.parametrize(
    "text",
    [
        records([1.5, 2, 3, None, 5, 6]),
        records(["1.5", "2", "3", "", "5", "6"]),
        records([1.5, 2, "3", "n/a", 5, 6]),
        records([1.5, 2, 3, None, 5, 6], key=" cpu ", hosts=("cafe\u0301", " db ")),
    ],
)
def test_json_lines_read_alike_however_numbers_and_names_are_spelled(series, text):
    values = series(text).values
    assert list(values.columns) == ["café", "db"]
    np.testing.assert_array_equal(values, [[1.5, 2], [3, 4], [5, 6]])  # a short gap is bridged


def test_a_new_key_on_each_line_is_refused_before_it_fills_the_memory(series):
    text = "\n".join(json.dumps({"time": n, f"key{n}": 1}) for n in range(5000))
    with pytest.raises(InputError, match=r"5,001 different keys.*24,995,000 empty cells.*limit is"):
        series(text)


def test_a_word_among_the_numbers_of_json_lines_is_named_with_its_line(series):
    with pytest.raises(InputError, match=r"line 4, column 'cpu': 'high' is not a number"):
        series(records([1.5, 2, 3, "high", 5, 6]))
