"""This module computes the part of the study in which the monitors are rich.

Each source of diagnoses runs twice: once the planner weighs all actions by it, and once it narrows
its search to the likeliest cause, as in the paper. All settings are the defaults.
"""

import joblib
import pandas as pd

import qosdx
from benchmarks.support import KEPT
from qosdx.diagnosis import train

SCENARIOS = ("reference", "confusable")
SEEDS, EPISODES = 30, 200


@joblib.Memory(KEPT / "when-diagnosis-pays", verbose=0).cache
def runs(name: str) -> pd.DataFrame:
    """Return the runs of every manager on one scenario. The learned model is that of `auto`."""
    scenario = qosdx.load_scenario(name)
    narrowing = scenario.with_settings({"manager.narrow": True})
    snapshots = qosdx.generate(scenario, EPISODES, jobs=-1)
    learned = train(snapshots)
    entrants = {
        "blind": (scenario, "blind", None),
        "heuristic": (scenario, "diagnosed", train(snapshots, "heuristic")),
        "learned": (scenario, "diagnosed", learned),
        "oracle": (scenario, "oracle", None),
        "learned, narrowed": (narrowing, "diagnosed", learned),
        "oracle, narrowed": (narrowing, "oracle", None),
    }
    return pd.concat(
        qosdx.compare(built, {label: manager}, seeds=SEEDS, model=model, jobs=-1).runs
        for label, (built, manager, model) in entrants.items()
    )
