"""Recognises a table of tasks that was given where a scenario is needed.

Such a file would otherwise get a puzzling error about invalid TOML. The error from here tells the
user to run `qosdx convert`.
"""

import re
import shlex
from pathlib import Path

from qosdx.core.errors import InputError

_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xlsm", ".xls", ".ods", ".parquet"}
# A table's header is a line with a delimiter and the word "period", but no equals sign. In a
# scenario, only a comment can look like that, so lines that start with #, [ or < do not match.
_HEADER = re.compile(r"^(?![#\[<])(?=[^=\n]*$)(?=.*[,;\t|]).*period", re.IGNORECASE | re.MULTILINE)


class TaskTableError(InputError):
    """A table of tasks was given where a scenario is needed."""


def refuse_task_table(place: str, text: str = "") -> None:
    """Refuse a file that failed to load as a scenario, if it has a table's suffix or header.

    Args:
        place: The file's path.
        text: The file's text, if it could be read.

    Raises:
        TaskTableError: If the file looks like a table.
    """
    suffix = Path(place.lower().removesuffix(".gz")).suffix
    if suffix in _SUFFIXES or (suffix != ".toml" and _HEADER.search(text[:1000])):
        raise TaskTableError(
            f"{place} is a table, and not a scenario. If it lists tasks, make a scenario of it "
            f"with: qosdx convert {shlex.quote(place)} --out tasks.toml"
        ) from None
