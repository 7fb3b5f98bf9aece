"""Forks and joins, against known systems and hand calculations."""

import numpy as np
import pandas as pd
import pytest
from builders import LEVELS, fault
from chain_builders import (
    FORKS,
    fusion,
    of_graph_case,
    of_system,
    random_periodic_system,
    random_system,
)

from qosdx import Simulation, run
from qosdx.scenarios.wiring.layout import lay_out


def drive(built, **keys):
    return run(built, **keys).chains.iloc[0]


@pytest.mark.slow
@pytest.mark.parametrize("case", FORKS, ids=[case["id"] for case in FORKS])
def test_every_latency_and_response_equals_the_known_one(case):
    result = Simulation(of_graph_case(case), trace=("0s", f"{case['duration']}ms")).finish()
    done = result.jobs[result.jobs["outcome"].isin(["on_time", "late"])]
    responses_ms = ((done["end_ns"] - done["release_ns"]) / 1e6).groupby(done["task"])
    for row in result.tasks.itertuples():
        own = responses_ms.get_group(row.task)
        found = {"released": row.released, "completed": len(own), "worst": own.max()}
        assert found | {"total": own.sum()} == case["expected"]["responses"][row.task]
    for row in result.chains.itertuples():
        expected = case["expected"]["graphs"][row.chain]
        counts = [expected[key] for key in ("released", "completed", "completed_late")]
        assert [row.released, row.completed, row.completed_late] == counts
        assert row.worst_latency_ms == expected["worst_latency"]
        assert row.mean_latency_ms * row.completed == pytest.approx(sum(expected["latencies"]))


@pytest.mark.parametrize(
    ("settings", "latency_ms", "critical"),
    [
        ({}, 37, "camera"),
        ({"tasks.lidar.wcet": "19ms"}, 37, "camera"),
        ({"tasks.lidar.wcet": "21ms"}, 38, "lidar"),
        ({"tasks.lidar.offset": "130ms", "chains.1.deadline": "1s"}, 152, "lidar"),
        ({"tasks.camera.offset": "7ms"}, 44, "camera"),
        ({"network.links": [{"between": ["n2", "n3"], "latency": "30ms"}]}, 50, "lidar"),
    ],
)
def test_only_the_critical_branch_decides_the_latency(settings, latency_ms, critical):
    result = run(fusion(settings))
    assert (
        result.chains.loc[0, ["mean_latency_ms", "worst_latency_ms"]].tolist() == [latency_ms] * 2
    )
    on_path = result.edges.query("critical_pct == 100")[["sender", "receiver"]].values.tolist()
    assert on_path == [[critical, "fusion"], ["fusion", "planner"]]
    assert sorted(result.stages["critical_pct"]) == [0, 100, 100, 100]


def test_a_lost_branch_loses_the_instance_once_and_the_other_branch_goes_on():
    script = [fault("crash", node, "2s", duration="3s") for node in ("n2", "n4")]
    settings = {"actions.restart": "1s", "tasks.planner.node": "n4"}
    settings["chains.1.edges"] = [["camera", "fusion"], ["camera", "planner"], ["lidar", "planner"]]
    result = run(fusion(settings, faults={"script": script}))
    completed = result.tasks.set_index("task")["completed"].to_dict()
    assert completed == {"camera": 100, "lidar": 60, "fusion": 100, "planner": 60}
    assert result.chains["lost"][0] == result.stages["lost_in_stage"].sum() == 40


def test_a_graph_earns_the_product_of_the_levels_of_all_its_branches():
    settings = {f"tasks.{name}.wcet": None for name in ("camera", "lidar")}
    settings |= {f"tasks.{name}.levels": LEVELS for name in ("camera", "lidar")}
    assert drive(fusion(settings))["utility_lost_pct"] == 0
    lowered = fusion(settings | {"tasks.camera.level": 2, "tasks.lidar.level": 1})
    assert drive(lowered)["utility_lost_pct"] == pytest.approx(100 * (1 - 0.8 * 0.5))


def test_a_stages_share_of_the_deadline_is_that_of_the_longest_path_through_it():
    tasks = lay_out(fusion({"chains.1.deadline": "70ms"}).file, 0).tasks
    assert [each.levels[0].deadline_ns / 1e6 for each in tasks] == [40, 17.5, 20, 10]


def test_the_two_edges_of_a_fork_lose_their_messages_independently(compiled):
    settings = {"chains.1.edges": [["camera", "fusion"], ["camera", "planner"]]}
    script = [fault("lossy_link", "n1~n3", "0s", size=0.3)]
    row = drive(fusion(settings, "500s", faults={"script": script}))
    assert row["completed"] / row["released"] == pytest.approx(0.7 * 0.7, abs=0.02)


def test_no_instance_is_released_while_one_source_is_away():
    row = drive(fusion({"tasks.lidar.leave": "4s"}))
    assert row[["released", "completed"]].tolist() == [40, 40]


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["trigger", "implicit", "let"])
def test_looking_at_a_run_at_every_tick_changes_nothing_in_its_chains(kind):
    """Whole ticks make ties everywhere, and each look stops the kernel in the middle of one."""
    for seed in range(4):
        rng = np.random.default_rng(seed)
        is_graph = kind == "trigger"
        system = random_system(rng, forks=True) if is_graph else random_periodic_system(rng, kind)
        built = of_system("edf", *system, 200)
        simulation = Simulation(built)
        for tick in range(200):
            simulation.run_until(f"{tick}ms")
            simulation._run.settle()
        watched, alone = simulation.finish(), run(built)
        for name in "chains", "stages", "edges":
            pd.testing.assert_frame_equal(getattr(watched, name), getattr(alone, name))
