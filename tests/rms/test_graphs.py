"""Graphs and periodic stages under a manager: what it expects, whom it blames, and what it does."""

import pytest
from builders import fault, repository_at
from chain_builders import fusion, steering

from qosdx import generate, load_scenario, run
from qosdx.rms.model.draft import Draft
from qosdx.scenarios.experiments.bound import least_loss_pct
from qosdx.scenarios.experiments.training import Training

MANAGERS = ["blind", "oracle", "diagnosed", "first-fit"]
LOWERABLE = [{"wcet": "4ms", "utility": 0.6}, {"wcet": "8ms", "utility": 1.0}]


def struck(system, *script, settings=None, duration="30s", **keys):
    return system(settings, duration, faults={"script": list(script)}, **keys)


def managed(built, manager):
    return run(built, manager=manager, model=Training("heuristic"))


def on_time_at_the_end(result):
    return (result.chains_over_time["miss_pct"].tail(5) == 0).all()


def predicted(built):
    draft = Draft(repository_at("3.5s", built), looks_ahead=False)
    draft.survey()
    return draft.rows.chains[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "latency_ms"),
    [
        ({}, 37),
        ({"tasks.lidar.wcet": "30ms"}, 47),
        ({"tasks.lidar.offset": "30ms"}, 52),
        # Both branches start together on one core, so the join waits for the sum of the two.
        ({"tasks.lidar.node": "n1"}, 42),
    ],
)
def test_the_planner_expects_the_latency_of_the_critical_path(settings, latency_ms):
    assert run(fusion(settings)).chains["mean_latency_ms"][0] == latency_ms
    assert 1000 * predicted(fusion(settings)).latency_s == pytest.approx(latency_ms, abs=0.5)


@pytest.mark.parametrize(("deadline", "fresh"), [("80ms", 1), ("60ms", 0.5), ("20ms", 0)])
def test_the_planner_expects_data_to_be_half_a_period_old_in_each_register(deadline, fresh):
    """The mean age would be 40 ms of logical execution time, and 20 ms of waiting."""
    chain = predicted(steering({"chains.1.deadline": deadline}))
    assert chain.on_time == pytest.approx(fresh, abs=0.01)


def test_the_blame_goes_to_the_critical_branch_though_another_has_slowed_down_more():
    """The lidar loses 25 ms and is still on time. The camera's link loses 18 ms, and is not."""
    script = fault("surge", "lidar", "5s", size=6), fault("congested_link", "n1~n3", size=0.9)
    settings = {"manager.dry_run": True, "chains.1.deadline": "50ms", "tasks.*.on_miss": "continue"}
    for manager in "oracle", "diagnosed":
        result = managed(struck(fusion, *script, settings=settings, duration="14s"), manager)
        alarm = result.alarms.query("kind == 'chain_late'").iloc[0]
        assert alarm[["cause", "suspect"]].tolist() == ["congested_link", "n1~n3"]
        lidar = result.diagnoses.query("alarm == @alarm.alarm and target == 'lidar'").iloc[0]
        assert (lidar["cause"], lidar["harm"]) == ("surge", 0.02)
    assert result.losses["cause"].tolist() == ["congested_link"]


def test_a_slow_branch_that_has_time_is_left_alone():
    assert managed(struck(fusion, fault("surge", "lidar", size=3.5)), "blind").actions.empty


@pytest.mark.slow
@pytest.mark.parametrize("manager", MANAGERS)
def test_the_stage_of_the_late_branch_is_moved(manager):
    result = managed(struck(fusion, fault("cpu_hog", "n1", size=0.6)), manager)
    assert set(result.actions["task"]) == {"camera"}
    assert on_time_at_the_end(result)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cause", "target", "size"),
    [("lossy_link", "n1~n2", 0.6), ("congested_link", "n2~n3", 0.95), ("cpu_hog", "n2", 0.7)],
)
def test_stale_data_raise_an_alarm_that_names_their_cause(cause, target, size):
    settings = {"manager.dry_run": True, "chains.1.deadline": "85ms"}
    trouble = fault(cause, target, size=size)
    built = struck(steering, trouble, settings=settings, duration="14s", network={"latency": "2ms"})
    for manager in "oracle", "diagnosed":
        result = managed(built, manager)
        alarm = result.alarms.query("kind == 'chain_late'").iloc[0]
        assert alarm[["chain", "cause", "suspect", "diagnosis"]].tolist() == [
            "steer",
            cause,
            target,
            cause,
        ]
    assert (result.totals["deadline_misses"] == 0) == (cause != "cpu_hog")
    assert result.losses[["kind", "cause"]].values.tolist() == [["stale", cause]]


@pytest.mark.slow
@pytest.mark.parametrize("manager", MANAGERS)
@pytest.mark.parametrize("trouble", [fault("crash", "n2"), fault("cpu_hog", "n2", size=0.7)])
def test_a_periodic_stage_that_cannot_write_is_moved(manager, trouble):
    result = managed(struck(steering, trouble, duration="40s"), manager)
    assert result.actions["task"][0] == "filter"
    assert on_time_at_the_end(result)


def test_a_pinned_periodic_stage_is_lowered_while_it_cannot_keep_up_and_no_longer():
    settings = {"tasks.filter.wcet": None, "tasks.filter.levels": LOWERABLE, "tasks.*.pinned": True}
    trouble = fault("surge", "filter", size=3, duration="10s")
    result = managed(struck(steering, trouble, settings=settings), "blind")
    assert result.actions["action"].tolist() == ["lower_qos", "raise_qos"]
    assert result.chains["stale_pct"][0] < 5


def test_a_task_that_two_chains_share_is_at_stake_for_both():
    chain = {"stages": ["filter", "control"], "communication": "let", "deadline": "1s"}
    chains = [chain | {"name": "a", "weight": 2}, chain | {"name": "b", "stages": ["control"]}]
    assert repository_at("1.5s", steering(chains=chains)).stakes == [1, 2, 3]


def test_no_manager_can_keep_data_fresh_while_a_pinned_stage_is_down():
    built = struck(
        steering, fault("crash", "n2", duration="15s"), settings={"tasks.*.pinned": True}
    )
    assert least_loss_pct(built, 0) == pytest.approx(50, abs=0.5)
    assert least_loss_pct(built, 0) < managed(built, "blind").totals["utility_lost_pct"]


@pytest.mark.slow
def test_on_driving_blind_loses_far_less_than_no_manager_under_a_global_surge(compiled):
    script = [fault("global_surge", size=1.4)]
    built = load_scenario("driving", {"duration": "60s", "faults": {"script": script}})
    none, blind = (run(built, manager=m).totals["utility_lost_pct"] for m in ("none", "blind"))
    assert blind < none / 2


@pytest.mark.slow
def test_episodes_of_periodic_stages_give_labelled_suspects():
    table = generate(steering({"faults.causes": ["surge"], "faults.sizes.surge": [5, 6]}), 2)
    assert "surge" in set(table["cause"])
    assert table.drop(columns=table.filter(like="meta_")).notna().all(axis=None)
