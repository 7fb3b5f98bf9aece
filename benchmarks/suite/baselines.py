"""This script runs the baselines of a suite, and stores their results inside the package.

Run it only for a new suite, as in: python -m benchmarks.suite.baselines 1
It takes about 25 minutes on two cores. Finished work is kept in build/, so it resumes.
"""

import gzip
import json
import sys
from pathlib import Path

import numpy as np

from benchmarks.support import KEPT
from qosdx.scenarios.experiments.benchmarking import delayed_totals
from qosdx.scenarios.experiments.entrants import Entrant
from qosdx.scenarios.experiments.journal import open_journal
from qosdx.scenarios.experiments.workers import Workers
from qosdx.scenarios.suite.plan import SUITES
from qosdx.scenarios.suite.running import Runner
from qosdx.scenarios.suite.shipped import Shipped, file_name, run_key

PACKAGE = Path(__file__).resolve().parents[2] / "scenarios" / "suite"
DELAYS = ("100ms", "1s")  # The monitors report once a second, so a longer delay skips readings.


def main(version: int) -> None:
    plan, workers = SUITES[version], Workers(-1)
    scenarios, seeds = plan.load(), range(plan.first_seed, plan.first_seed + plan.seeds)
    with open_journal(KEPT / f"suite-{version}", {}, {}, False, "benchmark") as journal:
        journal.begin()
        runner = Runner(
            plan, {"heuristic": "heuristic"}, {"heuristic": plan.delay}, journal, workers
        )
        standings = runner.run_all(scenarios, {})
        entries = {key: entry.totals for key, entry in journal.done.items()}

    delay_cost = {}
    for delay in DELAYS:
        ratios = []
        for scenario in scenarios:
            calls = [(scenario, Entrant("oracle", "oracle", None), delay, seed) for seed in seeds]
            late = sum(run["utility_lost_pct"] for run in workers.map(delayed_totals, calls, None))
            prompt = [entries[run_key(scenario.name, "oracle", seed)] for seed in seeds]
            ratios.append(late / sum(run["utility_lost_pct"] for run in prompt))
        delay_cost[delay] = round(100 * float(np.mean(ratios) - 1), 2)
        print(f"A delay of {delay} multiplies the loss of oracle by {np.round(ratios, 3)}.")

    text = json.dumps(Shipped(dict(sorted(entries.items())), delay_cost)._asdict())
    (PACKAGE / file_name(version)).write_bytes(gzip.compress(text.encode(), mtime=0))
    for name, each in standings.items():
        print(name, each.table[["located_top1", "utility_lost_pct", "against_blind_pct"]], sep="\n")


if __name__ == "__main__":
    main(int(sys.argv[1]))
