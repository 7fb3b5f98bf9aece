"""The share of schedulable task sets, against what theory says of it."""

import numpy as np
import pytest

from qosdx import InputError, check, check_many, load_scenario

LOAD, SCHEDULER = "taskset.cpu_load", "cluster.scheduler"


def shares(vary, **settings):
    found = check_many(load_scenario("random-sets", settings), vary, seeds=25)
    return found.set_index(list(vary))["schedulable_pct"]


def test_edf_takes_any_load_up_to_one_and_rm_any_below_liu_and_laylands_bound():
    vary = {SCHEDULER: ["edf", "rm"], LOAD: [0.69, 0.98, 1.01]}
    found = shares(vary, **{"taskset.deadlines": 1})
    assert found["edf"].tolist() == [100, 100, 0]
    assert found["rm", 0.69] == 100 and found["rm", 0.98] < 50


def test_with_constrained_deadlines_the_optimal_schedulers_accept_most():
    found = shares({SCHEDULER: ["edf", "dm", "rm"]}, **{"taskset.deadlines": [0, 1]})
    assert 100 > found["edf"] > found["dm"] > found["rm"]


def test_deadlines_lie_between_cost_and_period_and_change_no_other_draw():
    loose, tight, between = (
        check(load_scenario("random-sets", {"taskset.deadlines": d}))[1] for d in (1, 0, [0.2, 0.6])
    )
    assert loose["cpu_pct"].equals(between["cpu_pct"])
    period, cost = loose["deadline_ms"], loose["deadline_ms"] * loose["cpu_pct"] / 100
    assert np.allclose(tight["deadline_ms"], cost, atol=1e-5)
    assert ((between["deadline_ms"] - cost) / (period - cost)).between(0.2, 0.6).all()


def test_the_load_of_a_task_set_is_a_share_of_all_cores():
    nodes, tasks = check(load_scenario("random-sets", {"cluster.cores": 4, LOAD: 0.6}))
    assert nodes["cpu_pct"][0] == pytest.approx(60, abs=1e-3)
    assert tasks["cpu_pct"].max() <= 25


def test_the_interval_is_wilsons():
    """With all of n sets schedulable, its lower end is n / (n + 1.96^2)."""
    [row] = check_many(load_scenario("random-sets", {LOAD: 0.1}), seeds=20).to_dict("records")
    assert (row["schedulable_pct"], row["high_pct"]) == (100, 100)
    assert row["low_pct"] == pytest.approx(100 * 20 / (20 + 1.96**2), abs=0.01)


def test_many_seeds_of_fixed_tasks_or_too_many_sets_are_refused():
    with pytest.raises(InputError, match=r"no \[taskset\]"):
        check_many(load_scenario("dhall"), seeds=5)
    with pytest.raises(InputError, match=r"limits\.runs"):
        check_many(load_scenario("random-sets"), seeds=10**9)


@pytest.mark.slow
def test_the_command_writes_the_plot_and_its_table(qosdx, tmp_path):
    vary = "--vary", f"{LOAD}=0.9,0.3", "--vary", f"{SCHEDULER}=edf,rm"
    words = "check", "random-sets", *vary, "--seeds", 4, "--jobs", 1, "--out", tmp_path / "sets"
    found = qosdx(*words, "--json").json
    assert [row["sets"] for row in found["shares"]] == [4] * 4
    assert (tmp_path / "sets/figures/schedulability.svg").exists()
    assert qosdx(*words).code == 2  # earlier results are not replaced unasked
