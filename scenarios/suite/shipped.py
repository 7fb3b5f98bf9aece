"""The baselines' results that come with qosdx, so that a user need run only their own method.

They are stored as the entries of a *journal*, the record of finished runs from which a suite
resumes. Before they are used, `reproduced` checks that this installation gives the same results.
"""

import gzip
import json
import math
from collections.abc import Sequence
from importlib.resources import files
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qosdx.core.progress import Progress
from qosdx.core.units import MS, parse_duration
from qosdx.scenarios.experiments.benchmarking import delayed_totals
from qosdx.scenarios.experiments.entrants import Entrant
from qosdx.scenarios.experiments.workers import Workers
from qosdx.scenarios.files.scenario import Scenario


class Shipped(NamedTuple):
    """The results that benchmarks/suite/baselines.py has stored for one suite.

    Attributes:
        entries: The journal of the suite with `heuristic` as its only method. A `run_key` leads to
            a run's totals, and a scenario's name to the scores in that scenario.
        delay_cost: For some delays of diagnosis, such as "100ms", the percentage by which each
            raises the utility that `oracle` loses. The delays are in ascending order.
    """

    entries: dict[str, dict[str, Any]]
    delay_cost: dict[str, float]

    def cost_pct(self, latency_ms: float, suite_delay: str) -> float:
        """Return the percentage by which a diagnoser's latency would raise the loss of utility.

        The cost is interpolated linearly between the measured delays. It is NaN beyond the longest.

        Args:
            latency_ms: The real time that one diagnosis takes.
            suite_delay: The delay that the suite simulates anyway. A latency up to it costs 0.
        """
        delays_ms = [parse_duration(each) / MS for each in (suite_delay, *self.delay_cost)]
        # A longer delay cannot truly help, so the running maximum keeps the cost from falling.
        costs = np.maximum.accumulate([0.0, *self.delay_cost.values()])
        return float(np.interp(latency_ms, delays_ms, costs, right=math.nan))


def file_name(version: int) -> str:
    """Return the name of a suite's file of baselines, which lies beside this module."""
    return f"baselines-{version}.json.gz"


def load_shipped(version: int) -> Shipped:
    """Return the stored baselines of a suite."""
    data = (files("qosdx.scenarios.suite") / file_name(version)).read_bytes()
    return Shipped(**json.loads(gzip.decompress(data)))


def run_key(scenario: str, manager: str, seed: int) -> str:
    """Return the name of one run's entry in a journal."""
    return json.dumps([scenario, manager, seed])


def reproduced(
    shipped: Shipped,
    scenarios: Sequence[Scenario],
    seed: int,
    workers: Workers,
    progress: Progress | None = None,
) -> bool:
    """Return whether this installation reproduces one stored run of `blind` in each scenario.

    One run is enough, because a run is chaotic: the least difference in any decision shows in its
    totals.

    Args:
        shipped: The stored results.
        scenarios: The suite's scenarios.
        seed: The seed of the runs to repeat, which must be among the stored ones.
        workers: The processes or machines that do the runs.
        progress: A function that is told the number of runs done, and their total.
    """
    calls = [(each, Entrant("blind", "blind", None), "0s", seed) for each in scenarios]
    repeated = pd.DataFrame(workers.map(delayed_totals, calls, progress))
    stored = pd.DataFrame(shipped.entries[run_key(each.name, "blind", seed)] for each in scenarios)
    compared = ["utility_lost_pct", "deadline_misses", "alarms", "actions"]
    return bool(np.allclose(repeated[compared], stored[compared], rtol=1e-9, atol=0))
