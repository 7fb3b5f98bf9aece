import random

import pytest

from qosdx.core.errors import InputError
from qosdx.core.units import format_duration, parse_duration


@pytest.mark.parametrize(
    ("text", "ns"),
    [
        ("40ms", 40_000_000),
        (" 1.5 h ", 5_400_000_000_000),
        ("5m", 300_000_000_000),
        ("1w", 604_800_000_000_000),
        (".5us", 500),
        ("2µs", 2_000),
        ("1e-3s", 1_000_000),
        ("-2s", -2_000_000_000),
        ("0s", 0),
        # As floats, these two come out a nanosecond or more off.
        ("1.001s", 1_001_000_000),
        ("9007199.254740993s", 2**53 + 1),
    ],
)
def test_durations_are_exact_nanoseconds(text, ns):
    assert parse_duration(text) == ns


@pytest.mark.parametrize(
    "text", ["", "40", "ms", "4 parsecs", "1,5s", "1M", "infs", "1e999s", "9" * 5000 + "s"], ids=len
)
def test_what_is_no_duration_gets_an_example(text):
    with pytest.raises(InputError, match="such as '40ms'"):
        parse_duration(text)


def test_a_duration_never_rounds_to_nothing():
    with pytest.raises(InputError, match="at least '1ns'"):
        parse_duration("0.1ns")


@pytest.mark.parametrize("text", ["0s", "40ms", "0.25ms", "90s", "5min", "36h", "7d", "-1.5ms"])
def test_durations_are_written_as_people_write_them(text):
    assert format_duration(parse_duration(text)) == text


def test_written_durations_read_back_exactly():
    draw = random.Random(0)
    for _ in range(1000):
        ns = draw.randint(-(10**6), 10**6) * 10 ** draw.randint(0, 10)
        assert parse_duration(format_duration(ns)) == ns
