"""A test of the answer "unknown": leave a cause out of training, and see if it is flagged."""

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError
from qosdx.diagnosis.evaluation.trials import Steps
from qosdx.diagnosis.novelty import Novelty
from qosdx.diagnosis.snapshots import Snapshots, source


def leave_one_cause_out(
    pairs: list[tuple[Snapshots, Snapshots]], false_pct: float, seed: int, steps: Steps
) -> pd.DataFrame:
    """Measure, for each cause in turn, how often it is flagged as unknown if training lacks it.

    Args:
        pairs: The training snapshots and the test snapshots of each split.
        false_pct: The percentage of snapshots of known causes that the limit is set to flag.
        seed: The seed of the folds on which that limit is set.
        steps: The progress counter, which gets one step for each cause.

    Returns:
        A row for each `cause`, with its number of test `snapshots`, the `flagged_pct` of them, and
        the `false_flag_pct` of the other causes' snapshots.

    Raises:
        InputError: If too little is left to train on without a cause, `false_pct` is not between 0
            and 100, or a cause is named "unknown".
    """
    causes = np.unique(np.concatenate([unseen.causes for _, unseen in pairs])).tolist()
    rows = []
    for cause in steps.over(causes):
        flags, left_out = [], []
        for seen, unseen in pairs:
            others = seen.take(np.flatnonzero(seen.causes != cause))
            if not len(others):
                raise InputError(
                    f"{source(seen.values)} has too little besides {cause!r} to leave it out. "
                    "Add episodes of other causes, or drop --unknown-pct."
                )
            novelty = Novelty.calibrated(others, false_pct, seed)
            flags += [novelty.flags(row) for row in unseen.values.to_numpy()]
            left_out += (unseen.causes == cause).tolist()
        rates = 100 * pd.Series(flags).groupby(np.array(left_out)).mean()
        rows.append((cause, sum(left_out), rates.get(True), rates.get(False, np.nan)))
    return pd.DataFrame(rows, columns=["cause", "snapshots", "flagged_pct", "false_flag_pct"])
