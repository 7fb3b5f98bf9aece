"""The stacked bars that show where the utility went."""

import pandas as pd
import pytest

from qosdx.plots.losses import stacked_losses
from qosdx.vocabulary import LOSSES


def bars_by_kind(lost):
    """Return the bar of each kind of loss, in a figure of one manager."""
    rows = {("kind", kind): pct for kind, pct in lost.items()} | {("cause", "surge"): 1}
    by_kind, _ = stacked_losses(pd.Series(rows).to_frame("blind")).axes
    kinds = {words: kind for kind, words in LOSSES.items()} | {"others": "others"}
    return {kinds[bars.get_label()]: bars[0] for bars in by_kind.containers}


def test_small_parts_are_pooled_and_the_bar_still_ends_at_the_whole_loss():
    kinds = ["rebalance", "levels", "evacuate", "misses", "migrate", "restart", "a", "b", "c"]
    bars = bars_by_kind(dict(zip(kinds, range(9, 0, -1), strict=True)))
    assert list(bars) == [*kinds[:6], "others"]
    assert bars["others"].get_width() == 3 + 2 + 1
    assert bars["others"].get_x() + bars["others"].get_width() == pytest.approx(45)
    assert len({bar.get_facecolor() for bar in bars.values()}) == 7


def test_a_common_kind_has_the_same_colour_whatever_its_rank():
    one, other = bars_by_kind({"levels": 2, "misses": 1}), bars_by_kind({"misses": 2, "levels": 1})
    assert one["misses"].get_facecolor() == other["misses"].get_facecolor()
