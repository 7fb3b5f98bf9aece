"""Finds the share of random task sets that are schedulable, over a grid of settings.

This share is the *acceptance ratio* of the scheduling literature. Nothing is simulated: each task
set is judged by the analysis behind `check`.
"""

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
    """Return the share of random task sets that get each verdict of `check`.

    The scenario's `[taskset]` is drawn once from each seed. A set's verdict is the worst verdict of
    any of its nodes and chains.

    Args:
        scenario: A scenario with a `[taskset]` table, such as "random-sets".
        vary: The values to try for each key, such as `{"taskset.cpu_load": [0.6, 0.9]}`. Every
            combination is checked. By default only the scenario as it stands is.
        seeds: The number of task sets to draw for each combination.
        first_seed: The first of those consecutive seeds.
        jobs: The number of processes to use, or -1 for all cores.
        progress: A function that is called with the combinations done, and their total.

    Returns:
        A table with a row for each combination. It has a column for each varied key, the number of
        `sets`, `schedulable_pct` with its 95% Wilson interval from `low_pct` to `high_pct`,
        `not_proven_pct` and `unschedulable_pct`.

    Raises:
        InputError: If `seeds` is below 1, or above 1 for a scenario without a `[taskset]`; if a
            varied key or value, or `jobs`, is not valid; or if the work exceeds the scenario's
            `[limits]`.

    Examples:
        If deadlines equal periods, EDF schedules every set up to a load of 100%, and
        rate-monotonic scheduling does not:

        >>> import qosdx
        >>> settings = {"taskset.cpu_load": 0.95, "taskset.deadlines": 1.0}
        >>> scenario = qosdx.load_scenario("random-sets", settings)
        >>> shares = qosdx.check_many(scenario, {"cluster.scheduler": ["edf", "rm"]}, seeds=10)
        >>> shares[["cluster.scheduler", "sets", "schedulable_pct"]]
          cluster.scheduler  sets  schedulable_pct
        0               edf    10            100.0
        1                rm    10             50.0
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
    """Return how many of the task sets from these seeds get each verdict."""
    return Counter(verdicts(scenario, seed).overall for seed in seeds)


def _shares(counts: Counter[str]) -> dict[str, float]:
    """Return one row's columns: the number of sets, and each verdict's share in percent."""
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
