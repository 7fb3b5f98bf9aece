"""How far `unknown` can be trusted: leave one cause out of training, and see if it is flagged."""

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError
from qosdx.diagnosis.evaluation.trials import Steps
from qosdx.diagnosis.novelty import Novelty
from qosdx.diagnosis.snapshots import Snapshots, source


def leave_one_cause_out(
    pairs: list[tuple[Snapshots, Snapshots]], false_pct: float, seed: int, steps: Steps
) -> pd.DataFrame:
    """For each cause left out: the percentage of its held-out snapshots that are flagged as
    unknown, and that of the other causes' snapshots, which are flagged falsely."""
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
