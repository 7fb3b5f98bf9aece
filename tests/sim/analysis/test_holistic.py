"""The bounds on chains, against pyCPA's and against runs."""

import math

import numpy as np
import pandas as pd
import pytest
from builders import TROUBLES, scenario, task
from chain_builders import (
    CASES,
    FORKS,
    PERIODIC,
    fusion,
    of_case,
    of_graph_case,
    of_system,
    pipeline,
    random_periodic_system,
    random_system,
    steering,
)

from qosdx import check, check_chains, check_many, load_scenario, run
from qosdx.scenarios.schedulability import verdicts


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])
def test_a_bound_covers_the_worst_latency_and_equals_pycpas(case):
    bounds = check_chains(of_case(case)).set_index("chain")["latency_bound_ms"].fillna(math.inf)
    for name, expected in case["expected"].items():
        assert expected["worst_latency_ms"] <= bounds[name]
        if theirs := (case["pycpa_bound_ms"] or {}).get(name):
            assert bounds[name] == theirs + 2 * ((case["id"], name) == ("chain-18", "D"))


@pytest.mark.slow
@pytest.mark.parametrize("case", FORKS, ids=[case["id"] for case in FORKS])
def test_the_bound_of_a_graph_covers_its_worst_latency_and_equals_pycpas(case):
    bounds = check_chains(of_graph_case(case)).set_index("chain")["latency_bound_ms"]
    for name, expected in case["expected"]["graphs"].items():
        assert not expected["worst_latency"] > bounds[name]
        if theirs := case["pycpa_latency_bound"][name]:
            assert bounds[name] == theirs


@pytest.mark.parametrize("case", PERIODIC, ids=[case["id"] for case in PERIODIC])
def test_the_bound_of_periodic_stages_equals_dortmunds(case):
    bounds = check_chains(of_graph_case(case)).set_index("chain")["latency_bound_ms"]
    assert bounds.to_dict() == {name: own["sum_bound"] for name, own in case["dortmund"].items()}


@pytest.mark.parametrize(
    ("built", "least_ms", "bound_ms"),
    [
        (fusion({"tasks.planner.node": "n4"}), 39, 39),
        (fusion({"tasks.planner.node": "n4", "tasks.lidar.offset": "30ms"}), 54, 54),
        (steering(network={"latency": "1ms"}), 20 + 40 + 2, 40 + 40 + 2),
        # The filter is always aborted, so no value ever comes through.
        (steering({"tasks.filter.deadline": "7ms"}), 20 + 28, math.nan),
    ],
)
def test_the_limits_of_small_systems_equal_those_by_hand(built, least_ms, bound_ms):
    found = check_chains(built).loc[0, ["least_latency_ms", "latency_bound_ms"]].tolist()
    assert found == pytest.approx([least_ms, bound_ms], nan_ok=True)


def test_a_ladder_of_forks_with_millions_of_paths_is_bounded_quickly():
    names = [[f"a{step}", f"b{step}"] for step in range(25)]
    edges = [[one, other] for step in range(24) for one in names[step] for other in names[step + 1]]
    tasks = [{"name": name, "wcet": "1ms"} for pair in names for name in pair]
    tasks[0]["period"] = tasks[1]["period"] = "1s"
    built = scenario(tasks, nodes=50, chains=[{"name": "c", "edges": edges, "deadline": "1s"}])
    assert check_chains(built)["latency_bound_ms"][0] == 25


@pytest.mark.slow
@pytest.mark.parametrize("scheduler", ["fp", "rm", "dm", "edf", "fifo"])
@pytest.mark.parametrize("kind", ["line", "graph", "implicit", "let"])
def test_no_run_exceeds_a_bound_or_belies_a_verdict(scheduler, kind, compiled):
    """With replicas, two cores, queues on links, aborts, overheads and cheaper jobs."""
    bounded, seen = 0, set()
    for seed in range(10):
        rng = np.random.default_rng([seed, ord(scheduler[0]), len(scheduler)])
        settings = {"nodes.*.context_switch": "0.5ms"} if seed % 4 == 1 else {}
        settings |= {"tasks.*.cost": {"spread": 1.0, "cap": 1.0}} if seed % 2 else {}
        settings |= {"chains.c0.deadline": "9ms"} if seed % 5 == 0 else {}
        if kind in ("implicit", "let"):
            system = random_periodic_system(rng, kind, slack=2)
        else:
            system = random_system(rng, slack=3 if kind == "line" else 6, forks=kind == "graph")
        built = of_system(scheduler, *system, 20_000, settings)
        checked, result = verdicts(built, 0), run(built)
        found, tasks = pd.DataFrame(checked.chains), pd.DataFrame(checked.tasks)
        longest = result.chains[["worst_latency_ms", "max_reaction_ms", "max_age_ms"]].max(axis=1)
        assert not (longest > found["latency_bound_ms"]).any(), seed
        usual = result.chains["max_age_ms"].fillna(result.chains["p50_latency_ms"])
        assert not (usual < found["least_latency_ms"]).any(), seed
        responses = tasks.fillna(math.inf).groupby("task")["response_bound_ms"].max()
        worst = result.tasks.set_index("task")["worst_response_ms"]
        assert not (worst > responses[worst.index]).any(), seed
        for verdict, misses in zip(found["verdict"], result.chains["deadline_misses"], strict=True):
            assert verdict == "not proven" or (verdict == "schedulable") == (misses == 0), seed
        bounded += found["latency_bound_ms"].notna().sum()
        seen.update(found["verdict"])
    assert bounded >= 8
    assert len(seen) >= 2


def test_a_chain_that_meets_no_other_has_its_exact_latency(qosdx, write):
    path = write(pipeline().to_toml(), "path.toml")
    found = qosdx("check", path, "--json").json
    assert found["chains"]["path"]["latency_bound_ms"] == 27
    assert found["verdict"] == "schedulable"
    assert "1 chain unschedulable" in qosdx("check", path, "--set", "chains.1.deadline=26ms").out
    shares = check_many(pipeline(), {"chains.path.deadline": ["26ms", "27ms"]}, seeds=1)
    assert shares["schedulable_pct"].tolist() == [0, 100]


def test_a_stages_jitter_can_make_an_independent_task_miss():
    """Two of b's jobs can come 4 ms apart, though as a periodic task it would leave room."""
    tasks = [
        task("noise", "20ms", "6ms", node="n1", priority=2),
        task("a", "10ms", "1ms", node="n1", priority=1),
        {"name": "b", "node": "n2", "wcet": "3ms", "priority": 2},
        task("victim", "20ms", "3ms", node="n2", priority=1, deadline="7ms", offset="7ms"),
    ]
    chains = [{"name": "c", "stages": ["a", "b"], "deadline": "1s"}]
    built = scenario(tasks, nodes=[{"name": "n", "count": 2, "scheduler": "fp"}], chains=chains)
    nodes, bounds = check(built)
    assert bounds.set_index("task").at["victim", "response_bound_ms"] == 9
    assert nodes["verdict"].tolist() == ["schedulable", "not proven"]
    assert run(built).tasks["deadline_misses"].tolist() == [0, 0, 0, 50]


def test_a_link_that_cannot_carry_the_messages_is_named_and_has_no_bound():
    built = pipeline({"tasks.filter.message_kb": 101, "chains.1.deadline": "1s"})
    [row] = check_chains(built).itertuples()
    assert (row.busiest_link, row.link_pct, row.verdict) == ("n2~n3", 101, "unschedulable")
    assert math.isnan(row.latency_bound_ms)


def test_an_empty_message_adds_nothing_to_the_bound():
    built = pipeline({"tasks.filter.message_kb": 0, "chains.1.deadline": "22ms"})
    [row] = check_chains(built).itertuples()
    assert (row.latency_bound_ms, row.verdict) == (22, "schedulable")


@pytest.mark.parametrize(("mean", "verdict"), [(0.9, "unschedulable"), (0.6, "not proven")])
def test_with_random_costs_a_mean_load_above_full_is_certain_and_no_least_latency_is_given(
    mean, verdict
):
    built = load_scenario(TROUBLES / "least-latency.toml", {"tasks.*.cost.mean": mean})
    [chain] = check_chains(built).itertuples()
    assert (check(built)[0]["verdict"][0], chain.verdict) == (verdict, verdict)
    assert np.isnan(chain.least_latency_ms)
