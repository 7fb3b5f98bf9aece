"""The figures that scripts in benchmarks/ work out themselves."""

import numpy as np
import pandas as pd
import pytest
from builders import fault, task
from chain_builders import pipeline

from benchmarks.characterization.shifts import DAY, found_pct, with_steps
from benchmarks.manager.air_defence import RANKINGS, deviations, located, places
from qosdx import run


def test_a_place_is_counted_among_all_and_among_the_sound_with_ties_drawn_by_lot():
    rows = pd.DataFrame(
        {
            "meta_incident": [7, 8, np.nan, np.nan, np.nan, np.nan],
            "cause": ["surge", "crash", *["healthy"] * 4],
        }
    )
    assert places(rows, pd.Series([5, 9, 1, 1, 1, 1]), 7) == [0, 1, 1, 1]
    assert places(rows, pd.Series([5, 9, 5, 5, 5, 1]), 7) == [0, 2 / 4, 1 / 4, 3 / 4]
    assert places(rows, pd.Series([5, 9, 1, 1, 1, 1]), 6) == [0] * 4


def test_a_deviation_is_the_largest_z_score_among_suspects_of_one_kind():
    def suspects(is_task, cpu, delay):
        kinds = {"is_task": is_task, "is_node": 1 - np.array(is_task), "is_link": 0}
        return pd.DataFrame(kinds | {"cpu": cpu, "delay": delay})

    healthy = suspects([1, 1, 1, 0, 0, 0], [1, 2, 3, 10, 20, 30], [0, 1, 2, 0, 1, 2])
    rows = suspects([1, 0, 0], [10, 10, 20], [1, 1, 5])
    assert deviations(rows, healthy, rows.columns).tolist() == pytest.approx([8, 1, 4])


def test_each_incident_is_ranked_once_at_its_chains_first_late_alarm():
    script = [fault("congested_link", "n2~n3", size=0.9)]
    more = [task("idle", wcet="1ms", count=4)]
    built = pipeline({"manager.dry_run": True}, "20s", faults={"script": script}, more=more)
    result = run(built, manager="oracle")
    snapshots = result.snapshots
    features = ["is_task", "is_node", "is_link", "link_delay_ratio"]
    found = located(result, snapshots.query("cause == 'healthy'"), features)
    assert (result.alarms["kind"] == "chain_late").sum() > 1
    assert found[:-1] == [[ranking, "congested_link", 1, 1, 1, 1] for ranking in RANKINGS[:-1]]
    # The suspects are three stages, three nodes, two links and the cluster.
    assert found[-1] == ["chance", "congested_link", 1 / 9, 3 / 9, 1 / 9, 3 / 9]


def test_an_injected_step_counts_as_found_only_within_a_day_and_with_its_sign():
    stepped, steps = with_steps(pd.DataFrame(np.zeros((10 * DAY, 4))), 20, seed=0)
    assert stepped.diff().abs().idxmax().tolist() == steps["start"].tolist()
    assert stepped.diff().sum().tolist() == (20 * steps["sign"]).tolist()
    found = steps.assign(server=steps.index, kind="shift", before=0, after=steps["sign"])
    found.loc[0, "start"] += DAY
    found.loc[1, "start"] += DAY + 1
    found.loc[2, "after"] *= -1
    assert found_pct(found, steps) == 50
