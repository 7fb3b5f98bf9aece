"""What the benchmarks share: where the real data and their own work are, and Markdown tables."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

DATA = Path(os.environ.get("QOSDX_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
KEPT = Path(__file__).resolve().parents[1] / "build"  # so that a long study can resume


def has_data() -> bool:
    """Whether the real data sets are there. If not, says that their part is skipped."""
    if not DATA.is_dir():
        print("Skipped: the real data sets are absent; set QOSDX_DATA to their folder.")
    return DATA.is_dir()


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")


def against_blind(gap: Any) -> str:
    """A row of a comparison's differences, as a relative one with its interval."""
    return f"{gap.relative_pct:+.1f} ({gap.relative_low_pct:+.1f} to {gap.relative_high_pct:+.1f})"
