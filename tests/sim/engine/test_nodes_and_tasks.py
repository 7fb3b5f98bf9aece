"""Speed, memory, energy, utility and costs, against hand calculation and theory."""

import math
import tracemalloc

import numpy as np
import pytest
from builders import LEVELS, between, enact, fault, scenario, task
from scipy import stats

from qosdx import Simulation, run
from qosdx.rms import Action
from qosdx.scenarios.wiring.tasksets import uunifast
from qosdx.system.costs import DISTRIBUTIONS, Cost


def test_a_job_takes_its_cost_divided_by_its_nodes_speed():
    nodes = [{"name": "slow", "speed": 0.5}, {"name": "fast", "speed": 4}]
    result = run(scenario([task("a", node="slow"), task("b", node="fast")], nodes=nodes))
    assert result.tasks["worst_response_ms"].tolist() == [40, 5]


def test_work_is_credited_at_the_speed_at_which_it_was_done():
    """10 ms at full speed, 10 ms at a quarter, and the other 7.5 ms at full speed."""
    script = [fault("throttle", "n1", "10ms", duration="10ms", size=0.25)]
    result = run(scenario([task()], "100ms", faults={"script": script}))
    assert result.tasks["worst_response_ms"][0] == 27.5


def test_a_node_that_overcommits_its_memory_pages():
    result = run(scenario([task(memory_mb=120)], nodes=[{"name": "n", "memory_mb": 100}]))
    assert result.tasks["worst_response_ms"][0] == 20 * (1 + 5 * 0.2)


def test_energy_is_linear_between_idle_and_busy_power():
    nodes = [{"name": "n", "idle_w": 50, "busy_w": 150}]
    assert run(scenario([task()], "10s", nodes)).totals["energy_kj"] == pytest.approx(0.7)


def test_utility_weighs_each_job_by_weight_level_and_period():
    tasks = [task("a", levels=LEVELS, level=1, weight=3), task("b", "50ms", "60ms", node="n2")]
    assert run(scenario(tasks, nodes=2)).totals["utility_lost_pct"] == pytest.approx(62.5)


def test_a_level_can_change_the_period_from_the_next_release_on():
    levels = [{"wcet": "10ms", "period": "250ms"}, {"wcet": "10ms"}]
    simulation = Simulation(scenario([task(levels=levels)]), trace=("0s", "1s"))
    enact(simulation, "150ms", Action("lower_qos", 0, level=0))  # takes 100 ms
    assert (simulation.finish().jobs["release_ns"] / 1e6).tolist() == [0, 100, 200, 300, 550, 800]


@pytest.mark.parametrize(("replicas", "share"), [(2, 0.56), (3, 0.41)])
def test_replicas_share_the_work_with_an_overhead(replicas, share):
    result = run(scenario([task(wcet="100ms", replicas=replicas)], nodes=3))
    assert result.nodes["cpu_pct"].max() == pytest.approx(100 * share, abs=0.4)
    assert result.totals["utility_lost_pct"] == 0


def test_a_hard_tasks_miss_is_a_system_failure_at_its_deadline():
    script = [fault("heavy_input", "a", "500ms", size=6)]
    totals = run(scenario([task(hard=True)], faults={"script": script})).totals
    assert (totals["hard_failures"], totals["system_failure_s"]) == (5, 0.6)


def test_the_warm_up_is_left_out_of_the_totals():
    script = [fault("heavy_input", "a", "0s", duration="2s", size=6)]
    totals = run(scenario([task()], "10s", warmup="3s", faults={"script": script})).totals
    assert (totals["released"], totals["deadline_misses"]) == (70, 0)
    assert totals["energy_kj"] == pytest.approx(7 * 0.120)


def test_a_run_without_events_has_no_nan_in_its_totals():
    totals = run(scenario([task(offset="5s")], policy="blind")).totals
    assert totals["released"] == totals["utility_lost_pct"] == totals["miss_pct"] == 0
    assert not any(isinstance(value, float) and math.isnan(value) for value in totals.values())


@pytest.mark.parametrize("distribution", DISTRIBUTIONS)
def test_costs_have_the_stated_mean_and_spread(distribution):
    cost = Cost(distribution=distribution, mean=0.8, spread=0.2)
    drawn = cost.block(1, "a", 0, 30_000)
    assert (drawn.mean(), drawn.std()) == pytest.approx((0.8, 0.2), abs=0.005)


def test_response_percentiles_follow_the_cost_distribution():
    cost = {"distribution": "lognormal", "spread": 0.3}
    row = run(scenario([task("a", "10ms", "1ms", cost=cost)], "200s")).tasks.iloc[0]
    sigma = math.sqrt(math.log(1.09))
    expected = stats.lognorm(sigma, scale=math.exp(-(sigma**2) / 2)).ppf([0.5, 0.95, 0.99])
    found = row[["p50_response_ms", "p95_response_ms", "p99_response_ms"]].tolist()
    assert found == pytest.approx(expected, rel=0.025)


def test_uunifast_is_uniform_on_the_simplex():
    """Then each share of n follows Beta(1, n - 1)."""
    rng = np.random.default_rng(0)
    shares = np.array([uunifast(rng, 5, 0.8) for _ in range(2000)])
    assert shares.sum(axis=1) == pytest.approx(0.8)
    for column in shares.T:
        assert stats.kstest(column / 0.8, stats.beta(1, 4).cdf).pvalue > 0.001


def test_a_hundred_times_the_jobs_need_no_more_memory():
    def peak(period, wcet):
        built = scenario([task("a", period, wcet, cost={"spread": 0.1})], "20s")
        tracemalloc.start()
        run(built)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    peak("40ms", "10ms")
    assert peak("0.4ms", "0.1ms") < peak("40ms", "10ms") + 100_000  # 2 bytes for each further job


def load_of(workload, duration):
    result = run(scenario([task(wcet="10ms")], duration, workload=workload))
    return result.nodes_over_time["cpu_pct"].to_numpy() / 10


def test_drift_has_its_spread_and_correlation_time():
    load = np.log(load_of({"drift": 0.1, "drift_time": "4s", "update": "1s"}, "2000s"))
    assert load.std() == pytest.approx(0.1, rel=0.1)
    assert np.corrcoef(load[4:], load[:-4])[0, 1] == pytest.approx(1 / math.e, abs=0.08)


def test_the_daily_cycle_peaks_when_it_should():
    load = load_of({"daily": 0.5, "day": "100s", "peak": "30s"}, "100s")
    assert (load[29], load[79], load.mean()) == pytest.approx((1.5, 0.5, 1), abs=0.01)


def test_bursts_add_their_expected_load():
    """Overlapping bursts multiply, so the mean is exp(rate x length x (size - 1))."""
    load = load_of({"burst_every": "10s", "burst_size": 2, "burst_length": "2s"}, "1500s")
    assert load.mean() == pytest.approx(math.exp(0.2), rel=0.05)


@pytest.mark.parametrize(
    ("step", "expected"), [({}, [5, 5, 15, 15, 10, 10]), ({"step": "1s"}, [5, 15, 10, 5, 15, 10])]
)
def test_a_trace_is_scaled_to_its_mean_and_stretched_or_repeated(tmp_path, step, expected):
    (tmp_path / "load.csv").write_text("time,x,y\n0,40,7\n300,120,7\n600,80,7\n")
    tasks = [task("a", wcet="10ms", node="n1"), task("b", wcet="10ms", node="n2")]
    result = run(scenario(tasks, "6s", 2, workload={"trace": tmp_path / "load.csv", **step}))
    assert [between(result, "n1", t, t + 1)["cpu_pct"] for t in range(6)] == expected
    assert between(result, "n2", 0, 6)["cpu_pct"] == 10
