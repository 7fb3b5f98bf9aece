"""This script measures how often a comparison's 95% intervals contain the true difference.

The losses are synthetic, so the true difference is known. Their distribution over the seeds is
skewed.
"""

import numpy as np

from benchmarks.support import print_table
from qosdx.scenarios.experiments.paired import half_width, relative_pct

TRIALS = 10_000
# The manager loses 10% less than its baseline on average, and that ratio varies by 10% from seed to
# seed.
RATIO, SCATTER = 0.9, 0.1


def coverage(seeds: int, skew: float, trials: int = TRIALS) -> tuple[float, float]:
    """Return the shares of trials in which the absolute and the relative interval hold the truth.

    The baseline's loss is lognormal, and `skew` is the standard deviation of its logarithm.
    """
    rng = np.random.default_rng(0)
    # The first argument gives the baseline's losses a mean of 1.
    baselines = rng.lognormal(-(skew**2) / 2, skew, (trials, seeds))
    owns = RATIO * baselines * rng.lognormal(-(SCATTER**2) / 2, SCATTER, (trials, seeds))
    absolute = relative = 0
    for own, baseline in zip(owns, baselines, strict=True):
        absolute += abs((own - baseline).mean() - (RATIO - 1)) <= half_width(own - baseline)
        _, low, high = relative_pct(own, baseline)
        relative += low <= 100 * (RATIO - 1) <= high
    return absolute / trials, relative / trials


def main() -> None:
    rows = [
        [skew, seeds, *(f"{share:.1%}" for share in coverage(seeds, skew))]
        for skew in (0.5, 1.0)
        for seeds in (5, 10, 30)
    ]
    print_table(
        "Coverage", ["Skew (sigma of the logarithm)", "Seeds", "Absolute", "Relative"], rows
    )


if __name__ == "__main__":
    main()
