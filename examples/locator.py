"""An example of a method on series. It learns nothing, and reads only the tasks' CPU.

Copy it to mine.py, and run: qosdx benchmark --suite 1 --quick --method mine:WorkOrSpin
"""

import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

PRIOR_ODDS = 0.5  # One busy task in three has a runaway thread.
NOISE = 0.15  # The logarithm of a task's CPU varies by this much from reading to reading.


class WorkOrSpin:
    """Blames the task whose CPU has risen most above what it declares, and then tells why.

    More work is a multiple of the declared CPU, so it follows the task's level. A runaway thread
    adds the same amount at every level. The manager's probes change the level, and the readings
    then fit one of the two stories better than the other.
    """

    def rank(self, series: pd.DataFrame, start: float) -> dict[str, dict[str, float]]:
        """Return for each task the chances of a runaway and of a surge."""
        tasks = [name.removesuffix(":replicas") for name in series if name.endswith(":replicas")]
        used = series[[f"{task}:cpu_pct" for task in tasks]].to_numpy()
        declared = series[[f"{task}:declared_cpu_pct" for task in tasks]].to_numpy()
        since = series.index >= start
        with warnings.catch_warnings(action="ignore"):  # A task that is down has no readings.
            load = np.log(used / declared)
            rise = np.nanmean(load[since], axis=0) - np.nanmean(load[~since], axis=0)
            spin = np.nanmean((used - declared)[since], axis=0).clip(min=0)
            misfit_of_work = np.nanvar(load[since], axis=0)
            misfit_of_spin = np.nanvar(np.log(used / (declared + spin))[since], axis=0)

        # These are the logarithm of the likelihood ratio, and the chance of any fault.
        evidence = np.nan_to_num(since.sum() * (misfit_of_work - misfit_of_spin) / (2 * NOISE**2))
        faulty = np.tanh(np.nan_to_num(rise).clip(min=0) / (2 * NOISE))
        runaway = faulty * expit(np.log(PRIOR_ODDS) + evidence)
        return {
            task: {"runaway": runaway[at], "surge": faulty[at] - runaway[at]}
            for at, task in enumerate(tasks)
        }
