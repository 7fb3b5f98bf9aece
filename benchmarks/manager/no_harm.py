"""This script counts how often `blind` does worse than no manager, on systems without a fault.

The systems are those of the property tests: they have random costs, every scheduler, replicas,
chains, hard tasks and several cores. The manager was developed on the seeds below 1000.
"""

import sys
import warnings
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from joblib import Parallel, delayed

import qosdx
from benchmarks.support import print_table

SEEDS = range(1000, 1200)
TOLERATED = 2.0  # A manager may lose this many points of utility more than none does.


class Outcome(NamedTuple):
    """How a manager has done on one system, against none."""

    unmanaged_pct: float
    harm_pct: float  # It has lost so many points of utility more.
    breaks_hard_work: bool  # A hard task or chain has missed, which otherwise never does.
    spares_hard_work: bool  # Hard work has missed fewer deadlines than otherwise.


def hard_misses(result: qosdx.Result) -> pd.Series:
    """Return the misses of each hard task and chain. A stage's count as its chain's."""
    tasks = result.tasks[~result.tasks["task"].isin(result.stages["stage"])].set_index("task")
    both = pd.concat([tasks, result.chains.set_index("chain")], keys=["task", "chain"])
    return both["deadline_misses"][both["hard"].astype(bool)]


def outcome(scenario: qosdx.Scenario, seed: int, manager: Any = "blind") -> Outcome:
    with warnings.catch_warnings(action="ignore"):  # A random system may well be overloaded.
        alone, managed = (qosdx.run(scenario, seed=seed, manager=m) for m in ("none", manager))
    lost, then, now = alone.totals["utility_lost_pct"], hard_misses(alone), hard_misses(managed)
    return Outcome(
        lost,
        managed.totals["utility_lost_pct"] - lost,
        bool(((then == 0) & (now > 0)).any()),
        bool(now.sum() < then.sum()),
    )


def main() -> None:
    sys.path.append(str(Path(__file__).parents[2] / "tests" / "support"))
    from random_scenarios import fault_free

    found = pd.DataFrame(Parallel(-1)(delayed(outcome)(fault_free(seed), seed) for seed in SEEDS))
    harmed = found["harm_pct"] > TOLERATED
    rows = [
        ("Mean utility lost without a manager (%)", round(found["unmanaged_pct"].mean(), 2)),
        (
            "The same under `blind` (%)",
            round((found["unmanaged_pct"] + found["harm_pct"]).mean(), 2),
        ),
        (f"Systems that lose over {TOLERATED:g} points more", harmed.sum()),
        (
            "Those of them in which hard work misses less",
            (harmed & found["spares_hard_work"]).sum(),
        ),
        ("Systems in which hard work is broken", found["breaks_hard_work"].sum()),
    ]
    print_table(f"`blind` against `none`, on {len(SEEDS)} systems", ["Measure", ""], rows)


if __name__ == "__main__":
    main()
