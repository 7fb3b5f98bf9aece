"""An example of a method on series. It learns nothing, and reads only the tasks' CPU.

Copy it to mine.py, and run: qosdx benchmark --suite 1 --quick --method mine:WorkOrSpin
"""

import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

PRIOR_ODDS = 0.5  # One busy task in three has a runaway thread.
NOISE = 0.25  # A change in the logarithm of a task's CPU is uncertain by this much.
# The elasticity is the share of a change in the declared CPU that the measured CPU follows.
OF_WORK, OF_SPIN = 0.8, 0.15


class WorkOrSpin:
    """Blames the task whose CPU has risen most above what it declares, and then tells why.

    More work follows the task's level, and a runaway thread does not. The manager's probes change
    the level, and the CPU's elasticity then tells the two apart.
    """

    def rank(self, series: pd.DataFrame, start: float) -> dict[str, dict[str, float]]:
        """Return for each task of a simulated system the chances of a runaway and of a surge."""
        tasks = [name.removesuffix(":replicas") for name in series if name.endswith(":replicas")]
        since = series.index >= start
        with warnings.catch_warnings(action="ignore"):  # A task that is down has no readings.
            used, declared = (
                np.log(series[[f"{task}:{metric}" for task in tasks]].to_numpy())
                for metric in ("cpu_pct", "declared_cpu_pct")
            )
            excess = used - declared
            rise = np.nanmean(excess[since], axis=0) - np.nanmean(excess[~since], axis=0)
            steps, answers = np.diff(declared[since], axis=0), np.diff(used[since], axis=0)
            squares = np.nansum(steps**2, axis=0)
            elasticity = np.nansum(steps * answers, axis=0) / squares
            variance = NOISE**2 * (1 / squares + 1)  # Ramps add an error that no steps remove.
            # This is the logarithm of the likelihood ratio of two normal distributions.
            evidence = (OF_WORK - OF_SPIN) * ((OF_WORK + OF_SPIN) / 2 - elasticity) / variance

        faulty = np.nan_to_num(np.tanh(rise / NOISE)).clip(min=0)
        runaway = faulty * expit(np.log(PRIOR_ODDS) + np.nan_to_num(evidence))
        return {
            task: {"runaway": runaway[at], "surge": faulty[at] - runaway[at]}
            for at, task in enumerate(tasks)
        }
