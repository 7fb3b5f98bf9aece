"""What must hold for any valid scenario under any manager."""

import json

import pytest
from random_scenarios import anything, chained, reshaped, roomy

from qosdx import compare, run
from qosdx.rms.plan.managers import MANAGERS
from qosdx.scenarios.experiments.training import Training

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("error")]
HEURISTIC = Training("heuristic")


@pytest.mark.parametrize("seed", range(49))
def test_a_run_ends_and_accounts_for_every_job(seed):
    manager = list(MANAGERS)[seed % len(MANAGERS)]
    result = run(anything(seed), seed=seed, manager=manager, model=HEURISTIC)
    ends = result.tasks[["completed", "aborted", "cancelled", "pending_at_end"]].sum(axis=1)
    assert ends.tolist() == result.tasks["released"].tolist()
    assert -1e-9 <= result.totals["utility_lost_pct"] <= 100
    assert result.totals["deadline_misses"] <= result.totals["released"]
    json.dumps(result.totals, allow_nan=False)


@pytest.mark.parametrize("seed", range(10))
def test_with_room_exact_monitors_and_no_fault_no_manager_loses_to_none(seed):
    lost = compare(roomy(seed), seeds=1, model=HEURISTIC).runs.set_index("manager")
    assert lost["utility_lost_pct"].max() <= lost["utility_lost_pct"]["none"] + 1e-9


@pytest.mark.parametrize("seed", range(42))
def test_a_run_with_chains_accounts_for_every_instance_and_moves_nothing_pinned(seed):
    manager, built = list(MANAGERS)[seed % len(MANAGERS)], chained(anything(seed), seed)
    if seed % 2:
        built = reshaped(built, seed)
    result = run(built, seed=seed, manager=manager, model=HEURISTIC)
    assert result.losses["lost_pct"].sum() == pytest.approx(result.totals["utility_lost_pct"])
    ends = result.chains[["completed", "lost", "cancelled", "pending_at_end"]].sum(axis=1)
    assert ends.tolist() == result.chains["released"].tolist()
    assert -1e-9 <= result.totals["utility_lost_pct"] <= 100
    json.dumps(result.totals, allow_nan=False)
    pinned = result.actions["task"].isin([task.name for task in built.file.tasks if task.pinned])
    assert set(result.actions["action"][pinned]) <= {"lower_qos", "raise_qos", "restart", "admit"}


@pytest.mark.parametrize("seed", range(4))
def test_no_manager_disturbs_chains_that_have_room_and_time(seed):
    built = chained(roomy(seed), seed, roomy=True)
    runs = compare(reshaped(built, seed) if seed % 2 else built, seeds=1, model=HEURISTIC).runs
    lost = runs.set_index("manager")["utility_lost_pct"]
    assert lost.max() <= lost["none"] + 1e-9
