"""What commands print: results on standard output, progress and warnings on standard error."""

import json
import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_UNITS = {"pct": "%", "s": "s", "ms": "ms", "us": "\u00b5s", "w": "W", "kj": "kJ", "mb": "MB"}
_UNFOLDED = 10_000  # piped tables keep one row a line


def plain(text: object) -> str:
    """`text` with the characters that would steer a terminal spelled out."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def cell(value: object) -> str:
    """A value as a table shows it: sensible digits, and a dash for what is undefined."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "-"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
    return f"{value:,}" if type(value) is int else plain(value)


def say(text: str = "") -> None:
    """Print a line of the result."""
    print(plain(text))


def show_file(text: str) -> None:
    """Print a file's text. Redirected, it is UTF-8 whatever the locale, so that it reads back."""
    if not sys.stdout.isatty() and hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(encoding="utf-8")
    say(text.rstrip())


def note(text: str) -> None:
    """Print a remark or warning, apart from the result."""
    print(plain(text), file=sys.stderr)


def make_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """A table whose numbers stand to the right and whose text is never read as markup."""
    body = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column, name in enumerate(header):
        numeric = any(isinstance(row[column], int | float) for row in body)
        table.add_column(Text(plain(name)), justify="right" if numeric else "left", overflow="fold")
    for row in body:
        table.add_row(*(Text(cell(value)) for value in row))
    return table


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table of the result."""
    Console(width=None if sys.stdout.isatty() else _UNFOLDED).print(make_table(header, rows))


def heading(column: object) -> str:
    """A column's name for people: `miss_pct` is "miss (%)". Scenario keys stay as they are."""
    name = str(column)
    if "." in name:
        return name
    stem, _, unit = name.rpartition("_")
    name = f"{stem} ({_UNITS[unit]})" if stem and unit in _UNITS else name
    return name.replace("_", " ")


def show_frame(table: Any) -> None:
    """Print a pandas table of the result."""
    show_table([heading(column) for column in table], table.astype(object).to_numpy().tolist())


def show_losses(losses: Any) -> None:
    """Print a table like `Comparison.losses`, with an empty line after it, unless it is empty."""
    if len(losses):
        rows = [[*names, *parts] for names, parts in zip(losses.index, losses.values, strict=True)]
        show_table(["utility lost (%) by", "", *losses], rows)
        say()


def jsonable(value: Any) -> Any:
    """`value` in JSON's own types, with None for NaN and infinity."""
    if isinstance(value, dict):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if hasattr(value, "tolist"):
        return jsonable(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value


def show_json(document: object) -> None:
    """Print the one JSON document of a command run with --json."""
    print(json.dumps(jsonable(document), indent=2, allow_nan=False))


@contextmanager
def progress(description: str) -> Iterator[Callable[[int, int], None]]:
    """A progress bar, shown only on a terminal. Call what it yields with (done, total)."""
    with stages(description) as advance:
        yield partial(advance, description)


@contextmanager
def stages(first: str | None = None) -> Iterator[Callable[[str, int, int], None]]:
    """The same for work in stages. Call what it yields with (stage, done, total)."""
    console = Console(stderr=True)
    if not console.is_terminal:
        yield lambda stage, done, total: None
        return
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=console,
        transient=True,
        redirect_stdout=False,
    ) as bar:
        row = cache(lambda stage: bar.add_task(plain(stage), total=None))
        if first:
            row(first)
        yield lambda stage, done, total: bar.update(row(stage), completed=done, total=total)
