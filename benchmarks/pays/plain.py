"""This module computes the part of the study in which the monitors are plain.

It runs `qosdx.benchmark` on each scenario, and then varies one factor at a time on the one in which
diagnosis pays.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import joblib
import pandas as pd

import qosdx
from benchmarks.support import KEPT
from qosdx.diagnosis import Model, train

SEEDS, FEWER_SEEDS, EPISODES = 30, 12, 400
PAYS, NOISY = "confusable-stateful-lasting", "the same, with shared noise"
# Each row of the study has a scenario, and the settings that are changed in it.
CELLS: dict[str, tuple[str, dict[str, Any]]] = {
    "confusable-plain": ("confusable-plain", {}),
    "confusable-lasting": ("confusable-lasting", {}),
    "confusable-stateful": ("confusable-stateful", {}),
    PAYS: (PAYS, {}),
    NOISY: (PAYS, {"cluster.cost_noise": 0.2}),
    "reference-plain": ("reference-plain", {}),
}
# Each method's diagnosis delay was measured once. It is fixed so that the page is reproducible.
DELAYS = {"knn": "90us", "tree": "80us", "forest": "45us", "heuristic": "50us"}

EVERYONE = ("blind", "diagnosed", "oracle")
# Each factor has a scenario key, the managers that it affects, and its values.
FACTORS: list[tuple[str, tuple[str, ...], list[Any]]] = [
    ("monitors.detail", EVERYONE, ["rate"]),
    ("monitors.noise", EVERYONE, [0.02]),
    ("manager.oracle_accuracy", ("oracle",), [0, 0.7, 0.9]),
    ("manager.diagnosis_delay", ("diagnosed",), ["30ms", "300ms", "1s"]),
]
_kept = joblib.Memory(KEPT / "when-diagnosis-pays", verbose=0).cache


@_kept
def benchmark(cell: str) -> qosdx.Benchmark:
    scenario = qosdx.load_scenario(*CELLS[cell])
    return qosdx.benchmark(scenario, episodes=EPISODES, seeds=SEEDS, delays=DELAYS, jobs=-1)


def by_factor() -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield each varied setting, with its runs and those of `blind` on the same seeds."""
    unchanged = benchmark(PAYS).comparison.runs.groupby("manager").head(FEWER_SEEDS)
    yield "none", unchanged.replace({"manager": {"forest": "diagnosed"}})
    usual = unchanged.query("manager == 'blind'")
    for key, managers, values in FACTORS:
        for value in values:
            runs = [_runs(manager, key, value) for manager in managers]
            yield f"{key} = {value}", pd.concat(runs if "blind" in managers else [usual, *runs])


@_kept
def _runs(manager: str, key: str, value: Any) -> pd.DataFrame:
    delay = DELAYS["forest"] if manager == "diagnosed" else "0s"
    scenario = qosdx.load_scenario(PAYS, {"manager.diagnosis_delay": delay, key: value})
    model = _forest(key, value) if manager == "diagnosed" else None
    return qosdx.compare(scenario, [manager], seeds=FEWER_SEEDS, model=model, jobs=-1).runs


@cache
def _forest(key: str, value: Any) -> Model:
    """Return the forest for a varied setting. Only other monitors need one of their own."""
    if not key.startswith("monitors"):
        return benchmark(PAYS).evaluation.models["forest"]
    scenario = qosdx.load_scenario(PAYS, {key: value})
    return train(qosdx.generate(scenario, EPISODES, jobs=-1), "forest")
