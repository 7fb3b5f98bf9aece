"""This module computes the half of the study in which the monitors are plain.

It runs `qosdx.benchmark` on two scenarios, and then varies one factor at a time on
`confusable-plain`.
"""

from collections.abc import Iterator
from functools import cache
from typing import Any

import joblib
import pandas as pd

import qosdx
from benchmarks.support import KEPT
from qosdx.diagnosis import Model, train
from qosdx.reports.benchmark import halves, markdown

SEEDS, FEWER_SEEDS, EPISODES = 30, 12, 200
# Naive Bayes is included as an off-the-shelf method whose assumptions do not hold here.
BAYES = "sklearn.naive_bayes:GaussianNB"
METHODS = {
    "confusable-plain": ["knn", "tree", "forest", BAYES],
    "reference-plain": ["knn", "tree", "forest"],
}
# Each method's diagnosis delay was measured once. It is fixed so that the page is reproducible.
DELAYS = {"knn": "140us", "tree": "50us", "forest": "110us", BAYES: "430us", "heuristic": "40us"}

EVERYONE = ("blind", "diagnosed", "oracle")
# Each factor has a scenario key, the managers that it affects, and its values by their labels.
# A value of None leaves the scenario unchanged.
FACTORS: dict[str, tuple[str, tuple[str, ...], dict[str, Any]]] = {
    "Monitors": ("monitors.detail", EVERYONE, {"plain": None, "rate": "rate"}),
    "Noise (%)": ("monitors.noise", EVERYONE, {"2": 0.02, "10": None}),
    "Accuracy (%)": (
        "manager.oracle_accuracy",
        ("oracle",),
        {"0": 0, "70": 0.7, "90": 0.9, "100": None},
    ),
    "Delay (ms)": (
        "manager.diagnosis_delay",
        ("diagnosed",),
        {"0.11": None, "30": "30ms", "300": "300ms", "1,000": "1s"},
    ),
}
_kept = joblib.Memory(KEPT / "when-diagnosis-pays", verbose=0).cache


@_kept
def benchmark(name: str) -> qosdx.Benchmark:
    delays = {method: DELAYS[method] for method in [*METHODS[name], "heuristic"]}
    scenario = qosdx.load_scenario(name)
    return qosdx.benchmark(scenario, METHODS[name], seeds=SEEDS, delays=delays, jobs=-1)


def tables(found: qosdx.Benchmark) -> str:
    """Return two Markdown tables: the results in the control loop, and of diagnosis alone."""
    of_diagnosis, in_the_loop = halves(found)
    return f"{markdown(in_the_loop)}\n{markdown(of_diagnosis)}".rstrip()


def by_factor(as_it_stands: qosdx.Benchmark) -> pd.DataFrame:
    """Return the differences from `blind` in lost utility, for each value of each factor.

    The managers compared are `oracle` and `diagnosed`, which uses a forest. `as_it_stands` supplies
    the runs of the unchanged scenario.
    """
    usual = as_it_stands.comparison.runs.replace({"manager": {"forest": "diagnosed"}})
    return pd.DataFrame(row for factor in FACTORS for row in _rows(factor, usual))


def _rows(factor: str, usual: pd.DataFrame) -> Iterator[dict[str, Any]]:
    key, managers, values = FACTORS[factor]
    for text, value in values.items():
        runs = usual[usual["manager"].isin(["blind", *managers])]
        if value is not None:
            own = pd.concat(_runs(manager, key, value) for manager in managers)
            runs = (
                own if "blind" in managers else pd.concat([own, runs.query("manager == 'blind'")])
            )
        gaps = qosdx.Comparison(runs).differences
        gaps = gaps.query("baseline == 'blind' and metric == 'utility_lost_pct'")
        for gap in gaps.to_dict("records"):
            yield gap | {"factor": factor, "value": text, "varied": value is not None}


@_kept
def _runs(manager: str, key: str, value: Any) -> pd.DataFrame:
    delay = DELAYS["forest"] if manager == "diagnosed" else "0s"
    scenario = qosdx.load_scenario(
        "confusable-plain", {"manager.diagnosis_delay": delay, key: value}
    )
    monitors = [(key, value)] if key.startswith("monitors") else []
    model = _forest(*monitors) if manager == "diagnosed" else None
    return qosdx.compare(scenario, [manager], seeds=FEWER_SEEDS, model=model, jobs=-1).runs


@cache
def _forest(*monitors: tuple[str, Any]) -> Model:
    scenario = qosdx.load_scenario("confusable-plain", dict(monitors))
    return train(qosdx.generate(scenario, EPISODES, jobs=-1), "forest")
