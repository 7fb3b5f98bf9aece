"""This script tunes the managers of the scenarios with plain monitors, on seeds below 1000.

`blind`, `heuristic` and a tree try the same horizons of a restart. At each, `blind` also tries
three values of `restart_chance`, and the other two try two values of `sure`. The scenarios' files
record the horizon that is best for the three together, with each side's best setting there.

Finished runs are kept under build/.
"""

import sys
from typing import NamedTuple

import pandas as pd

import qosdx
from benchmarks.support import KEPT, print_table
from qosdx.diagnosis import Model, train

SEEDS, EPISODES = 10, 150
HORIZON, CHANCE, SURE = "manager.restart_horizon", "manager.restart_chance", "manager.sure"
SURES = [0.75, 0.9]


class Grid(NamedTuple):
    """The values to try in one scenario. Runs are longer where faults last."""

    duration: str
    horizons: list[str]
    chances: list[float]


GRIDS = {
    "confusable-stateful-lasting": Grid("1800s", ["200s", "320s", "500s"], [0.1, 0.15, 0.22]),
    "confusable-plain": Grid("900s", ["140s", "240s"], [0.2, 0.33, 0.5]),
    "confusable-stateful": Grid("900s", ["140s", "240s"], [0.12, 0.2, 0.3]),
    "confusable-lasting": Grid("1800s", ["200s", "400s"], [0.2, 0.33, 0.5]),
    "reference-plain": Grid("900s", ["90s", "180s"], [0.08, 0.15, 0.3]),
}


def losses(scenario: qosdx.Scenario, name: str, model: Model | None, own: dict) -> pd.DataFrame:
    """Return one manager's mean loss, with a row for each horizon and a column for each setting."""
    grid = {HORIZON: GRIDS[scenario.name].horizons} | own
    folder, manager = KEPT / "tune-plain" / scenario.name / name, "diagnosed" if model else name
    found = qosdx.sweep(
        scenario, grid, folder, [manager], seeds=SEEDS, first_seed=0, model=model, jobs=-1
    )
    table = found.means.pivot_table("utility_lost_pct", HORIZON, list(own), sort=False)
    print_table(f"`{name}` on `{scenario.name}`", [HORIZON, *table], table.round(3).itertuples())
    return table


def tune(name: str) -> None:
    scenario = qosdx.load_scenario(name, {"duration": GRIDS[name].duration})
    snapshots = qosdx.generate(scenario, EPISODES, jobs=-1)
    blind = losses(scenario, "blind", None, {CHANCE: GRIDS[name].chances})
    rule, tree = (
        losses(scenario, method, train(snapshots, method), {SURE: SURES})
        for method in ("heuristic", "tree")
    )
    horizon = (blind.min(axis=1) + (rule + tree).min(axis=1)).idxmin()
    chance, sure = blind.loc[horizon].idxmin(), (rule + tree).loc[horizon].idxmin()
    print(f"\nThe best: {HORIZON} {horizon}, {CHANCE} {chance}, {SURE} {sure}", flush=True)


if __name__ == "__main__":
    for each in sys.argv[1:] or GRIDS:
        tune(each)
