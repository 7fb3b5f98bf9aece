"""Chains in a run's JSON, folder, plot, trace and live view."""

import json

import pandas as pd
import pytest
from builders import fault
from chain_builders import pipeline
from matplotlib.patches import StepPatch
from rich.console import Console

from qosdx import InputError, Simulation, load_run, load_scenario, plot_chains, run
from qosdx.live.chains import chain_table
from qosdx.reports.chrome_trace import chrome_trace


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
    for table in "chains", "stages", "chains_over_time", "stages_over_time", "chain_readings":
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
    assert "#--====---#.........|...   27    0%  2 (6) 10 (6) 3" in shown.get()
    assert simulation.chains()["completed"][0] == 15

    told = qosdx("run", "fault-congested-link", "--live", "--speed", 10**6).err
    assert "the chain watch has instances that are late or lost" in told
    assert "congested_link (100%) on n1~n2" in told
    assert "It worked: 5 s later, the chain watch meets its deadline." in told
