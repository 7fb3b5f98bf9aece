"""Figures as text, and a table of such texts as Markdown and LaTeX, for a paper."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from qosdx.core.files import write_text
from qosdx.terminal import plain

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$]")  # what would be read as markup in a cell
_LATEX = str.maketrans(
    {
        **{mark: "\\" + mark for mark in "&%$#_{}"},
        # At the start of a row, these would be read as an option of the line break before it.
        **{mark: "{" + mark + "}" for mark in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
)


class Column(NamedTuple):
    """How a figure is shown. `ends` names the columns of its interval, with {} for low or high."""

    heading: str
    name: str
    form: str
    ends: str = ""

    def text(self, row: pd.Series) -> str:
        if math.isnan(row[self.name]):
            return "-"
        text = format(row[self.name], self.form)
        ends = [row[self.ends.format(end)] for end in ("low", "high") if self.ends]
        if not ends or math.isnan(ends[0]):
            return text
        return f"{text} ({ends[0]:{self.form}} to {ends[1]:{self.form}})"


def worded(table: pd.DataFrame, columns: Iterable[Column]) -> pd.DataFrame:
    """Return a table of texts, whose first column has the names in `table`'s index."""
    cells = {each.heading: [each.text(row) for _, row in table.iterrows()] for each in columns}
    return pd.DataFrame({"Name": [_one_line(name) for name in table.index], **cells})


def write_for_a_paper(stem: Path, table: pd.DataFrame, caption: str) -> None:
    """Write a table of texts to `stem`.md and `stem`.tex, with the caption inside each."""
    below = _MARKDOWN.sub(r"\\\g<0>", _one_line(caption))
    write_text(stem.with_suffix(".md"), f"{markdown(table)}\n{below}\n")
    write_text(stem.with_suffix(".tex"), latex(table, caption))


def latex(table: pd.DataFrame, caption: str) -> str:
    """Return a table of texts for LaTeX, each of which stays text. Its last row is the caption."""
    header, *body = (
        " & ".join(map(_for_latex, row)) + r" \\"
        for row in [list(table), *table.to_numpy().tolist()]
    )
    columns = table.shape[1]
    alignment = "l" + "r" * (columns - 1)
    below = rf"\multicolumn{{{columns}}}{{p{{\linewidth}}}}{{{_for_latex(_one_line(caption))}}}"
    lines = [r"% Needs \usepackage{booktabs}.", rf"\begin{{tabular}}{{{alignment}}}", r"\toprule"]
    lines += [header, r"\midrule", *body, r"\bottomrule", below, r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def markdown(table: pd.DataFrame) -> str:
    """A table of texts, each of which stays text."""
    rows = [list(table), ["---"] * table.shape[1], *table.to_numpy().tolist()]
    cells = ([_MARKDOWN.sub(r"\\\g<0>", cell) for cell in row] for row in rows)
    return "".join(f"| {' | '.join(row)} |\n" for row in cells)


def _for_latex(text: str) -> str:
    return text.translate(_LATEX).replace("--", "-{}-")


def _one_line(text: object) -> str:
    return " ".join(plain(text).split())
