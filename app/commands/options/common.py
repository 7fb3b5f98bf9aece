"""The flags that mean the same in every command, and the folder to which `--out` leads."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Option

from qosdx.core.files import Inputs, output_folder
from qosdx.terminal import note

Json = Annotated[bool, Option("--json", help="Print one JSON document and nothing else.")]
OutFolder = Annotated[
    Path | None,
    Option("--out", metavar="DIR", help="Write report.html, tables and figures to this folder."),
]
Force = Annotated[bool, Option("--force", help="Replace earlier results at --out.")]
Seed = Annotated[
    int, Option("--seed", min=0, metavar="N", help="Draw all random numbers from this seed.")
]


@contextmanager
def results_folder(
    out: Path | None, force: bool, *, reads: Inputs, writes: Iterable[str] = ()
) -> Iterator[Path | None]:
    """Check the folder of `--out`, and move a command's files into it once the block has succeeded.

    Wrap the long work in the block, so that a folder that cannot be used is refused before it.

    Args:
        out: The value of `--out`, or None.
        force: Whether earlier results may be replaced.
        reads: The command's input files, which are never replaced.
        writes: Names of files that the command will write. If one of them is an input, the command
            is refused before the work.

    Yields:
        A temporary folder in which to write the files, or None without `--out`.
    """
    if out is None:
        yield None
        return
    with output_folder(out, force=force, reads=reads, writes=writes) as staging:
        yield staging
    note(f"Wrote {out / 'report.html'}")
