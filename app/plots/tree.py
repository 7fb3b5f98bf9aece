"""A decision tree, drawn like a tree of folders: a line for each question and each answer."""

from collections.abc import Iterator
from typing import NamedTuple

from matplotlib.figure import Figure

from qosdx.core.wording import counted
from qosdx.diagnosis.learners.tree import Branch
from qosdx.diagnosis.reasons import numbers
from qosdx.glossary import as_question
from qosdx.plots.style import BLUE, GREY, WIDTH_IN, label, styled

_LINE_IN = 0.24
_WIDTH, _INDENT, _TEXT = 100, 4.5, 58  # in hundredths of the figure; a line's text needs this much


class _Line(NamedTuple):
    branch: Branch
    depth: int
    answer: str  # to the question above it


@styled
def draw_tree(root: Branch) -> Figure:
    lines = list(_lines(root, 0, ""))
    indent = min(_INDENT, (_WIDTH - _TEXT) / max(1, *(line.depth for line in lines)))
    figure = Figure(figsize=(WIDTH_IN, 0.2 + _LINE_IN * len(lines)))
    axes = figure.add_subplot(xlim=(-1, _WIDTH), ylim=(len(lines) - 0.4, -0.6))
    axes.set_axis_off()
    asked_in: dict[int, int] = {}  # the row of the latest question at each depth
    for row, (branch, depth, answer) in enumerate(lines):
        x, asked_in[depth] = depth * indent, row
        if depth:
            stem = x - indent + 1
            axes.plot([stem, stem, x], [asked_in[depth - 1] + 0.4, row, row], color=GREY, lw=0.7)
        box = {"boxstyle": "round,pad=0.2", "facecolor": BLUE, "alpha": 0.12, "linewidth": 0}
        text = answer + (_question(branch) if branch.children else _verdict(branch))
        axes.text(x + 0.4, row, text, va="center", size=8, bbox=None if branch.children else box)
    return figure


def _lines(branch: Branch, depth: int, answer: str) -> Iterator[_Line]:
    yield _Line(branch, depth, answer)
    for child, reply in zip(branch.children, ("no: ", "yes: "), strict=False):
        yield from _lines(child, depth + 1, reply)


def _question(branch: Branch) -> str:
    return label(as_question(branch.feature, numbers(branch.threshold)[0]), 70)


def _verdict(branch: Branch) -> str:
    cause, total = max(branch.cases, key=branch.cases.__getitem__), sum(branch.cases.values())
    more = f"; {counted(branch.hidden, 'more test')}" if branch.hidden else ""
    return f"{label(cause)} ({branch.cases[cause]:,} of {total:,} cases{more})"
