"""The benchmarks share these folders and these helpers for printing Markdown tables.

Run each benchmark as a module from the repository's root, for example `python -m
benchmarks.simulator.speed`.
"""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

# The real data sets are kept outside the repository.
DATA = Path(os.environ.get("QOSDX_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
# Installed peers and finished runs are kept in this folder, so that a long study can resume.
KEPT = Path(__file__).resolve().parents[1] / "build"


def has_data() -> bool:
    """Return whether the real data sets are present, and print a notice if they are not."""
    if not DATA.is_dir():
        print("Skipped: the real data sets are absent; set QOSDX_DATA to their folder.")
    return DATA.is_dir()


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"\n### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(map(str, row)) + " |")


def loss_gaps(comparison: Any, baseline: str = "blind") -> Any:
    """Return a `Comparison`'s differences in lost utility from a baseline, with a row a manager."""
    found = comparison.differences
    return found[(found["baseline"] == baseline) & (found["metric"] == "utility_lost_pct")]


def against_blind(gap: Any) -> str:
    """Format a row of `Comparison.differences` as a relative difference and its 95% interval."""
    return f"{gap.relative_pct:+.1f} ({gap.relative_low_pct:+.1f} to {gap.relative_high_pct:+.1f})"
