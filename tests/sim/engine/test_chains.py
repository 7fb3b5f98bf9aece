"""Chains and links, against known systems, a naive simulator and hand calculations."""

from collections import Counter

import naive
import numpy as np
import pandas as pd
import pytest
from builders import LEVELS, fault, scenario, task
from chain_builders import CASES, of_case, of_system, pipeline, random_system
from naive_chains import System

from qosdx import InputError, Simulation, run
from qosdx.scenarios.wiring.layout import lay_out

ENDS = ["completed", "lost", "cancelled", "pending_at_end"]


def path(built, **keys):
    return run(built, **keys).chains.iloc[0]


@pytest.mark.parametrize("case", CASES, ids=[case["id"] for case in CASES])
def test_counts_and_latencies_equal_the_known_ones(case):
    found = run(of_case(case)).chains.set_index("chain")
    found["total_latency_ms"] = (found["mean_latency_ms"] * found["completed"]).round(6)
    for name, expected in case["expected"].items():
        assert {key: found.at[name, key] for key in expected} == expected


def disturbed(rng, scheduler, duration, forks):
    """Our result and the naive one, with a crash, a move, a new replica and congestion."""
    cores, tasks, chains, latencies = random_system(rng, slack=1 + forks, forks=forks)
    crashed, link = int(rng.integers(len(cores))), list(latencies)[rng.integers(len(latencies))]
    at = (np.array([30, 90, 150, 20]) + rng.integers(20, size=4)).tolist()
    migration = int(rng.choice([0, 7]))
    script = [
        fault("crash", f"n{crashed}", f"{at[0]}ms", duration="15ms"),
        fault("congested_link", f"n{link[1]}~n{link[0]}", f"{at[3]}ms", duration="99ms", size=0.5),
    ]
    settings = {"actions.restart": "5ms", "actions.migration": f"{migration}ms"}
    settings["monitors.period"] = f"{rng.choice([7.3, 20, 1000])}ms"
    own = (lambda task, level, release_ns: -release_ns) if scheduler == "lifo" else None
    system = cores, tasks, chains, latencies, duration
    built = of_system("edf" if own else scheduler, *system, settings, faults={"script": script})
    for each, spec in zip(tasks, lay_out(built.file, 0).tasks, strict=True):
        each["nodes"] = spec.nodes

    events = {time: [] for time in (*at, at[3] + 99)}
    events[at[0]].append(("crash", crashed, 20))
    events[at[3]].append(("congest", link, 2))
    events[at[3] + 99].append(("congest", link, 1))
    simulation = Simulation(built, scheduler=own, trace=("0s", "1s"))
    single = [each for each in tasks if len(each["nodes"]) == 1]
    for time, each, kind in zip(at[1:3], single, ("migrate", "replicate"), strict=False):
        target = (each["nodes"][0] + 1) % len(cores)
        simulation.run_until(f"{time}ms")
        simulation.act(kind, each["name"], target=f"n{target}")
        events[time].append((kind.replace("migrate", "move"), each["name"], target, migration))
    return simulation.finish(), System(scheduler, *system[:4], events).run(duration)


@pytest.mark.slow
@pytest.mark.parametrize("scheduler", naive.RANKS)
def test_every_tick_and_instance_equals_the_naive_simulator(scheduler):
    seen = Counter()
    for seed in range(12):
        rng = np.random.default_rng([seed, len(scheduler), ord(scheduler[0])])
        result, system = disturbed(rng, scheduler, 220, forks=seed % 2)
        ran = {
            (tick, int(each.node[1:]), each.task)
            for each in result.slices.itertuples()
            for tick in range(each.start_ns // 10**6, each.end_ns // 10**6)
        }
        assert ran == system.ran, seed
        for row, chain in zip(result.chains.to_dict("records"), system.chains, strict=True):
            counts, latencies = system.counts(chain, 220)
            assert {key: row[key] for key in counts} == counts, seed
            if latencies:
                assert row["worst_latency_ms"] == max(latencies)
                assert row["mean_latency_ms"] == pytest.approx(np.mean(latencies))
            seen.update(counts)
        lost = result.stages.groupby("chain")[["lost_in_hop", "lost_in_stage"]].sum().sum(axis=1)
        # Each branch of a graph counts its own loss of an instance.
        surplus = lost.to_numpy() - result.chains["lost"]
        assert surplus.min() >= 0 and (seed % 2 or not surplus.any())
    assert min(seen.values()) > 0  # every outcome has occurred


def test_machine_code_and_plain_python_agree(compiled, monkeypatch):
    settings = {"tasks.filter.cost.spread": 0.5, "monitors.period": "5s"}
    built = pipeline(settings, faults={"script": [fault("lossy_link", "n1~n2", "2s", size=0.3)]})
    fast = run(built).chains
    monkeypatch.setattr("qosdx.core.compiling._is_on", False)
    monkeypatch.setattr("qosdx.core.compiling._WORTH_LOADING_S", np.inf)
    pd.testing.assert_frame_equal(fast, run(built).chains, check_exact=True)


def test_the_latency_is_split_by_stage_and_hop():
    result = run(pipeline())
    assert result.stages["stage_ms"].tolist() == [2, 10, 3]
    assert result.stages["hop_ms"].tolist()[1:] == [6, 6]
    assert set(result.chains_over_time["mean_latency_ms"]) == {27}
    assert set(result.stages_over_time.query("stage == 'filter'")["stage_ms"]) == {10}
    assert result.totals["released"] == 100  # an instance counts once
    assert result.totals["utility_lost_pct"] == 0


@pytest.mark.parametrize(
    ("settings", "latency_ms"),
    [
        ({"tasks.filter.node": "n1"}, 21),
        ({"network": None, "faults": None}, 15),
        ({"network.bandwidth_mbps": None}, 17),
        ({"network.links": [{"between": ["n3", "n2"], "latency": "9ms"}]}, 35),
        ({"network.links": [{"between": ["n1", "n2"], "bandwidth_mbps": 4}]}, 32),
        # Half the data goes to each replica, which does 56% of the work.
        ({"tasks.filter.replicas": 2}, 2 + 3.5 + 5.6 + 3.5 + 3),
    ],
)
def test_a_hop_takes_its_links_time(settings, latency_ms):
    assert path(pipeline(settings, nodes=4))["worst_latency_ms"] == pytest.approx(latency_ms)


def test_a_link_with_poisson_messages_is_an_md1_queue(compiled):
    """Pollaczek and Khinchine: at 70% load the mean wait is 0.7 / (2 x 0.3) sending times."""
    times_ms = np.random.default_rng(0).exponential(10, 20_000).cumsum()
    head = {"name": "a", "node": "n1", "wcet": "1ns", "message_kb": 7}
    head["releases"] = [f"{time:.6f}ms" for time in times_ms]
    built = scenario(
        [head, {"name": "b", "node": "n2", "wcet": "1ns"}],
        "210s",
        2,
        chains=[{"name": "c", "stages": ["a", "b"], "deadline": "10s"}],
        network={"bandwidth_mbps": 8},
    )
    assert path(built)["mean_latency_ms"] == pytest.approx(7 * (1 + 0.7 / 0.6), rel=0.06)


def test_the_actuator_gets_nothing_while_the_sensors_host_is_down():
    script = [fault("crash", "n1", "2s", duration="3s")]
    result = run(pipeline({"actions.restart": "1s"}, faults={"script": script}))
    assert result.tasks["released"].tolist() == [100, 60, 60]
    assert result.totals["utility_lost_pct"] == pytest.approx(40)
    assert result.totals["deadline_misses"] == result.stages["lost_in_stage"][0] == 40
    assert result.incidents["time_to_recover_s"][0] == 4


def test_an_instance_earns_the_product_of_its_levels_utilities():
    settings = {"chains.path.weight": 3, "chains.path.deadline": "90ms"}
    for name, level in ("filter", 1), ("actuator", 2):
        settings |= {f"tasks.{name}.wcet": None, f"tasks.{name}.levels": LEVELS}
        settings[f"tasks.{name}.level"] = level
    result = run(pipeline(settings, more=[task("alone", wcet="1ms")]))
    assert result.chains["utility_lost_pct"][0] == pytest.approx(100 * (1 - 0.5 * 0.8))
    assert result.totals["utility_lost_pct"] == pytest.approx(100 * 3 * 0.6 / (3 + 1))
    assert result.tasks["utility_lost_pct"].tolist() == pytest.approx([60, 60, 60, 0])


def test_a_chain_of_one_stage_is_an_ordinary_task():
    tasks = [task(name, levels=LEVELS, level=2, cost={"spread": 2}) for name in "abcde"]
    chains = [{"name": name, "stages": [name], "deadline": "100ms"} for name in "ace"]
    alone, chained = run(scenario(tasks, "20s")), run(scenario(tasks, "20s", chains=chains))
    assert alone.totals["deadline_misses"] > 0
    assert chained.totals == pytest.approx(alone.totals)


def test_under_edf_a_stage_gets_its_share_of_the_deadline_unless_it_has_its_own():
    def deadlines_ms(settings):
        tasks = lay_out(pipeline({"chains.path.deadline": "60ms"} | settings).file, 0).tasks
        return [each.levels[0].deadline_ns / 1e6 for each in tasks]

    assert deadlines_ms({}) == [8, 40, 12]
    assert deadlines_ms({"tasks.filter.deadline": "5ms"}) == [8, 5, 12]
    assert path(pipeline({"tasks.filter.deadline": "5ms"}))["deadline_misses"] == 0


def test_a_hard_chain_fails_at_the_deadline_of_its_first_late_instance():
    script = [fault("congested_link", "n2~n3", "2s", size=0.9)]
    totals = run(pipeline({"chains.path.hard": True}, faults={"script": script})).totals
    assert (totals["hard_failures"], totals["system_failure_s"]) == (80, 2.05)


def test_a_congested_link_stretches_its_hop_and_no_other():
    script = [fault("congested_link", "n2~n1", "0s", size=0.75)]
    result = run(pipeline(faults={"script": script}))
    assert result.stages["hop_ms"].tolist()[1:] == [24, 6]
    assert result.incidents["target"][0] == "n1~n2"


@pytest.mark.slow
def test_a_lossy_link_loses_its_share_and_the_same_messages_whatever_else_happens(compiled):
    def survivors(settings, seed=0):
        script = [fault("lossy_link", "n1~n2", "0s", size=0.3)]
        built = pipeline(settings, "500s", faults={"script": script})
        jobs = Simulation(built, seed=seed, trace=("0s", "500s")).finish().jobs
        return jobs.query("task == 'filter'")["instance"].to_numpy()

    kept = survivors({})
    assert len(kept) / 5000 == pytest.approx(0.7, abs=0.02)
    assert (np.diff(kept) == 1).mean() == pytest.approx(0.7, abs=0.025)  # losses are independent
    assert kept.tolist() == survivors({"tasks.sensor.wcet": "9ms"}).tolist()
    assert kept.tolist() != survivors({}, seed=1).tolist()


def test_a_move_takes_time_in_proportion_to_memory():
    settings = {"actions.migration": "1s", "actions.migration_per_gb": "4s"}
    simulation = Simulation(pipeline(settings | {"tasks.filter.memory_mb": 500}))
    simulation.run_until("2s")
    simulation.act("migrate", "filter", target="n1")
    result = simulation.finish()
    assert result.actions["end_s"][0] == 5
    assert result.chains["lost"][0] == 30


@pytest.mark.parametrize("kind", ["migrate", "replicate"])
def test_a_pinned_task_stays_where_it_is(kind):
    with pytest.raises(InputError, match="'sensor': it is pinned"):
        Simulation(pipeline()).act(kind, "sensor", target="n2")


@pytest.mark.parametrize(
    ("settings", "released", "lost", "cancelled"),
    [
        ({"tasks.sensor.arrive": "4s"}, 60, 0, 0),
        ({"tasks.sensor.leave": "4001ms"}, 41, 0, 1),
        ({"tasks.filter.arrive": "4s"}, 100, 40, 0),
        ({"tasks.actuator.leave": "4s"}, 100, 60, 0),
        ({"warmup": "4010ms"}, 60, 0, 0),
    ],
)
def test_every_instance_is_accounted_for_as_stages_come_and_go(settings, released, lost, cancelled):
    row = path(pipeline(settings))
    assert row[["released", "lost", "cancelled"]].tolist() == [released, lost, cancelled]
    assert row[ENDS].sum() == released


def test_a_backlog_outgrows_every_table_and_loses_nothing():
    settings = {"tasks.*.on_miss": "continue", "tasks.sensor.message_kb": 400}
    row = path(pipeline(settings, "40s"))
    assert row[["completed", "lost", "pending_at_end"]].tolist() == [99, 0, 301]
    assert row["deadline_misses"] == 400
