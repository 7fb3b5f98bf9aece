"""A self-contained HTML page that leads with its finding."""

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
from qosdx.terminal import cell, heading

_MOST_ROWS = 300


class Report:
    """Builds `report.html` in `folder`, with each table as CSV and each figure as SVG and PDF.

    All text is escaped, so users' names are safe anywhere.
    """

    def __init__(self, folder: Path, title: str, finding: str) -> None:
        self._folder = folder
        self._title = title
        self._finding = finding
        self._blocks: list[dict[str, Any]] = []
        self._fonts_suffice = True
        self.prefix = ""  # of the files that are written from now on

    def section(self, title: str, text: str = "") -> None:
        self._blocks.append({"kind": "heading", "text": title})
        if text:
            self.paragraph(text)

    def paragraph(self, text: str) -> None:
        self._blocks.append({"kind": "paragraph", "text": text})

    def bullets(self, lines: Iterable[str]) -> None:
        self._blocks.append({"kind": "bullets", "lines": list(lines)})

    def table(
        self, name: str | None, table: pd.DataFrame, caption: str = "", most: int = _MOST_ROWS
    ) -> None:
        """Show a table's first rows. Given a name, write all of it to `name`.csv."""
        if name is not None:
            write_csv(self._folder / f"{self.prefix}{name}.csv", table)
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

    def figure(self, name: str, figure: Figure, caption: str) -> None:
        """Show a figure, and write it to figures/`name`.svg and .pdf."""
        svg = self._folder / "figures" / f"{self.prefix}{name}.svg"
        svg.parent.mkdir(exist_ok=True)
        save(figure, svg)
        self._fonts_suffice &= save(figure, svg.with_suffix(".pdf"))
        data = base64.b64encode(svg.read_bytes()).decode()
        self._blocks.append({"kind": "figure", "data": data, "caption": caption})

    def write(self) -> None:
        if not self._fonts_suffice:
            text = "The PDF figures' font lacks characters of some names. The SVG ones show them."
            warnings.warn(text, Notice, stacklevel=1)
        source = files("qosdx.reports").joinpath("page.html").read_text(encoding="utf-8")
        template = jinja2.Template(source, autoescape=True, trim_blocks=True, lstrip_blocks=True)
        page = template.render(
            title=self._title, finding=self._finding, blocks=self._blocks, version=__version__
        )
        write_text(self._folder / "report.html", page)
