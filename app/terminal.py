"""Prints for the commands: results on standard output, progress and warnings on standard error.

Names come from users' files, so all text passes through `plain` before it reaches a terminal.
"""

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

from qosdx.vocabulary import LOSS_SPLITS, heading, legend, loss_in_words

# These characters can move the cursor, change colours, or reverse the direction of the text.
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_UNFOLDED = 10_000  # A redirected table may be this many characters wide, so no row is wrapped.


def plain(text: object) -> str:
    """Return a text with escapes in place of the characters that would steer a terminal."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text))


def cell(value: object) -> str:
    """Return a value as a table shows it: rounded if it is a number, and a dash if undefined."""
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
    """Print a remark or a warning on standard error, where it does not mix with the result."""
    print(plain(text), file=sys.stderr)


def make_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    """Return a table whose numbers stand to the right, and whose text is never read as markup."""
    body = list(rows)
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for column, name in enumerate(header):
        numeric = any(isinstance(row[column], int | float) for row in body)
        table.add_column(Text(plain(name)), justify="right" if numeric else "left", overflow="fold")
    for row in body:
        table.add_row(*(Text(cell(value)) for value in row))
    return table


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print a table of the result, with its headings as they are given."""
    width = None if sys.stdout.isatty() else _UNFOLDED
    Console(width=width).print(make_table(header, rows))


def show_frame(table: Any) -> None:
    """Print a pandas table of the result, with each column's heading from the vocabulary."""
    show_table([heading(column) for column in table], table.astype(object).to_numpy().tolist())


def show_losses(losses: Any) -> None:
    """Print where the utility went, first by kind of loss and then by fault.

    Args:
        losses: A table like `Comparison.losses`. If it is empty, nothing is printed.
    """
    if losses.empty:
        return
    say("Where the utility went, in % of the best possible:")
    for split, title in LOSS_SPLITS.items():
        parts = losses.loc[split].iterrows()
        rows = [[loss_in_words(split, part), *lost] for part, lost in parts]
        show_table([title, *losses], rows)
        say()


def show_legend(names: Iterable[str], *explanations: str) -> None:
    """Print what the managers or methods of a result are, and then an empty line.

    Args:
        names: The managers or methods that the result shows.
        *explanations: Sentences that explain the result's measures.
    """
    for line in [*legend(names), *explanations]:
        say(line)
    say()


def jsonable(value: Any) -> Any:
    """Return a value in JSON's own types, with None for NaN and infinity."""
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
    """Show a progress bar while the block runs, if standard error is a terminal.

    Yields:
        A function to call with the number of steps done, and the number of all steps.
    """
    with stages(description) as advance:
        yield partial(advance, description)


@contextmanager
def stages(first: str | None = None) -> Iterator[Callable[[str, int, int], None]]:
    """Show a progress bar for each stage of the work, if standard error is a terminal.

    Args:
        first: The name of a stage whose bar appears at once, before it reports any progress.

    Yields:
        A function to call with a stage's name, its steps done, and the number of all its steps.
    """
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
        # The cache gives each stage one bar, which is added when the stage first reports.
        row = cache(lambda stage: bar.add_task(plain(stage), total=None))
        if first:
            row(first)
        yield lambda stage, done, total: bar.update(row(stage), completed=done, total=total)
