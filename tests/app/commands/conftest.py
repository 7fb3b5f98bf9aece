"""Fixtures that spare a report's tests the second that each figure takes to save."""

import pytest

from qosdx.plots.style import save


def leave_empty(_, path):
    path.touch()
    return True


@pytest.fixture
def undrawn(monkeypatch):
    """Reports make their figures, but save them as empty files."""
    monkeypatch.setattr("qosdx.reports.page.save", leave_empty)


@pytest.fixture
def svg_only(monkeypatch):
    """Reports draw each figure as SVG, and leave its PDF file empty."""

    def save_svg(figure, path):
        return save(figure, path) if path.suffix == ".svg" else leave_empty(figure, path)

    monkeypatch.setattr("qosdx.reports.page.save", save_svg)
