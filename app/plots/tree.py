"""Draws a decision tree like a tree of folders, with a line for each question and each answer."""

from collections.abc import Iterator
from typing import NamedTuple

from matplotlib.figure import Figure

from qosdx.core.wording import counted
from qosdx.diagnosis.learners.tree import Branch
from qosdx.diagnosis.reasons import numbers
from qosdx.glossary import as_question
from qosdx.plots.style import BLUE, GREY, WIDTH_IN, label, styled

_LINE_IN = 0.24  # A line is this many inches high.
# These are in hundredths of the figure's width. A level is indented by at most `_INDENT`, and by
# less if the deepest line would otherwise have under `_TEXT` for its text.
_WIDTH, _INDENT, _TEXT = 100, 4.5, 58


class _Line(NamedTuple):
    branch: Branch
    depth: int
    answer: str  # This answer to the parent's question leads to the branch.


@styled
def draw_tree(root: Branch) -> Figure:
    """Return a figure of a tree, whose leaves name the commonest cause of their training cases."""
    lines = list(_lines(root, 0, ""))
    indent = min(_INDENT, (_WIDTH - _TEXT) / max(1, *(line.depth for line in lines)))
    figure = Figure(figsize=(WIDTH_IN, 0.2 + _LINE_IN * len(lines)))
    axes = figure.add_subplot(xlim=(-1, _WIDTH), ylim=(len(lines) - 0.4, -0.6))
    axes.set_axis_off()
    asked_in: dict[int, int] = {}  # This holds the row of the latest question at each depth.
    for row, (branch, depth, answer) in enumerate(lines):
        x = depth * indent
        asked_in[depth] = row
        if depth:
            stem = x - indent + 1
            below_parent = asked_in[depth - 1] + 0.4
            axes.plot([stem, stem, x], [below_parent, row, row], color=GREY, lw=0.7)
        box = {"boxstyle": "round,pad=0.2", "facecolor": BLUE, "alpha": 0.12, "linewidth": 0}
        text = answer + (_question(branch) if branch.children else _verdict(branch))
        axes.text(x + 0.4, row, text, va="center", size=8, bbox=None if branch.children else box)
    return figure


def _lines(branch: Branch, depth: int, answer: str) -> Iterator[_Line]:
    """Yield the line of a branch, and then the lines of all branches below it."""
    yield _Line(branch, depth, answer)
    for child, reply in zip(branch.children, ("no: ", "yes: "), strict=False):
        yield from _lines(child, depth + 1, reply)


def _question(branch: Branch) -> str:
    return label(as_question(branch.feature, numbers(branch.threshold)[0]), 70)


def _verdict(branch: Branch) -> str:
    """Return a leaf's text: its commonest cause, and the number of any tests that are not drawn."""
    cause = max(branch.cases, key=branch.cases.__getitem__)
    cases = f"{branch.cases[cause]:,} of {sum(branch.cases.values()):,} cases"
    more = f"; {counted(branch.hidden, 'more test')}" if branch.hidden else ""
    return f"{label(cause)} ({cases}{more})"
