"""Chains in a run's JSON, folder, plot, trace and live view."""

import json
from collections import Counter
from itertools import pairwise

import pandas as pd
import pytest
from builders import fault
from chain_builders import fusion, pipeline, steering
from matplotlib.patches import StepPatch
from rich.console import Console

from qosdx import (
    InputError,
    Simulation,
    load_run,
    load_scenario,
    plot_chains,
    plot_graphs,
    run,
)
from qosdx.graph_layout import arrange, sharing_tasks
from qosdx.live.chains import chain_table
from qosdx.reports.chrome_trace import chrome_trace
from qosdx.scenarios.results.run_folder import write_run


def test_a_run_gives_its_chains_as_json_and_in_a_folder_that_runs_again(qosdx, write, tmp_path):
    name = "=<b>$path$"
    built = pipeline({"chains.1.name": name}, faults={"script": [fault("lossy_link", at="8s")]})
    path, out = write(built.to_toml(), "path.toml"), tmp_path / "out"
    found = qosdx("run", path, "--json", "--readings", "--out", out).json
    row = found["chains"][name]
    assert (row["released"], row["completed_late"], row["mean_latency_ms"]) == (100, 0, 27)
    assert row["completed"] == 100 - row["lost"] < 100
    assert "=&lt;b&gt;$path$" in (out / "report.html").read_text(encoding="utf-8")
    assert (out / "figures" / "chains.pdf").exists()
    stored, fresh = load_run(out), Simulation(built, readings=True).finish()
    for table in (
        "chains",
        "stages",
        "edges",
        "chains_over_time",
        "stages_over_time",
        "chain_readings",
    ):
        pd.testing.assert_frame_equal(stored.tables[table], fresh.tables[table])
    assert qosdx("run", out, "--json").json["chains"] == found["chains"]


def test_the_plot_stacks_stages_and_hops_under_the_deadline():
    axes = plot_chains(run(pipeline())).axes[0]
    tops_ms = [each.get_data().values[0] for each in axes.patches if isinstance(each, StepPatch)]
    assert tops_ms == [0, 2, 8, 18, 24, 27, 27]
    assert axes.lines[0].get_ydata()[0] == 50
    with pytest.raises(InputError, match="no chains"):
        plot_chains(run(load_scenario("dhall")))


@pytest.mark.parametrize("trouble", [fault("crash", "n2", "4s"), fault("surge", "filter", "4s")])
def test_the_stack_is_the_mean_latency_and_a_chain_that_loses_all_shows_none(trouble):
    sized = {"size": 4} if trouble["cause"] == "surge" else {}
    result = run(pipeline(faults={"script": [trouble | sized | {"duration": "2.45s"}]}))
    patches = [each for each in plot_chains(result).axes[0].patches if isinstance(each, StepPatch)]
    *_, top_ms, worst_ms, shaded = (each.get_data().values for each in patches)
    mean_ms = result.chains_over_time["mean_latency_ms"]
    assert top_ms == pytest.approx(mean_ms.fillna(0))
    assert not (top_ms > worst_ms + 1e-9).any()
    assert (shaded > 50).tolist() == mean_ms.isna().tolist()
    assert mean_ms[4:6].isna().all()


def test_an_arrow_leads_from_a_slice_of_each_job_to_one_of_each_job_that_it_releases():
    built = pipeline({"tasks.filter.replicas": 2}, "300ms", nodes=4)
    result = Simulation(built, trace=("0s", "1s")).finish()
    events = json.loads(json.dumps(chrome_trace(result, *result.traced_ns)))["traceEvents"]
    slices = {(each["tid"], each["ts"]): each for each in events if each["ph"] == "X"}
    arrows = {}
    for each in events:
        if each["ph"] in "sf":
            bound = slices[each["tid"], each["ts"]]
            arrows.setdefault(each["id"], []).append((bound["name"], each["ts"] // 100_000))
    hops = [("sensor", "filter"), ("filter", "actuator")]
    expected = [[(one, n), (other, n)] for one, other in hops for n in range(3) for _ in range(2)]
    assert list(arrows.values()) == expected


def test_the_live_view_draws_the_split_and_tells_a_chains_story(qosdx):
    simulation, console = Simulation(pipeline()), Console(width=80)
    simulation.run_until("1.5s")
    with console.capture() as shown:
        console.print(chain_table(simulation.scenario.file.chains, simulation.events()[0].details))
    assert "#--====---#.........|...   27    0%    2 (6) 10 (6) 3" in shown.get()
    assert simulation.chains()["completed"][0] == 15

    told = qosdx("run", "fault-congested-link", "--live", "--speed", 10**6).err
    assert "the chain watch has results that are late, lost or stale" in told
    assert "congested_link (100% sure) on n1~n2" in told
    assert "It worked: 5 s later, the chain watch meets its deadline." in told


def tops_ms(result):
    patches = plot_chains(result).axes[0].patches
    return [each.get_data().values[-1] for each in patches if isinstance(each, StepPatch)]


def test_a_graphs_plot_stacks_its_critical_path_and_a_periodic_chains_shows_the_waiting():
    assert tops_ms(run(fusion())) == [0, 20, 22, 32, 32, 37, 37]
    # The age peaks at 50 and 60 ms in turn, and the stages take 2, 8 and 3 ms of it.
    assert tops_ms(run(steering())) == [55, 0, 2, 2, 10, 10, 13, 60]


def test_the_drawing_has_every_stage_and_marks_the_critical_path():
    axes = plot_graphs(run(fusion({"tasks.lidar.wcet": "30ms"}))).axes[0]
    names = [each.get_text() for each in axes.texts[::2]]
    boxes = [each for each in axes.patches if hasattr(each, "get_boxstyle")]
    white = [name for name, box in zip(names, boxes, strict=True) if min(box.get_facecolor()) == 1]
    assert (names, white) == (["camera", "lidar", "fusion", "planner"], ["camera"])
    assert axes.texts[3].get_text() == "30 ms, n2"
    assert sorted(arrow.get_linewidth() > 1 for arrow in axes.patches[:3]) == [False, True, True]


def test_no_edge_is_drawn_through_a_stage_even_if_chains_run_in_opposite_orders():
    stages = {"up": "abcd", "apart": "xy", "down": "db", "short": "ad"}
    assert sharing_tasks(stages) == [["up", "down", "short"], ["apart"]]
    drawing = arrange("abcd", [*pairwise("abcd"), ("d", "b"), ("a", "d")])
    assert [column for column, _ in drawing.places.values()] == [0, 1, 2, 3]
    for (sender, receiver), (start, *between, end) in drawing.routes.items():
        assert (start, end) == (drawing.places[sender], drawing.places[receiver])
        assert len(between) == abs(end[0] - start[0]) - 1
        assert set(between).isdisjoint(drawing.places.values())


def test_periodic_chains_that_share_tasks_are_shown_as_json_in_a_report_and_live(
    qosdx, tmp_path, svg_only
):
    short = "driving", "--set", "duration=3s"
    found = qosdx("run", *short, "--json", "--trace-jobs", "1s..1.1s", "--out", tmp_path / "out")
    assert found.json["chains"]["motion"]["max_reduced_age_ms"] == 60
    assert len(found.json["stages"]) == 9
    assert "(MRDA)" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert len(load_run(tmp_path / "out").reads) > 100
    shown = qosdx("run", *short, "--live", "--speed", 10**6, "--set", "chains.motion.deadline=60ms")
    assert "worst reaction time (ms)" in shown.out
    # From 60 ms on, its output is too old for 5 ms in every 30.
    assert f"went stale, those of motion for {98 * 5 / 2995:.2%} of the time" in shown.out


@pytest.mark.parametrize(
    ("built", "expected"),
    [
        (
            fusion(duration="100ms"),
            {("camera", "fusion"): 1, ("lidar", "fusion"): 1, ("fusion", "planner"): 1},
        ),
        # Of the filter's five jobs the first finds nothing, and each value is read twice.
        (steering(duration="100ms"), {("odometry", "filter"): 4, ("filter", "control"): 6}),
    ],
)
def test_arrows_follow_the_edges_of_a_graph_and_the_reads_of_periodic_stages(built, expected):
    result = Simulation(built, trace=("0s", "1s")).finish()
    events = chrome_trace(result, *result.traced_ns)["traceEvents"]
    tasks = {each["tid"]: each["name"] for each in events if each["ph"] == "X"}
    ends = [tasks[each["tid"]] for each in events if each["ph"] in "sf"]
    assert Counter(zip(ends[::2], ends[1::2], strict=True)) == expected


def test_a_folder_from_before_graphs_opens_with_its_lines_as_edges(tmp_path):
    (tmp_path / "old").mkdir()
    write_run(fresh := run(pipeline()), tmp_path / "old")
    record = json.loads((tmp_path / "old" / "run.json").read_text())
    tables = record["tables"]
    tables["chains"] = dict(list(tables["chains"].items())[:18])
    del (
        tables["edges"],
        tables["stages"]["critical_pct"],
        tables["stages_over_time"]["critical_pct"],
    )
    (tmp_path / "old" / "run.json").write_text(json.dumps(record))
    for name in "chains", "stages", "edges", "stages_over_time":
        pd.testing.assert_frame_equal(load_run(tmp_path / "old").tables[name], fresh.tables[name])
