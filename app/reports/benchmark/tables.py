"""Formats scores as text, and writes a table of such texts as Markdown and LaTeX for a paper."""

import math
import re
import textwrap
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from qosdx.core.files import write_text
from qosdx.terminal import plain
from qosdx.vocabulary import heading

_HEADING_WIDTH = 14  # A line of a LaTeX heading has this many characters, like a short cell.
# Markdown would read these characters in a cell as markup.
_MARKDOWN = re.compile(r"[\\`*_\[\]<>|&~$]")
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
    """How one column of numbers is shown as text.

    Attributes:
        name: The column's name in the table of results. The vocabulary has its heading.
        form: The format of its numbers, such as ".2f".
        ends: The name of the columns with its interval, with {} in place of "low" or "high". It is
            empty if no interval is shown.
    """

    name: str
    form: str
    ends: str = ""

    def text(self, row: pd.Series) -> str:
        """Return a row's number with any interval, as in "0.60 (0.52 to 0.63)", or else a dash."""
        if math.isnan(row[self.name]):
            return "-"
        text = format(row[self.name], self.form)
        if not self.ends:
            return text
        low, high = row[self.ends.format("low")], row[self.ends.format("high")]
        if math.isnan(low):
            return text
        return f"{text} ({low:{self.form}} to {high:{self.form}})"


def worded(table: pd.DataFrame, columns: Iterable[Column]) -> pd.DataFrame:
    """Return a table of texts under their headings. Its first column, `name`, has the index."""
    cells = {"name": [_one_line(name) for name in table.index]}
    for column in columns:
        cells[heading(column.name)] = [column.text(row) for _, row in table.iterrows()]
    return pd.DataFrame(cells)


def write_for_a_paper(stem: Path, table: pd.DataFrame, caption: str) -> None:
    """Write a table of texts to `stem`.md and `stem`.tex, with the caption inside each."""
    below = _for_markdown(_one_line(caption))
    write_text(stem.with_suffix(".md"), f"{markdown(table)}\n{below}\n")
    write_text(stem.with_suffix(".tex"), latex(table, caption))


def latex(table: pd.DataFrame, caption: str) -> str:
    """Return a table of texts as LaTeX, with all markup escaped. Its last row is the caption."""
    header = " & ".join(map(_stacked, table)) + r" \\"
    body = [" & ".join(map(_for_latex, row)) + r" \\" for row in table.to_numpy().tolist()]
    columns = table.shape[1]
    alignment = "l" + "r" * (columns - 1)
    below = rf"\multicolumn{{{columns}}}{{p{{\linewidth}}}}{{{_for_latex(_one_line(caption))}}}"
    lines = [r"% Needs \usepackage{booktabs}.", rf"\begin{{tabular}}{{{alignment}}}", r"\toprule"]
    lines += [header, r"\midrule", *body, r"\bottomrule", below, r"\end{tabular}"]
    return "\n".join(lines) + "\n"


def markdown(table: pd.DataFrame) -> str:
    """Return a table of texts as Markdown, with all markup escaped."""
    lines = []
    for row in [list(table), ["---"] * table.shape[1], *table.to_numpy().tolist()]:
        cells = " | ".join(map(_for_markdown, row))
        lines.append(f"| {cells} |\n")
    return "".join(lines)


def _for_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", text)


def _stacked(heading: str) -> str:
    """Return a heading as LaTeX. A long one gets several lines, so that its column stays narrow."""
    lines = textwrap.wrap(heading, _HEADING_WIDTH, break_long_words=False, break_on_hyphens=False)
    text = r" \\ ".join(map(_for_latex, lines))
    return rf"\shortstack[r]{{{text}}}" if len(lines) > 1 else text


def _for_latex(text: str) -> str:
    """Return a text with LaTeX's markup escaped, and with "--" kept from becoming a dash."""
    return text.translate(_LATEX).replace("--", "-{}-")


def _one_line(text: object) -> str:
    return " ".join(plain(text).split())
