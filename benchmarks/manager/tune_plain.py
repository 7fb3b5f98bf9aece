"""This script tunes the managers of the scenarios with plain monitors, on seeds below 1000.

`blind` and `diagnosed` try the same horizons, and share those that are best for the two together.
`blind` also tries three values of `restart_chance`. The result of a single cell of the grid is too
noisy to choose by, so each value is judged by its mean over the other settings.

The best settings are recorded in the scenarios' files. Finished runs are kept under build/.
"""

import sys

import pandas as pd

import qosdx
from benchmarks.support import KEPT, print_table
from qosdx.diagnosis import train

SEEDS, DURATION, EPISODES = 8, "900s", 200
KEYS = ["manager.horizon", "manager.fault_horizon", "manager.restart_horizon"]
# Actions cost more in `confusable-plain` and take longer to pay off, so its grid lies higher.
GRIDS = {
    "confusable-plain": [["20s", "40s", "80s"], ["30s", "60s"], ["120s", "240s", "480s"]],
    "reference-plain": [["10s", "20s"], ["15s", "30s"], ["45s", "90s", "180s"]],
}
CHANCE, CHANCES = "manager.restart_chance", [0.15, 0.3, 0.6]
LOST = "utility_lost_pct"


def tune(name: str) -> None:
    # The tuned keys are reset to their defaults, so that an earlier tuning cannot sway this one.
    defaults = dict.fromkeys([*KEYS, CHANCE])
    scenario = qosdx.load_scenario(name, {"duration": DURATION, **defaults})
    model = train(qosdx.generate(scenario, EPISODES, jobs=-1), "forest")
    grid = dict(zip(KEYS, GRIDS[name], strict=True))

    def means(manager: str, grid: dict[str, list]) -> pd.DataFrame:
        folder, more = KEPT / "tune-plain" / name / manager, {"model": model, "jobs": -1}
        return qosdx.sweep(
            scenario, grid, folder, [manager], seeds=SEEDS, first_seed=0, **more
        ).means

    blind, diagnosed = means("blind", grid | {CHANCE: CHANCES}), means("diagnosed", grid)
    # For each restart horizon, `blind` is judged with the restart chance that is best there.
    by_chance = blind.pivot_table(LOST, KEYS[-1], CHANCE, sort=False)
    chance = by_chance.idxmin(axis=1)
    both = pd.concat([blind[blind[CHANCE] == blind[KEYS[-1]].map(chance)], diagnosed])
    print_table(f"`blind` on `{name}`", [KEYS[-1], *CHANCES], by_chance.round(3).itertuples())
    best = {}
    for key in KEYS:
        table = both.pivot_table(LOST, key, "manager", sort=False)
        print_table(f"Both on `{name}`", [key, *table], table.round(3).itertuples())
        best[key] = table.mean(axis=1).idxmin()
    print(f"\nThe best: {best | {CHANCE: float(chance[best[KEYS[-1]]])}}", flush=True)


if __name__ == "__main__":
    for each in sys.argv[1:] or GRIDS:
        tune(each)
