"""This module computes the part of the study in which the monitors are plain.

It trains each method and runs each manager on each scenario. It then varies one factor at a time on
the scenario in which diagnosis pays.
"""

from collections.abc import Iterator
from typing import Any

import joblib
import pandas as pd

import qosdx
from benchmarks.support import KEPT
from qosdx.diagnosis import train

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

MANAGERS = ("blind", "heuristic", "knn", "tree", "forest", "oracle")

EVERYONE = ("blind", "forest", "oracle")
# Each factor has a scenario key, the managers that it affects, and its values.
FACTORS: list[tuple[str, tuple[str, ...], list[Any]]] = [
    ("monitors.detail", EVERYONE, ["rate"]),
    ("monitors.noise", EVERYONE, [0.02]),
    ("manager.oracle_accuracy", ("oracle",), [0, 0.7, 0.9]),
    ("manager.diagnosis_delay", ("forest",), ["30ms", "300ms", "1s"]),
]
_kept = joblib.Memory(KEPT / "when-diagnosis-pays", verbose=0).cache


def runs(cell: str) -> pd.DataFrame:
    """Return the runs of every manager in one row of the study."""
    name, settings = CELLS[cell]
    return pd.concat(_runs(name, settings, manager, SEEDS) for manager in MANAGERS)


def by_factor() -> Iterator[tuple[str, pd.DataFrame]]:
    """Yield each varied setting, with its runs and those of `blind` on the same seeds."""
    unchanged = runs(PAYS).groupby("manager").head(FEWER_SEEDS)
    yield "none", unchanged
    usual_blind = unchanged.query("manager == 'blind'")
    for key, managers, values in FACTORS:
        for value in values:
            found = [_runs(PAYS, {key: value}, manager, FEWER_SEEDS) for manager in managers]
            if "blind" not in managers:
                found.insert(0, usual_blind)
            yield f"{key} = {value}", pd.concat(found)


@_kept
def _runs(name: str, settings: dict[str, Any], manager: str, seeds: int) -> pd.DataFrame:
    """Return the runs of one manager. A method's name stands for `diagnosed` with that method."""
    delay = {"manager.diagnosis_delay": DELAYS.get(manager, "0s")}
    scenario = qosdx.load_scenario(name, delay | settings)
    if manager not in DELAYS:
        return qosdx.compare(scenario, [manager], seeds=seeds, jobs=-1).runs
    # A method is trained again for another system or other monitors, but not for another delay.
    of_the_system = {key: value for key, value in settings.items() if key not in delay}
    model = train(_snapshots(name, of_the_system), manager)
    return qosdx.compare(scenario, {manager: "diagnosed"}, seeds=seeds, model=model, jobs=-1).runs


@_kept
def _snapshots(name: str, settings: dict[str, Any]) -> pd.DataFrame:
    return qosdx.generate(qosdx.load_scenario(name, settings), EPISODES, jobs=-1)
