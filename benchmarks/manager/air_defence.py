"""This script compares the managers with `blind` on the scenario `air-defence`.

It also measures how often a diagnosis finds the faulty part that makes a chain late, against four
simpler rankings of the suspects. All managers have the settings of the scenario.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import qosdx
from benchmarks.support import against_blind, loss_gaps, print_table
from qosdx.diagnosis import Model, train
from qosdx.scenarios.experiments.bound import least_loss_pct

SEEDS = range(1000, 1030)
EPISODES = 240  # This gives twenty training episodes for each of the twelve causes.
METHODS = ("heuristic", "knn", "tree", "forest")
RANKINGS = ("diagnosis", "most deviant feature", "harm alone", "suspicion alone", "chance")


def deviations(rows: pd.DataFrame, healthy: pd.DataFrame, features: Iterable[str]) -> pd.Series:
    """Return the baseline's score for each suspect: the largest absolute z-score of its features.

    The z-scores are taken against healthy suspects of the same kind (task, node or link).
    """
    kind, features = ["is_task", "is_node", "is_link"], list(features)
    usual = healthy.groupby(kind)[[name for name in features if name not in kind]]
    kinds = pd.MultiIndex.from_frame(rows[kind])
    mean, spread = usual.mean().loc[kinds], usual.std().loc[kinds] + 1e-9
    scores = abs(rows[mean.columns].to_numpy() - mean.to_numpy()) / spread.to_numpy()
    return pd.Series(scores.max(axis=1), rows.index)


def places(rows: pd.DataFrame, scores: pd.Series, incident: float) -> list[float]:
    """Return the probabilities that the fault's target ranks first, and among the first three.

    The first two of the four values rank the target among all suspects. The last two rank it among
    the healthy ones only, and so leave out other suspects that have a fault too. Ties are broken at
    random, which is why the values are probabilities.
    """
    is_target, found = rows["meta_incident"] == incident, []
    if not is_target.any():
        return [0.0] * 4
    own = scores[is_target].max()
    for rivals in scores[~is_target], scores[rows["cause"] == "healthy"]:
        above, equal = (rivals > own).sum(), (rivals == own).sum() + 1
        found += [float(np.clip((top - above) / equal, 0, 1)) for top in (1, 3)]
    return found


def located(result: qosdx.Result, healthy: pd.DataFrame, features: Iterable[str]) -> list[list]:
    """Return a row for each ranking and each fault that makes a chain late.

    A row holds the ranking's name, the fault's cause and the four values of `places`. The suspects
    are ranked at the fault's first `chain_late` alarm.
    """
    alarms, diagnoses = result.alarms, result.diagnoses
    late = alarms[alarms["kind"] == "chain_late"].dropna(subset="incident")
    # The snapshots of the alarms and the diagnoses correspond row by row.
    snapshots = result.snapshots.query("meta_alarm != 'follow_up'").reset_index(drop=True)
    snapshots = snapshots.assign(alarm=diagnoses["alarm"])
    found = []
    for alarm in late.drop_duplicates("incident").itertuples():
        rows = snapshots[snapshots["alarm"] == alarm.alarm]
        said = diagnoses[diagnoses["alarm"] == alarm.alarm].set_index("target")
        scores = (
            -rows["meta_target"].map(said["rank"]),
            deviations(rows, healthy, features),
            rows["meta_target"].map(said["harm"]),
            rows["meta_target"].map(said["suspicion"]),
            pd.Series(0.0, rows.index),
        )
        for ranking, own in zip(RANKINGS, scores, strict=True):
            found.append([ranking, alarm.cause, *places(rows, own, alarm.incident)])
    return found


def one_run(
    scenario: qosdx.Scenario, name: str, model: Model | None, seed: int, healthy: pd.DataFrame
) -> tuple[dict, list[list]]:
    """Run one manager on one seed, and return its totals and its rows from `located`.

    The name "bound" stands for no manager, but for a lower bound on the utility that any manager
    loses.
    """
    row = {"manager": name, "seed": seed}
    if name == "bound":
        return row | {"utility_lost_pct": least_loss_pct(scenario, seed)}, []
    manager = "diagnosed" if model else name
    simulation = qosdx.Simulation(scenario, seed=seed, manager=manager, model=model, reasons=False)
    result = simulation.finish()
    found = located(result, healthy, model.features) if model else []
    return row | result.totals, [[name, *each] for each in found]


def report(scenario: qosdx.Scenario, table: pd.DataFrame, seeds: range) -> None:
    entrants = dict.fromkeys(("none", "first-fit", "blind", "oracle", "bound"))
    entrants |= {method: train(table, method) for method in METHODS}
    healthy = table[table["cause"] == "healthy"]
    calls = [(scenario, *entrant, seed, healthy) for seed in seeds for entrant in entrants.items()]
    runs, ranked = zip(*Parallel(-1)(delayed(one_run)(*call) for call in calls), strict=True)

    comparison = qosdx.Comparison(pd.DataFrame(runs))
    gaps = loss_gaps(comparison)
    gap_of = {gap.manager: against_blind(gap) for gap in gaps.itertuples()}
    means = comparison.runs.groupby("manager", sort=False).mean(numeric_only=True)
    columns = ["utility_lost_pct", "miss_pct", "hard_failures", "actions"]
    rows = [[name, *own.round(2), gap_of.get(name, "")] for name, own in means[columns].iterrows()]
    print_table("Managers", ["", *columns, "Difference from blind (%)"], rows)

    shares = ["first", "in three", "first of the sound", "in three of the sound"]
    found = pd.DataFrame(
        [each for own in ranked for each in own], columns=["runs", "ranking", "cause", *shares]
    )
    of_forest = found.query("runs == 'forest' and ranking == 'diagnosis'")
    for own, keys in (found, ["runs", "ranking"]), (of_forest, ["runs", "cause"]):
        groups = own.groupby(keys, sort=False)[shares]
        rows = [[*key, len(each), *(100 * each.mean()).round()] for key, each in groups]
        print_table("Incidents whose target ranks (%)", [*keys, "incidents", *shares], rows)


def main() -> None:
    scenario = qosdx.load_scenario("air-defence")
    table = qosdx.generate(scenario, EPISODES, jobs=-1)
    report(scenario, table, SEEDS)


if __name__ == "__main__":
    main()
