"""Small labelled tables with a known structure."""

import numpy as np
import pandas as pd

FEATURES = ["cpu_pct", "memory_mb", "wait_ms"]
CAUSES = ("hog", "leak", "surge")


def snapshots(episodes=18, rows=4, causes=CAUSES, noise=1.0, seed=0):
    """Cause i lifts feature i by 10 units, and the features' units differ widely."""
    rng = np.random.default_rng(seed)
    episode = np.repeat(np.arange(episodes), rows)
    code = episode % len(causes)
    signal = 10 * np.eye(3)[code % 3] * (1 + code[:, None] // 3)
    values = (20 + signal + rng.normal(0, noise, signal.shape)) * [1, 1000, 0.001]
    return pd.DataFrame(values, columns=FEATURES).assign(
        cause=np.array(causes)[code], episode=[f"run {seed}-{number}" for number in episode]
    )
