import pickle

import numpy as np
import pandas as pd
import pytest

from qosdx.characterization import (
    Stream,
    characterize,
    characterize_windows,
    inject_change,
    planted_fleet,
    window_table,
)
from qosdx.core.errors import InputError


def test_a_stream_agrees_with_the_batch_through_gaps_a_change_and_a_short_last_window():
    values, _ = inject_change(planted_fleet(4, 3, 3, samples=1500)[0], 864, mean=40)
    values.iloc[300:400, 2] = np.nan
    stream = Stream(values.columns, 288)
    live = [window for sample in values.to_numpy() if (window := stream.push(sample))]
    live.append(stream.flush())

    batch = characterize_windows(values, 288)
    pd.testing.assert_frame_equal(window_table(live), window_table(batch))
    assert [window.index for window in live if window.change] == [3]
    assert [window.characterization.samples for window in live] == [288] * 5 + [60]
    for window in live:
        alone = characterize(values.iloc[window.start : window.start + 288])
        pd.testing.assert_frame_equal(window.characterization.servers, alone.servers)


@pytest.mark.slow
def test_a_stream_does_not_grow():
    rng, stream, sizes = np.random.default_rng(0), Stream(list("abc"), 10), []
    for _ in range(2):
        for sample in rng.normal(size=(400, 3)):
            stream.push(sample)
        sizes.append(len(pickle.dumps(stream)))
    assert sizes[1] < 1.02 * sizes[0]


def test_a_short_last_window_has_classes_but_never_a_change():
    values, _ = inject_change(planted_fleet(samples=560)[0], 288, mean=100)
    _, last = characterize_windows(values, 288)
    assert (last.characterization.verdict, last.compared, last.change) == ("random", False, None)


def test_a_remainder_too_short_for_an_autocorrelation_is_no_window():
    values = planted_fleet(1, 1, 1, samples=22)[0]
    assert len(characterize_windows(values, 10)) == 2
    stream = Stream(["a"], 10)
    stream.push([1])
    assert stream.flush() is None


def test_labelled_samples_are_matched_by_name():
    stream = Stream(["a", "b"], 3)
    window = [stream.push(pd.Series({"b": 2.0, "a": 1.0})) for _ in range(3)][-1]
    assert window.characterization.servers["mean"].to_dict() == {"a": 1, "b": 2}


@pytest.mark.parametrize(
    ("sample", "message"),
    [([1], "shape"), (5, "shape"), ([1, "x"], "not a row of numbers"), ([1, np.inf], "for 'b'")],
)
def test_a_bad_sample_is_refused_and_leaves_the_stream_as_it_was(sample, message):
    stream = Stream(["a", "b"], 3)
    with pytest.raises(InputError, match=message):
        stream.push(sample)
    assert [stream.push([1, 2]) is None for _ in range(3)] == [True, True, False]


@pytest.mark.parametrize("window", [2, 0, "1d"])
def test_a_window_is_a_number_of_samples_that_can_be_analysed(window):
    with pytest.raises(InputError, match="window"):
        Stream(["a"], window)
