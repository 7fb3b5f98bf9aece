"""What a suite has found: the standings in each scenario, and one table of them all."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from qosdx.scenarios.experiments.benchmarking import Standings
from qosdx.scenarios.experiments.paired import half_width
from qosdx.scenarios.suite.plan import SuitePlan

_AVERAGED = ["located_top1", "cause_right", "macro_f1", "utility_lost_pct", "miss_pct", "actions"]


@dataclass(frozen=True, eq=False)
class SuiteResult:
    """What `run_suite` returns. `table` has the headline figures.

    plan            the scenarios, seeds, episodes and delay, with any `changes` of them
    scenarios       for each name its `table`, `scores` and `comparison`, as in a `Benchmark`
    code            for each method, the hash of its code
    delay_cost_pct  for each method, by how much its latency would raise the loss
    resumed         how many runs an earlier, interrupted call had finished
    """

    plan: SuitePlan
    scenarios: dict[str, Standings]
    code: dict[str, dict[str, Any]]
    delay_cost_pct: dict[str, float]
    resumed: int

    @property
    def comparable(self) -> bool:
        """Whether these are results of the suite as it is published."""
        return not self.plan.changes

    @property
    def title(self) -> str:
        """The suite's name, with any reason why its results must not be compared with others."""
        name = f"Suite {self.plan.version}"
        return (
            name
            if self.comparable
            else f"NOT COMPARABLE: {name} with {', '.join(self.plan.changes)}"
        )

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each method and baseline, with its means over the scenarios.

        Each scenario counts alike. `latency_ms` is the median of the scenarios' mean latencies.
        """
        rows = pd.concat(each.whole_table for each in self.scenarios.values())
        table = rows.groupby("name", sort=False)[_AVERAGED].mean()
        rivals = table["utility_lost_pct"].dropna().index.drop("blind")
        gaps = {name: self._against_blind(name) for name in rivals}
        columns = [f"against_blind{end}_pct" for end in ("", "_low", "_high")]
        return table.join(pd.DataFrame.from_dict(gaps, "index", columns=columns)).assign(
            latency_ms=median_latency_ms(self.scenarios),
            delay_cost_pct=pd.Series(self.delay_cost_pct, dtype=float),
        )

    def _against_blind(self, name: str) -> tuple[float, float, float]:
        """Return the mean of the scenarios' differences from `blind`, and its 95% interval.

        The scenarios share their seeds, so the jackknife leaves a seed out of them all at once.
        """
        by_seed = [
            each.comparison.runs.pivot(index="seed", columns="manager", values="utility_lost_pct")
            for each in self.scenarios.values()
        ]
        own, blind = (np.array([each[who] for each in by_seed], float) for who in (name, "blind"))
        if not blind.sum(axis=1).all():
            return math.nan, math.nan, math.nan
        mean, half = 100 * float((own.sum(axis=1) / blind.sum(axis=1)).mean() - 1), math.nan
        if (np.count_nonzero(blind, axis=1) > 1).all():
            own, blind = (each.sum(axis=1, keepdims=True) - each for each in (own, blind))
            without_each_seed = 100 * (own / blind).mean(axis=0)
            half = half_width((len(without_each_seed) - 1) * without_each_seed)
        return mean, mean - half, mean + half


def median_latency_ms(scenarios: dict[str, Standings]) -> pd.Series:
    """Return for each method the median, over the scenarios, of its mean latency."""
    means = pd.concat(each.scores["mean_ms"] for each in scenarios.values()).dropna()
    return means.groupby(level=0).median()
