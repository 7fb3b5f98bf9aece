"""This module computes the half of the study in which the monitors are rich.

With rich monitors, a diagnosis narrows the planner's search. `blind` and `diagnosed` each run with
their own tuned settings.
"""

from collections.abc import Iterator

import pandas as pd

import qosdx
from benchmarks.support import KEPT, against_blind
from qosdx.diagnosis import Model, train
from qosdx.reports.benchmark import markdown

SEEDS, DURATION, EPISODES = 30, "900s", 200
MANAGERS = ("blind", "heuristic", "diagnosed", "oracle")
HEADER = ["Scenario", "Load model", "Manager", "Horizons", "Utility lost (%)", "Against blind (%)"]
HEADER += ["Misses (%)", "Actions", "Candidates per alarm"]

# These are the best `horizon` and `fault_horizon` that benchmarks/manager/tune_horizons.py found
# for each scenario and load model. `heuristic` and `oracle` narrow the search as `diagnosed` does,
# so they take its settings.
TUNED = {
    ("reference", "itemised"): {"blind": ("15s", "90s"), "diagnosed": ("30s", "20s")},
    ("reference", "totals"): {"blind": ("15s", "20s"), "diagnosed": ("15s", "20s")},
    ("confusable", "itemised"): {"blind": ("60s", "90s"), "diagnosed": ("60s", "45s")},
    ("confusable", "totals"): {"blind": ("30s", "20s"), "diagnosed": ("15s", "45s")},
}


def table() -> str:
    """Return a Markdown table of every manager, on both scenarios and under both load models."""
    rows = []
    for name in "reference", "confusable":
        scenario = qosdx.load_scenario(name, {"duration": DURATION})
        snapshots = qosdx.generate(scenario, EPISODES, jobs=-1)
        models = {"diagnosed": train(snapshots), "heuristic": train(snapshots, "heuristic")}
        for load_model in "itemised", "totals":
            rows += _rows(scenario, load_model, models)
    return markdown(pd.DataFrame(rows, columns=HEADER)).rstrip()


def _rows(scenario: qosdx.Scenario, load_model: str, models: dict[str, Model]) -> Iterator[list]:
    tuned = TUNED[scenario.name, load_model]
    horizons = {manager: tuned.get(manager, tuned["diagnosed"]) for manager in MANAGERS}
    runs = [_runs(scenario, m, models.get(m), load_model, *horizons[m]) for m in MANAGERS]
    found = qosdx.Comparison(pd.concat(runs))
    gaps = found.differences.query("baseline == 'blind' and metric == 'utility_lost_pct'")
    against = {gap.manager: against_blind(gap) for gap in gaps.itertuples()}
    for row in found.means.itertuples():
        yield [
            *((scenario.name, load_model) if row.manager == "blind" else ("", "")),
            row.manager,
            ", ".join(horizons[row.manager]),
            f"{row.utility_lost_pct:.2f}",
            against.get(row.manager, "-"),
            f"{row.miss_pct:.2f}",
            f"{row.actions:,.0f}",
            f"{row.candidates_per_alarm:.0f}",
        ]


def _runs(
    scenario: qosdx.Scenario, manager: str, model: Model | None, *settings: str
) -> pd.DataFrame:
    keys = "manager.load_model", "manager.horizon", "manager.fault_horizon"
    cell = {key: [value] for key, value in zip(keys, settings, strict=True)}
    folder = KEPT / "when-diagnosis-pays" / scenario.name / manager
    who = "diagnosed" if model else manager
    found = qosdx.sweep(scenario, cell, folder, [who], seeds=SEEDS, model=model, jobs=-1)
    return found.runs.assign(manager=manager)
