"""Tells a task table from a scenario with a mistake in it, so that the error can say what to do."""

import re
import shlex
from pathlib import Path

from qosdx.core.errors import InputError

_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet"}
# No line of a scenario names the period without an equals sign, unless it is a comment.
_HEADER = re.compile(r"^(?![#\[<])(?=[^=\n]*$)(?=.*[,;\t|]).*period", re.IGNORECASE | re.MULTILINE)


class TaskTableError(InputError):
    """A table of tasks was given where a scenario is needed."""


def refuse_task_table(place: str, text: str = "") -> None:
    """Raise TaskTableError if a file that is no valid scenario has a table's suffix or header."""
    suffix = Path(place.lower().removesuffix(".gz")).suffix
    if suffix in _SUFFIXES or (suffix != ".toml" and _HEADER.search(text[:1000])):
        raise TaskTableError(
            f"{place} is a table, and not a scenario. If it lists tasks, make a scenario of it "
            f"with: qosdx convert {shlex.quote(place)} --out tasks.toml"
        ) from None
