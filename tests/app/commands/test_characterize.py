import json

import numpy as np
import pandas as pd
import pytest

from qosdx.characterization import inject_change, planted_fleet
from qosdx.core.files import write_csv
from qosdx.formats.table import read_table

AWKWARD = ["<b>x</b>", "=1+1", r"$\frac{$", "[/bold]", "Größe"]
T = np.arange(288)
LOADS = {
    "web": 50 + 20 * np.sin(2 * np.pi * T / 288),
    "batch": 30 + 10 * (-1.0) ** T,
    "spare": 2 + 0.1 * (-1.0) ** (T // 2),
    "pinned": np.full(288, 95.0),
}


def export(folder, values):
    table = pd.DataFrame(values).reset_index(drop=True)
    table.insert(0, "time", pd.date_range("2024-03-01", periods=len(table), freq="5min"))
    write_csv(folder / "load.csv", table)
    return folder / "load.csv"


def prometheus(folder, metric, scale=1.0):
    result = [
        {
            "metric": {"__name__": metric, "instance": name},
            "values": [[1_700_000_000 + 300 * t, str(v * scale)] for t, v in enumerate(load)],
        }
        for name, load in LOADS.items()
    ]
    document = {"status": "success", "data": {"resultType": "matrix", "result": result}}
    (folder / "range.json").write_text(json.dumps(document))
    return folder / "range.json"


@pytest.fixture
def changing(tmp_path):
    values, _ = planted_fleet(2, 1, 2, samples=4 * 288 + 50)
    values, carriers = inject_change(values.set_axis(AWKWARD, axis=1), 2 * 288, mean=40)
    return export(tmp_path, values), carriers


def test_json_has_every_server_and_no_change_in_a_single_window(qosdx, tmp_path):
    found = qosdx("characterize", export(tmp_path, LOADS), "--json").json
    assert (found["samples"], found["relevant_dimensions"], found["changes"]) == (288, 2, [])
    expected = {"deterministic": 200 / 3, "random": 100 / 3, "not_relevant": 0}
    assert found["energy"] == pytest.approx(expected, abs=0.02)
    classes = [found["servers"][name]["class"] for name in LOADS]
    assert classes == ["deterministic", "random", "negligible", "negligible"]


def test_the_idle_servers_of_a_prometheus_export_are_named(qosdx, tmp_path):
    out = qosdx("characterize", prometheus(tmp_path, "kubernetes_cpu")).out
    assert "percentile below 20), 1 of 4: spare." in out
    assert "too loaded to be idle, 1 of 4: pinned." in out


def test_loads_given_as_fractions_do_not_all_count_as_idle(qosdx, tmp_path):
    outcome = qosdx("characterize", prometheus(tmp_path, "cpu_rate", 0.01), "--json")
    assert outcome.json["idle"] == ["spare"]
    assert "fractions of 1" in outcome.err


def test_few_misses_make_no_server_idle_unless_asked(qosdx, tmp_path):
    path = prometheus(tmp_path, "miss_pct")
    assert qosdx("characterize", path, "--json").json["idle"] is None
    assert qosdx("characterize", path, "--idle-below", 99, "--json").json["idle"] == [
        "spare",
        "pinned",
    ]


def test_a_change_has_its_window_time_events_and_servers(qosdx, changing):
    path, carriers = changing
    outcome = qosdx("characterize", path, "--json")
    (change,) = outcome.json["changes"]
    assert (change["window"], change["time"]) == (2, "2024-03-03 00:00:00")
    assert sorted(change["servers"]) == sorted(carriers)
    assert (2, False) in [(event["number"], event["dual"]) for event in change["events"]]
    assert "The last window, 4, is short" in outcome.err
    halves = qosdx("characterize", path, "--window", "12h", "--json").json
    assert halves["changes"][0]["window"] == 4


def test_a_long_gap_is_reported_and_not_filled(qosdx, tmp_path):
    gapped = {**LOADS, "spare": np.where(T < 100, np.nan, 2.0), "brief": np.where(T < 2, 1, np.nan)}
    outcome = qosdx("characterize", export(tmp_path, gapped), "--json")
    assert outcome.json["servers"]["spare"]["samples"] == 188
    assert outcome.json["servers"]["brief"]["class"] is None
    assert "spare has the fewest, 188 of 288" in outcome.err
    assert "Too few samples for a class: brief" in outcome.err


def test_groups_come_from_flags_and_files(qosdx, tmp_path):
    (tmp_path / "groups.csv").write_text("Group;Server\nfront;web\nfront;spare\n")
    arguments = export(tmp_path, LOADS), "--groups", tmp_path / "groups.csv", "--group", "back=b*"
    found = qosdx("characterize", *arguments, "--json").json
    assert {
        name: (group["servers"], group["class"]) for name, group in found["groups"].items()
    } == {
        "front": (["web", "spare"], "deterministic"),
        "back": (["batch"], "random"),
        "ungrouped": (["pinned"], "negligible"),
    }
    assert found["servers"]["spare"]["group"] == "front"


def test_names_stay_text_in_the_terminal_the_report_and_its_tables(
    qosdx, changing, tmp_path, svg_only
):
    out = tmp_path / "out"
    outcome = qosdx("characterize", changing[0], "--group", "<i>g</i>=G*", "--out", out)
    assert all(name in outcome.out for name in AWKWARD)
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    assert "<b>x" not in page
    assert "<i>g" not in page
    assert all(f"{number})" in page for number in ("figure 2", "figure 5", "figure 6", "table 2"))
    assert "\n'=1+1," in (out / "servers.csv").read_text(encoding="utf-8")
    assert list(read_table(out / "servers.csv")["server"]) == AWKWARD


def test_a_single_flat_server_gets_a_report(qosdx, tmp_path, svg_only):
    path = export(tmp_path, {"flat": [14.62] * 600})
    assert qosdx("characterize", path, "--out", tmp_path / "out").code == 0
    assert "Nothing varies" in (tmp_path / "out" / "report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--window", "daily"], "--window: 'daily' is not a duration"),
        (["--window", "0h"], "above zero"),
        (["--window", "5min"], "Give --window 15min or more"),
        (["--group", "web"], "is not NAME=SERVERS"),
        (["--group", "a=wep"], "Did you mean 'web'?"),
        (["--reading", "centered"], "Did you mean 'centred'?"),
        (["--energy", "190"], "up to 100"),
        (["--idle-below", "low"], "as in 10 or memory=40"),
        (["--least-shift", "0"], "above zero"),
        (["--time", "tim"], "no column 'tim' for --time. Did you mean 'time'?"),
        (["--timezone", "amsterdam"], "such as Europe/Amsterdam"),
        (["--encoding", "utf-9"], "Correct --encoding"),
        (["--metric", "cpu", "--metric", "memory"], "Give --metric only once"),
    ],
)
def test_a_bad_option_ends_with_its_remedy(qosdx, tmp_path, flags, message):
    outcome = qosdx("characterize", export(tmp_path, LOADS), *flags)
    assert (outcome.code, outcome.out) == (2, "")
    assert message in outcome.err
