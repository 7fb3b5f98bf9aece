"""This script measures this checkout's CPU time and memory against the last release's.

The two versions take turns, and each measurement runs in a new process.
"""

import os
import sys
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.peers import release
from benchmarks.support import print_table

SCRIPT = Path(__file__).parents[1] / "peers" / "either_side.py"
# Each piece of work has a description and a number of rounds.
WORK = {
    "confusable-plain": ("`confusable-plain` with `blind`", 5),
    "air-defence": ("`air-defence` with `blind`", 5),
    "unmanaged": ("an hour of 8 tasks on one core, without a manager, ten times", 5),
    "diagnosed": ("`reference` with `diagnosed` (tree)", 3),
    "generate": ("`generate`, 60 episodes of `reference`", 3),
    "large": ("1,000 nodes, 5,000 tasks, 120 s, `blind`, imports included", 1),
    "small": ("`first-look`, imports included", 5),
}


def compare(work: str, model: Path) -> list[str]:
    """Do one piece of work with both versions, and return its table row."""
    text, rounds = WORK[work]
    pairs = [
        [
            release.run_script(SCRIPT, work, seed, model, commit=side)
            for side in (release.LAST, None)
        ]
        for seed in range(1000, 1000 + rounds)
    ]
    ratios = [ours["seconds"] / theirs["seconds"] for theirs, ours in pairs]
    seconds, peak_mb = (
        [median(side[key] for side in sides) for sides in zip(*pairs, strict=True)]
        for key in ("seconds", "peak_mb")
    )
    spread = f"{median(ratios):.2f} ({min(ratios):.2f}-{max(ratios):.2f})"
    return [text, "{:.2f} to {:.2f}".format(*seconds), spread, "{:.0f} to {:.0f}".format(*peak_mb)]


def compile_seconds(model: Path) -> tuple[float, float]:
    """Return the CPU seconds that it takes to compile the machine code, and to load it.

    The first process starts with an empty numba cache, and the second finds the code that the first
    has stored there.
    """
    with tempfile.TemporaryDirectory() as empty:
        os.environ["NUMBA_CACHE_DIR"] = empty
        cold, warm = (release.run_script(SCRIPT, "switch", 0, model, commit=None) for _ in "ab")
        del os.environ["NUMBA_CACHE_DIR"]
    return cold["seconds"], warm["seconds"]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder) / "tree.qosdx"
        release.run_script(SCRIPT, "train", 0, model, commit=release.LAST)
        chosen = sys.argv[1:] or [*WORK, "compile"]
        rows = [compare(work, model) for work in chosen if work in WORK]
        header = ["Work", "CPU s", "Share of the time: median (range)", "Peak MB"]
        print_table(f"From release {release.LAST} to now", header, rows)
        if "compile" in chosen:
            print(
                "\nCompiling takes {:.0f} s, and loading it {:.1f} s.".format(
                    *compile_seconds(model)
                )
            )


if __name__ == "__main__":
    main()
