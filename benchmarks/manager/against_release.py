"""This script compares the utility that `blind` loses now with what it lost in release 0.2.0.

Each version runs with the settings of its own scenario files. The release has none for three of the
`confusable` scenarios, and runs those with its settings for `confusable-plain`.
"""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pandas as pd

import qosdx
from benchmarks.peers import release
from benchmarks.support import against_blind, print_table

SCRIPT = Path(__file__).parents[1] / "peers" / "blind_losses.py"
FIRST_SEED, SEEDS = 1000, 30
SCENARIOS = [
    *(f"confusable-{cell}" for cell in ("plain", "lasting", "stateful", "stateful-lasting")),
    *("reference", "reference-plain", "confusable", "air-defence"),
]


def runs(name: str, commit: str | None) -> pd.DataFrame:
    """Return the runs of one version, which two processes share between them."""

    def half(first: int) -> list[dict]:
        return release.run_script(SCRIPT, name, first, SEEDS // 2, commit=commit)

    with ThreadPoolExecutor() as pool:
        halves = pool.map(half, (FIRST_SEED, FIRST_SEED + SEEDS // 2))
    return pd.DataFrame(run for each in halves for run in each).assign(manager=commit or "now")


def row(name: str) -> list[str]:
    found = qosdx.Comparison(pd.concat([runs(name, release.LAST), runs(name, None)]))
    gaps = found.differences.query("manager == 'now' and metric == 'utility_lost_pct'")
    forms = {"utility_lost_pct": "{:.2f}", "miss_pct": "{:.2f}", "actions": "{:,.0f}"}
    lost, *others = (" to ".join(map(form.format, found.means[key])) for key, form in forms.items())
    return [f"`{name}`", lost, against_blind(gaps.iloc[0]), *others]


def main() -> None:
    release.installed(release.LAST)
    header = ["Scenario", "Utility lost (%)", "Change (%)", "Misses (%)", "Actions"]
    print_table(f"`blind`, from release {release.LAST} to now", header, map(row, SCENARIOS))


if __name__ == "__main__":
    main()
