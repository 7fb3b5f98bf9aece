"""What the benchmarks share: where the real data is, and Markdown tables."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path

DATA = Path(os.environ.get("QOSDX_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))


def has_data() -> bool:
    """Whether the real data sets are there. If not, says that their part is skipped."""
    if not DATA.is_dir():
        print("Skipped: the real data sets are absent; set QOSDX_DATA to their folder.")
    return DATA.is_dir()


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")
