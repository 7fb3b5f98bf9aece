"""The share of random task sets that are schedulable, over a grid of settings."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from qosdx.core.errors import InputError
from qosdx.core.progress import Progress
from qosdx.scenarios.experiments.grid import Cell, grid
from qosdx.scenarios.experiments.workers import Workers
from qosdx.scenarios.files.limits import check_limit
from qosdx.scenarios.files.scenario import Scenario
from qosdx.scenarios.schedulability import verdicts


def check_many(
    scenario: Scenario,
    vary: Mapping[str, Sequence[Any]] | None = None,
    *,
    seeds: int = 100,
    first_seed: int = 0,
    jobs: int = 1,
    progress: Progress | None = None,
) -> pd.DataFrame:
    """`check` on a `[taskset]` drawn from each seed, for every combination of the `vary` values.

    A row has those values, the number of `sets`, and the percentage with each verdict:
    `schedulable_pct`, with its 95% interval, `not_proven_pct` and `unschedulable_pct`.
    """
    cells = grid(scenario, vary) if vary else [Cell({}, scenario)]
    if seeds < 1:
        raise InputError(f"seeds is {seeds}. Give at least 1.")
    if seeds > 1 and not all(cell.scenario.file.taskset for cell in cells):
        raise InputError(
            f"{scenario.name} has no [taskset], so every seed gives the same tasks. Add one, "
            "as in `qosdx scenarios random-sets`, or use --seeds 1."
        )
    check_limit(scenario.file, "--seeds", "runs", seeds * len(cells))
    calls = [(cell.scenario, range(first_seed, first_seed + seeds)) for cell in cells]
    counts = Workers(jobs).map(_count_verdicts, calls, progress)
    return pd.DataFrame(cell.values | _shares(c) for cell, c in zip(cells, counts, strict=True))


def _count_verdicts(scenario: Scenario, seeds: range) -> Counter[str]:
    return Counter(verdicts(scenario, seed).overall for seed in seeds)


def _shares(counts: Counter[str]) -> dict[str, float]:
    from scipy.stats import binomtest

    sets = counts.total()
    low, high = binomtest(counts["schedulable"], sets).proportion_ci(method="wilson")
    return {
        "sets": sets,
        "schedulable_pct": 100 * counts["schedulable"] / sets,
        "low_pct": 100 * low,
        "high_pct": 100 * high,
        "not_proven_pct": 100 * counts["not proven"] / sets,
        "unschedulable_pct": 100 * counts["unschedulable"] / sets,
    }
