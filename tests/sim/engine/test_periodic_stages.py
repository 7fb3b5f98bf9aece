"""Periodic stages, against known systems, a naive simulator and hand calculations."""

import numpy as np
import pandas as pd
import pytest
from builders import LEVELS, fault
from chain_builders import PERIODIC, of_graph_case, of_system, random_periodic_system, steering
from naive_periodic import Registers

from qosdx import Simulation, load_scenario, run
from qosdx.scenarios.wiring.layout import lay_out

AGES = ["max_reaction_ms", "max_age_ms", "max_reduced_age_ms"]


def steer(built, **keys):
    return run(built, **keys).chains.iloc[0]


@pytest.mark.parametrize("case", PERIODIC, ids=[case["id"] for case in PERIODIC])
@pytest.mark.parametrize("part", ["chains", "chains_from_start"])
def test_reaction_times_and_ages_equal_the_known_ones(case, part):
    warmup = f"{case['warmup'] * (part == 'chains')}ms"
    found = run(of_graph_case(case, {"warmup": warmup})).chains.set_index("chain")
    for name, expected in case["expected"][part].items():
        assert found.loc[name, AGES].tolist() == [expected[key.removesuffix("_ms")] for key in AGES]
        mean_ms = expected["total_reduced_age"] / expected["outputs"]
        assert found.at[name, "mean_reduced_age_ms"] == pytest.approx(mean_ms)


def test_the_driving_stack_has_its_known_latencies_and_loses_nothing_without_faults():
    """TU Dortmund's analysis gives these figures too."""
    result = run(
        load_scenario("driving", {"faults.every": None, "duration": "30s", "warmup": "2s"})
    )
    assert result.chains["max_age_ms"].tolist() == [908, 855, 65, 98, 98, 164, 430]
    assert result.chains["max_reaction_ms"].tolist() == [908, 855, 65, 98, 98, 164, 430]
    assert result.chains["max_reduced_age_ms"].tolist() == [903, 850, 60, 93, 93, 159, 425]
    assert (result.totals["utility_lost_pct"], result.totals["deadline_misses"]) == (0, 0)


@pytest.mark.slow
@pytest.mark.parametrize("scheduler", ["fp", "rm", "edf"])
@pytest.mark.parametrize("communication", ["implicit", "let"])
def test_ages_and_staleness_equal_the_naive_simulators(scheduler, communication):
    """With links, replicas, two cores, aborts, late jobs, shared tasks and a crash."""
    partly_stale = 0
    for seed in range(12):
        rng = np.random.default_rng([seed, ord(scheduler[0]), len(communication)])
        system, node = random_periodic_system(rng, communication), int(rng.integers(2))
        script = [fault("crash", f"n{node}", "150ms", duration="25ms")]
        settings = {"actions.restart": "5ms", "monitors.period": f"{rng.choice([7.3, 20, 1000])}ms"}
        built = of_system(scheduler, *system, 400, settings, faults={"script": script})
        for each, spec in zip(system[1], lay_out(built.file, 0).tasks, strict=True):
            each["nodes"] = spec.nodes
        naive = Registers(scheduler, *system, crash=(node, range(150, 180))).run(400)
        for row, chain in zip(
            run(built).chains.fillna(0).to_dict("records"), system[2], strict=True
        ):
            expected = naive.figures(chain, 400)
            assert {key: row[key] for key in expected} == pytest.approx(expected), seed
            assert row["utility_lost_pct"] == pytest.approx(expected["stale_pct"]), seed
            partly_stale += 0 < expected["stale_pct"] < 100
    assert partly_stale > 10


@pytest.mark.slow
def test_machine_code_and_plain_python_agree(compiled, monkeypatch):
    settings = {"tasks.filter.cost.spread": 0.9, "chains.1.communication": "implicit"}
    script = [fault("lossy_link", "n1~n2", "1s", size=0.5)]
    built = steering(settings, "3s", network={"latency": "1ms"}, faults={"script": script})
    fast = run(built).chains
    monkeypatch.setattr("qosdx.core.compiling._is_on", False)
    monkeypatch.setattr("qosdx.core.compiling._WORTH_LOADING_S", np.inf)
    pd.testing.assert_frame_equal(fast, run(built).chains, check_exact=True)


@pytest.mark.parametrize(("deadline_ms", "stale_pct"), [(60, 0), (55, 25), (45, 75), (40, 100)])
def test_data_go_stale_although_no_deadline_is_missed(deadline_ms, stale_pct):
    """The age runs evenly from 40 to 60 ms."""
    result = run(steering({"chains.1.deadline": f"{deadline_ms}ms", "warmup": "1005ms"}, "2005ms"))
    assert result.chains.loc[0, AGES].tolist() == [60, 60, 50]
    assert result.chains["stale_pct"][0] == result.totals["utility_lost_pct"] == stale_pct
    assert (result.totals["released"], result.totals["deadline_misses"]) == (100 + 50 + 100 + 1, 0)
    assert set(result.losses["kind"]) <= {"stale"}


def test_a_hard_chain_fails_when_its_output_goes_stale_and_not_when_one_job_is_lost():
    def totals(duration):
        script = [fault("heavy_input", "control", "1s", duration=duration, size=5)]
        return run(steering({"chains.1.hard": True}, "2s", faults={"script": script})).totals

    assert [totals("5ms")[key] for key in ("deadline_misses", "hard_failures")] == [1, 0]
    # The output at 1,000 ms is the last, and its sample is from 950 ms.
    assert totals("1s")["system_failure_s"] == 1.02


def test_staleness_after_a_move_is_charged_to_the_move_until_new_data_have_come_through():
    """The last output has the sample from 1,970 ms, and the next new one comes at 5,030 ms."""
    simulation = Simulation(steering())
    simulation.run_until("2001ms")
    simulation.act("migrate", "filter", target="n4")
    losses = simulation.finish().losses.set_index("kind")["lost_pct"].to_dict()
    assert losses == {"migrate": pytest.approx(100 * (5050 - (1970 + 70)) / 9990)}


def test_an_output_is_worth_the_levels_that_worked_on_its_sample():
    settings = {"tasks.filter.wcet": None, "tasks.filter.levels": LEVELS[:2], "actions.qos": "0s"}
    simulation = Simulation(steering(settings | {"chains.1.weight": 3}))
    simulation.run_until("5s")
    simulation.act("lower_qos", "filter", level=1)
    lowered_ms = 9990 - 5030  # The job of 5,000 ms writes at 5,020, and that shows 10 ms later.
    expected_pct = 100 * (1 - 0.5 / 0.8) * lowered_ms / 9990
    assert simulation.finish().losses.set_index("kind")["lost_pct"].to_dict() == {
        "levels": pytest.approx(expected_pct)
    }


def test_a_level_with_a_longer_period_makes_the_data_older():
    levels = [{"wcet": "8ms", "period": "40ms"}, {"wcet": "8ms"}]
    settings = {"tasks.filter.wcet": None, "tasks.filter.levels": levels, "tasks.filter.level": 1}
    assert steer(steering(settings))["max_age_ms"] == 10 + 40 + 40 + 10


def test_chains_that_share_an_edge_share_its_messages():
    """One message fills the link for 80% of the time, so two would never arrive in time."""
    chains = [
        {"name": name, "stages": stages, "communication": "let", "deadline": "1s"}
        for name, stages in {
            "a": ["odometry", "filter", "control"],
            "b": ["filter", "control"],
        }.items()
    ]
    built = steering({"tasks.filter.message_kb": 16}, chains=chains, network={"bandwidth_mbps": 8})
    assert run(built).stages.query("stage == 'control'")["hop_ms"].tolist() == [16, 16]


@pytest.mark.parametrize(
    ("settings", "periods"),
    [({"tasks.filter.arrive": "4s"}, 599), ({"tasks.odometry.leave": "4s"}, 400)],
)
def test_a_chain_is_judged_only_while_all_its_stages_belong_to_the_system(settings, periods):
    row = steer(steering(settings))
    assert row[["released", "utility_lost_pct"]].tolist() == [periods, 0]


def test_the_trace_says_which_job_wrote_what_each_job_read():
    reads = Simulation(steering(duration="1s"), trace=("40ms", "41ms")).finish().reads
    found = reads.set_index("task")[["instance", "sample_ns", "written_by"]].T.to_dict("list")
    assert found == {"odometry": [4, 40e6, -1], "filter": [2, 30e6, 3], "control": [4, 10e6, 1]}
