"""Builds a self-contained HTML page that leads with its finding.

The page is a list of blocks, such as headings, tables and figures, which `page.html` lays out.
"""

import base64
import warnings
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from qosdx import __version__
from qosdx.core.errors import Notice
from qosdx.core.files import write_csv, write_text
from qosdx.plots.style import save
from qosdx.terminal import cell
from qosdx.vocabulary import heading, legend

_MOST_ROWS = 300  # A table on the page has at most this many rows. Its CSV file has all.


class Report:
    """One `report.html` under construction, with its CSV tables and its SVG and PDF figures.

    Add the blocks in order, and then call `write`. All text is escaped, so users' names are safe
    anywhere.

    Args:
        folder: Where the files go.
        title: The page's heading.
        finding: The result in a few sentences, which stands in a box below the heading.

    Attributes:
        prefix: This is put before the name of each table and figure that is added. It keeps their
            files apart where a page has the same section twice.
    """

    def __init__(self, folder: Path, title: str, finding: str) -> None:
        self._folder = folder
        self._title = title
        self._finding = finding
        self._blocks: list[dict[str, Any]] = []
        self._fonts_suffice = True
        self._legend: list[str] = []
        self.prefix = ""

    def explain(self, names: Iterable[str], *explanations: str) -> None:
        """Say, right below the finding, what the page's managers, methods and measures are.

        Args:
            names: The managers or methods that the page shows.
            *explanations: Sentences that explain its measures.
        """
        self._legend = [*legend(names), *explanations]

    def section(self, title: str, text: str = "") -> None:
        """Start a section, with an opening paragraph if `text` is given."""
        self._blocks.append({"kind": "heading", "text": title})
        if text:
            self.paragraph(text)

    def paragraph(self, text: str) -> None:
        """Add a paragraph."""
        self._blocks.append({"kind": "paragraph", "text": text})

    def bullets(self, lines: Iterable[str]) -> None:
        """Add a list, with a bullet for each line."""
        self._blocks.append({"kind": "bullets", "lines": list(lines)})

    def table(
        self, name: str | None, table: pd.DataFrame, caption: str = "", most: int = _MOST_ROWS
    ) -> None:
        """Add a table, with each column's heading from the vocabulary.

        Args:
            name: The stem of a CSV file that gets the whole table, or None to write no file.
            table: The rows to show. Its index is not shown.
            caption: The text below the table.
            most: The most rows to show.
        """
        if name is not None:
            self.data(name, table)
        shown = table.head(most)
        values = shown.astype(object).where(shown.notna(), None).to_numpy().tolist()
        self._blocks.append(
            {
                "kind": "table",
                "caption": caption,
                "header": [heading(column) for column in shown],
                "numeric": [dtype.kind in "iuf" for dtype in shown.dtypes],
                "rows": [[cell(value) for value in row] for row in values],
                "hidden": len(table) - len(shown),
                "name": name,
            }
        )

    def data(self, name: str, table: pd.DataFrame) -> None:
        """Write a table to `NAME.csv`, without showing it on the page."""
        write_csv(self._folder / f"{self.prefix}{name}.csv", table)

    def figure(self, name: str, figure: Figure, caption: str) -> None:
        """Add a figure, and also write it to `figures/NAME.svg` and `figures/NAME.pdf`."""
        svg = self._folder / "figures" / f"{self.prefix}{name}.svg"
        svg.parent.mkdir(exist_ok=True)
        save(figure, svg)
        self._fonts_suffice &= save(figure, svg.with_suffix(".pdf"))
        data = base64.b64encode(svg.read_bytes()).decode()
        self._blocks.append({"kind": "figure", "data": data, "caption": caption})

    def write(self) -> None:
        """Write `report.html`, with a note if the PDF figures could not show some name."""
        if not self._fonts_suffice:
            text = "The PDF figures' font lacks characters of some names. The SVG ones show them."
            warnings.warn(text, Notice, stacklevel=1)
        source = files("qosdx.reports").joinpath("page.html").read_text(encoding="utf-8")
        template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
        page = template.render(
            title=self._title,
            finding=self._finding,
            legend=self._legend,
            blocks=self._blocks,
            version=__version__,
        )
        write_text(self._folder / "report.html", page)
