"""Flags that mean the same in every command."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Option

from qosdx.core.files import Inputs, output_folder
from qosdx.terminal import note

Json = Annotated[bool, Option("--json", help="Print one JSON document and nothing else.")]
OutFolder = Annotated[
    Path | None, Option("--out", metavar="DIR", help="Write report.html, tables and figures here.")
]
Force = Annotated[bool, Option("--force", help="Replace earlier results at --out.")]
Seed = Annotated[int, Option("--seed", min=0, metavar="N", help="Seed of all randomness.")]


@contextmanager
def results_folder(
    out: Path | None, force: bool, *, reads: Inputs, writes: Iterable[str] = ()
) -> Iterator[Path | None]:
    """Where to write a command's files, or None without --out. Wrap the long work in it.

    `reads` names the command's inputs, which are never replaced.
    """
    if out is None:
        yield None
        return
    with output_folder(out, force=force, reads=reads, writes=writes) as staging:
        yield staging
    note(f"Wrote {out / 'report.html'}")
