"""This script makes the table of results in docs/guides/suite.md from results/.

Run it after adding a file there: python -m benchmarks.suite.table
"""

import json
import re
from pathlib import Path
from typing import Any

import numpy as np

from qosdx.core.files import write_text
from qosdx.reports.benchmark.suite import bounds, halves
from qosdx.reports.benchmark.tables import markdown
from qosdx.scenarios.suite.plan import SUITES
from qosdx.scenarios.suite.shipped import load_shipped, run_key

VERSION = 1
RESULTS = Path(__file__).resolve().parent / "results"
PAGE = RESULTS.parents[2] / "docs" / "guides" / "suite.md"
_TABLES = re.compile(r"(?<=<!-- The tables begin. -->\n).*(?=<!-- The tables end. -->)", re.S)


def read_results(path: Path) -> dict[str, Any]:
    """Return a results file. Raises ValueError unless it is of the suite as it is published."""
    results, plan = json.loads(path.read_bytes()), SUITES[VERSION]
    if (results["suite"]["version"], results["suite"]["comparable"]) != (VERSION, True):
        raise ValueError(f"{path} holds no comparable results of suite {VERSION}. Remove it.")
    entries, seeds = (
        load_shipped(VERSION).entries,
        range(plan.first_seed, plan.first_seed + plan.seeds),
    )
    for name in plan.scenarios:
        own = results["scenarios"][name]
        by_seed = own["utility_lost_pct_by_seed"]
        blind = [entries[run_key(name, "blind", seed)]["utility_lost_pct"] for seed in seeds]
        for method, figures in own["methods"].items():
            gap_pct = 100 * (sum(by_seed[method]) / sum(blind) - 1)
            if not np.isclose(gap_pct, figures["against_blind_pct"]):
                raise ValueError(f"{path}: the figure of {method} in {name} does not fit its runs.")
    return results


def merged(paths: list[Path]) -> dict[str, Any]:
    """Return the files as one, with the best method first. They all have the same baselines."""
    whole, *others = map(read_results, paths)
    for results in others:
        if taken := (results["code"].keys() & whole["code"].keys()) - {"heuristic"}:
            raise ValueError(f"Two files have a method {min(taken)!r}. Run one by another name.")
        for key in "code", "table":
            whole[key] |= results[key]
        for name, own in results["scenarios"].items():
            whole["scenarios"][name]["methods"] |= own["methods"]
    table = whole["table"]
    methods = sorted(whole["code"], key=lambda name: table[name]["against_blind_pct"])
    return whole | {"table": dict.fromkeys(methods) | table}


def page() -> str:
    """Return the text of the manual's page with its tables up to date."""
    results = merged(sorted(RESULTS.glob("*.json")))
    losses, scores = map(markdown, halves(results))
    tables = f"{losses}\n{bounds(results)}\n\n{scores}"
    return _TABLES.sub(lambda _: f"\n{tables}\n", PAGE.read_text(encoding="utf-8"))


if __name__ == "__main__":
    write_text(PAGE, page())
