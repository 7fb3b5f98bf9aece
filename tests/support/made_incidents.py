"""Small incidents with a known answer, and locators whose answers can be worked out by hand."""

import numpy as np
import pandas as pd

from qosdx.diagnosis import Incident


def made_incident(seed, cause="hog", targets=5, group=None):
    """A `hog` triples one target's CPU, and a `delay` its latency. Another's memory jumps."""
    rng = np.random.default_rng(seed)
    names = [f"s{at}" for at in range(targets)]
    sizes = {"cpu_pct": 20, "latency_s": 0.05, "memory_mb": 300}
    series = pd.DataFrame(
        {
            f"{name}:{metric}": size * rng.uniform(0.5, 2) * rng.normal(1, 0.05, 16)
            for name in names
            for metric, size in sizes.items()
        },
        pd.Index(60.0 * np.arange(16), name="time"),
    )
    target, bystander = rng.choice(names, 2, replace=False).tolist()
    series.loc[700:, f"{target}:{'cpu_pct' if cause == 'hog' else 'latency_s'}"] *= 3
    series.loc[700:, f"{bystander}:memory_mb"] *= 10
    return Incident(series, 700.0, target, cause, group or f"g{seed}", f"i{seed}")


def made_incidents(count, first_seed=0, **more):
    seeds = range(first_seed, first_seed + count)
    return [made_incident(seed, ("hog", "delay")[seed % 2], **more) for seed in seeds]


class Says:
    """Gives every target the same answer, or the answer that a function makes of the names."""

    def __init__(self, answer=1.0):
        self.answer = answer

    def rank(self, series, start):
        names = list(dict.fromkeys(column.rpartition(":")[0] for column in series))
        return self.answer(names) if callable(self.answer) else dict.fromkeys(names, self.answer)
