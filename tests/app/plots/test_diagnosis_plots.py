"""Figures of an evaluation."""

import pytest
from labelled import snapshots

from qosdx.diagnosis import KnnDiagnoser, evaluate
from qosdx.plots import diagnosis


@pytest.mark.parametrize("count", [1, 3, 5, 8])
def test_no_title_or_label_is_cut_off(count):
    methods = {f"the {k} nearest": KnnDiagnoser(k=k) for k in range(1, count + 1)}
    evaluation = evaluate(snapshots(30, seed=0), snapshots(6, seed=1), methods)
    for draw in (diagnosis.scores, diagnosis.confusion_matrices, diagnosis.reliability):
        figure = draw(evaluation)
        figure.draw_without_rendering()
        drawn, page = figure.get_tightbbox(), figure.bbox_inches
        assert page.contains(*drawn.min) and page.contains(*drawn.max), draw.__name__
