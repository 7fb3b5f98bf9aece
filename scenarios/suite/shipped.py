"""The baselines' results that come with qosdx, so that a user need run only their own method."""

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
    """What benchmarks/suite/baselines.py has stored for one suite.

    entries     the journal of a run of the suite with `heuristic` alone
    delay_cost  for some delays, by how many percent each raises the loss of `oracle`
    """

    entries: dict[str, dict[str, Any]]
    delay_cost: dict[str, float]

    def cost_pct(self, latency_ms: float, suite_delay: str) -> float:
        """Return what a latency would cost beyond the suite's delay, or NaN if that is unmeasured.

        Between two measured delays, the cost is taken to grow in proportion to the delay.
        """
        delays_ms = [parse_duration(each) / MS for each in (suite_delay, *self.delay_cost)]
        costs = np.maximum.accumulate([0.0, *self.delay_cost.values()])  # No delay is of any use.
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
    """Tell whether this installation repeats one stored run of `blind` in each scenario.

    A run is chaotic, so the least difference in any decision shows in its totals.
    """
    calls = [(each, Entrant("blind", "blind", None), "0s", seed) for each in scenarios]
    now = pd.DataFrame(workers.map(delayed_totals, calls, progress))
    then = pd.DataFrame(shipped.entries[run_key(each.name, "blind", seed)] for each in scenarios)
    compared = ["utility_lost_pct", "deadline_misses", "alarms", "actions"]
    return bool(np.allclose(now[compared], then[compared], rtol=1e-9, atol=0))
