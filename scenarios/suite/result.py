"""The result of a suite: the standings of the methods in each scenario, and one table of means.

Methods are compared with `blind`, the manager that has no diagnosis and goes by trial and error. A
*loss* is the percentage of the best possible utility that a run fails to earn.
"""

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
    """The result of `run_suite`. Its `table` has the headline figures.

    Attributes:
        plan: What was run: its `version`, `scenarios`, `episodes`, `seeds`, `first_seed`, `delay`,
            `history` and `settings`, and its `changes` from the published suite.
        scenarios: The standings in each scenario, by the scenario's name. Each has a `table` with a
            row for each method and baseline, the methods' `scores` as diagnosers, and the
            `comparison` of their runs.
        code: A record of each method's code, by the method's name. It has a `sha256`, and the
            hashes of your `files` or the name of a library's `package`. For a bundled method these
            are empty.
        delay_cost_pct: For each method, an estimate of the percentage by which its loss of utility
            would rise if each diagnosis took the measured latency instead of the suite's delay. It
            is NaN for a latency beyond the longest delay that was measured.
        resumed: The number of runs that an earlier, interrupted call had finished.
    """

    plan: SuitePlan
    scenarios: dict[str, Standings]
    code: dict[str, dict[str, Any]]
    delay_cost_pct: dict[str, float]
    resumed: int

    @property
    def comparable(self) -> bool:
        """Whether the suite ran as it is published, so that the results can stand beside others."""
        return not self.plan.changes

    @property
    def title(self) -> str:
        """The suite's name, with any reason why its results must not be compared with others."""
        name = f"Suite {self.plan.version}"
        if self.comparable:
            return name
        return f"NOT COMPARABLE: {name} with {', '.join(self.plan.changes)}"

    @cached_property
    def table(self) -> pd.DataFrame:
        """The means over the scenarios, with a row for each method and baseline.

        Each scenario counts alike. A figure that does not apply to a row is NaN. The columns are:

        - `located_top1`: the share of incidents in which the faulty part is ranked first.
        - `cause_right`: the share of incidents in which that part's likeliest fault is the true
          one, wherever the part ranks.
        - `macro_f1`: the F1 score on snapshots, averaged over the causes.
        - `utility_lost_pct`, `miss_pct` and `actions`: the utility lost, the deadlines missed and
          the number of actions in a run.
        - `against_blind_pct`: the difference from the loss of `blind`, in percent of that loss.
          Below zero is better. `against_blind_low_pct` and `against_blind_high_pct` are the ends of
          its 95% interval.
        - `latency_ms`: the median, over the scenarios, of the mean real time of a diagnosis.
        - `delay_cost_pct`: the estimated percentage by which that latency would raise the loss.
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
        """Return the mean percentage by which a manager loses more than `blind`, and its interval.

        The 95% interval comes from a jackknife, which recomputes the mean without each seed in
        turn. The scenarios share their seeds, so a seed is left out of all of them at once.

        Returns:
            The mean over the scenarios, and the low and high ends of its interval. A figure is NaN
            if it would need a division by a loss of zero.
        """
        by_seed = [
            each.comparison.runs.pivot(index="seed", columns="manager", values="utility_lost_pct")
            for each in self.scenarios.values()
        ]
        # Both arrays hold losses, with a row for each scenario and a column for each seed.
        own = np.array([each[name] for each in by_seed], float)
        blind = np.array([each["blind"] for each in by_seed], float)
        if not blind.sum(axis=1).all():
            return math.nan, math.nan, math.nan
        ratios = own.sum(axis=1) / blind.sum(axis=1)
        mean = 100 * float(ratios.mean() - 1)
        half = math.nan
        if (np.count_nonzero(blind, axis=1) > 1).all():
            own_of_other_seeds = own.sum(axis=1, keepdims=True) - own
            blind_of_other_seeds = blind.sum(axis=1, keepdims=True) - blind
            without_each_seed = 100 * (own_of_other_seeds / blind_of_other_seeds).mean(axis=0)
            # Multiplied by n - 1, these means have the spread of the jackknife's pseudo-values.
            half = half_width((len(without_each_seed) - 1) * without_each_seed)
        return mean, mean - half, mean + half


def median_latency_ms(scenarios: dict[str, Standings]) -> pd.Series:
    """Return for each method the median, over the scenarios, of its mean latency."""
    means = pd.concat(each.scores["mean_ms"] for each in scenarios.values()).dropna()
    return means.groupby(level=0).median()
