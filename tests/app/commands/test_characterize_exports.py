"""Exports that are easily misread, and the right answer for each."""

import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qosdx import InputError, load_scenario
from qosdx.core.errors import Notice

EXPORTS = Path(__file__).parents[2] / "fixtures" / "telemetry"
THREE = ["busy1", "busy2", "quiet"]
BUSY = "CPU busy [%]"


@pytest.mark.parametrize(
    ("command", "servers", "metric", "idle"),
    [
        ("prom-mode-idle.json", ["busy:9100", "unused:9100", "web:9100"], "cpu{mode=idle}", None),
        ("prom-counter-flat.json", ["a", "b", "c"], "process_cpu_seconds_total", None),
        ("influx-telegraf.csv.gz", THREE, BUSY, ["quiet"]),
        ("influx-two-schemas.csv", THREE, "usage_user/cpu", None),
        ("influx-two-schemas.csv --metric memory", ["busy1"], "used_percent/mem", None),
        ("kubectl-top-pods.csv", THREE, "CPU(cores)", ["quiet"]),
        ("perfmon-description-column.csv", ["busy1"], r"Processor(_Total)\% Processor Time", []),
        ("one-host-metrics.csv --metric system", ["one-host-metrics"], "cpu_system_perc", None),
        ("vmstat.txt --metric id", ["vmstat"], "id", None),
        ("vmstat.txt --value us", ["vmstat"], "us", None),
        (
            "cw-inst-label.json.gz",
            ["i-0a1b2c3d4e5f60718", "i-0fedcba9876543210"],
            "CPUUtilization",
            [],
        ),
        ("cw-ext.json", ["cw-ext"], "CPUUtilization p95", []),
        ("gf-dots.json", ["a", "b"], "cpu", []),
        ("grafana-units.csv", ["a", "b"], None, None),
        ("parquet-hive", ["db", "web"], "cpu", []),
        ("sadf-A.csv.gz", ["vm"], BUSY, []),
        ("sadf-dh.csv", ["vm"], BUSY, []),
        ("sadf-udn.csv --metric disk", ["vm"], "%util", None),
        (
            "sadf-udn.csv --metric network",
            ["vm/lo", "vm/ifb0", "vm/ifb1", "vm/eth0"],
            "%ifutil",
            None,
        ),
        ("telemetry.jsonl", ["web", "db", "cache", "mail"], None, ["cache", "mail"]),
        ("time-column-per-metric.csv", ["time-column-per-metric"], "cpu_usage", []),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_servers_the_metric_and_who_is_idle(qosdx, command, servers, metric, idle):
    name, *flags = command.split()
    outcome = qosdx("characterize", EXPORTS / name, *flags, "--json")
    found = outcome.json
    assert (list(found["servers"]), found["metric"], found["idle"]) == (servers, metric, idle)
    assert outcome.err.startswith(f"Read {len(servers)} server")


@pytest.mark.parametrize(
    ("name", "code", "said"),
    [
        ("cw-messages.json", 0, "Maximum number of allowed metrics exceeded"),
        ("cw-forbidden.json", 2, "not authorized"),
        ("gf-error.json", 0, "query B failed: query timed out"),
        ("prom-infos.json", 0, "metric might not be a counter"),
        ("prom-hist.json", 0, "Left out the histograms of 'b'"),
        ("prom-counter-flat.json", 0, "'a', 'b', 'c' keep rising"),
        ("grafana-units.csv", 0, "no named metric, in °C"),
        ("dstat.csv", 2, "its date has no year"),
        ("nmon.nmon", 2, "an nmon recording"),
        ("vmstat.txt", 2, "may be servers, or the metrics of one"),
        ("one-host-metrics.csv", 2, "none is plainly the CPU's load"),
        ("div0.csv", 0, "errors as missing values: '#DIV/0!'"),
        ("gb2312.csv", 0, "Windows-1252. If names look wrong, name the right one with --encoding"),
        ("hidden-server.xlsx", 0, "Skipped the hidden sheets: 'retired'"),
        ("notes-sheet.xlsx", 0, "hold no table of numbers: 'Notes'"),
        ("formulas-uncached.xlsx", 0, "600 formulas without a stored result, the first in D2"),
        ("stray.xlsx", 2, "the cell XFD1048576"),
        ("nul.csv", 2, "line 2 has a NUL character"),
        ("sar-u.txt", 2, "sadf -d"),
        ("netdata-system-cpu.csv", 2, "add a column 'cpu' that sums the busy ones"),
    ],
)
def test_what_the_user_must_know_is_said(qosdx, name, code, said):
    outcome = qosdx("characterize", EXPORTS / name)
    assert (outcome.code, said in outcome.err) == (code, True)


HOSTS = {"full": 97, "web": 50, "spare": 2}


@pytest.mark.parametrize(
    ("name", "means", "samples", "idle"),
    [
        ("item-column-idle.csv", {"full": 3, "web": 50, "spare": 98}, 24, None),
        ("zabbix-items.csv", HOSTS, 24, ["spare"]),
        ("zabbix-export.ndjson", HOSTS, 24, None),
        ("value-label.csv", {"value-label": 50}, 24, []),
        ("percent-cells.xlsx", HOSTS | {"web": 52}, 24, ["spare"]),
        ("notes-sheet.xlsx", HOSTS, 24, ["spare"]),
        ("hidden-server.xlsx", {"web1": 49.5, "web2": 49.5}, 600, []),
        ("date-and-time.xlsx", {"web1": 50.5, "web2": 3.5}, 600, ["web2"]),
        ("elapsed.xlsx", {"web1": 49.5, "web2": 3.5}, 600, ["web2"]),
        ("sadf-dh-interrupts.csv", {"alpha": 45}, 6, []),
        ("sadf-usb.csv", {"alpha": 45}, 6, []),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_true_servers_and_their_means(qosdx, name, means, samples, idle):
    found = qosdx("characterize", EXPORTS / name, "--json").json
    assert {n: each["mean"] for n, each in found["servers"].items()} == pytest.approx(
        means, abs=0.3
    )
    assert (found["samples"], found["idle"]) == (samples, idle)


@pytest.mark.parametrize(
    ("name", "doubt"),
    [
        ("item-column-idle.csv", "CPU idle time"),
        ("cw-credit-balance.json", "full CPUCreditBalance"),
    ],
)
def test_a_doubt_is_named_and_only_a_limit_overrules_it(qosdx, name, doubt):
    command = "characterize", EXPORTS / name
    assert f"No server is called idle, since {doubt!r} came with" in qosdx(*command).out
    assert qosdx(*command, "--metric", "cpu", "--json").json["idle"] is None
    assert len(qosdx(*command, "--idle-below", 10, "--json").json["idle"]) == 1


ROWS = [f"2024-01-01 0{n}:00" for n in range(4)]


@pytest.mark.parametrize(
    ("content", "readings"),
    [
        (
            "time,cpu-node-1,cpu-node-2,mem-node-1\n" + "".join(f"{t},1,2,3\n" for t in ROWS),
            [["cpu-node-1", "cpu-node-2", "mem-node-1"], ["node-1", "node-2"], ["node-1"]],
        ),
        (
            "sent,seen,a\n"
            + "".join(f"{t},2024-02-0{n + 1} 12:00,5\n" for n, t in enumerate(ROWS)),
            [["a"], ["a"]],
        ),
        (
            "time,x,y,v\n"
            + "".join(
                f"{t},a,{'cd'[n % 2]},1\n{t},b,{'dc'[n % 2]},2\n" for n, t in enumerate(ROWS)
            ),
            [["a", "b"], ["c", "d"]],
        ),
        ("time,a\n" + "".join(f"01/02/2024 0{n}:00,1\n" for n in range(4)), [["a"], ["a"]]),
        (
            "time,a,b\n" + "".join(f"{t},{n + 1} W,{n + 1} V\n" for n, t in enumerate(ROWS)),
            [["my file"], ["my file"]],
        ),
    ],
    ids=["servers or metrics", "two times", "two keys", "day or month", "two units"],
)
def test_each_reading_comes_as_a_command_that_works(qosdx, write, content, readings):
    asked = qosdx("characterize", write(content, "my file.csv"), "--json", "--energy", "80")
    commands = [shlex.split(line) for line in asked.err.splitlines()[1:]]
    answers = [qosdx(*words[1:]).json for words in commands]
    assert asked.code == 2
    assert all(words[0] == "qosdx" and "80.0" in words for words in commands)
    assert [list(answer["servers"]) for answer in answers] == readings


def test_an_answer_takes_the_place_of_a_metric_that_was_too_vague(qosdx):
    asked = qosdx("characterize", EXPORTS / "one-host-metrics.csv", "--metric", "perc")
    assert [line.split(".csv ")[1] for line in asked.err.splitlines()[1:]] == [
        "--metric cpu_wait_perc",
        "--metric cpu_system_perc",
    ]


def test_a_workload_is_asked_for_a_key_and_told_what_was_read():
    settings = {"workload.trace": str(EXPORTS / "vmstat.txt")}
    with pytest.raises(InputError, match=r'\[workload\]: server = "header"'):
        load_scenario("first-look", settings)
    with pytest.warns(Notice) as notices:
        [trace] = load_scenario("first-look", settings | {"workload.value": "us"}).traces.values()
    assert "the metric 'us'" in str(notices[0].message)
    assert trace[1, 0] / trace[0, 0] == pytest.approx(80 / 78)


def test_one_absurd_sample_changes_nothing_and_is_named(qosdx, tmp_path):
    table = pd.read_csv(EXPORTS / "one-glitch.csv.gz", index_col="time")
    table.mask(table > 1e9, 45).to_csv(tmp_path / "clean.csv")
    found = qosdx("characterize", EXPORTS / "one-glitch.csv.gz", "--json").json
    clean = qosdx("characterize", tmp_path / "clean.csv", "--json").json
    assert [change["window"] for change in found["changes"]] == [6]
    assert [[s["class"] for s in each["servers"].values()] for each in (found, clean)] == 2 * [
        [s["class"] for s in clean["servers"].values()]
    ]
    assert found["set_aside"] == [
        {"server": "s00", "metric": None, "time": "2024-05-03 00:25:00", "value": 2**32 - 1}
    ]
    assert "4294967295 on s00" in found["notes"][0]


def test_over_two_metrics_fewer_are_idle_and_each_change_has_its_date(qosdx, tmp_path, undrawn):
    both = EXPORTS / "fleet.csv.gz", "--metric", "cpu", "--metric", "memory"
    found = qosdx("characterize", *both, "--json", "--out", tmp_path / "out").json
    assert (found["idle"], found["metrics"]["cpu"]["idle"]) == (["h5"], ["h4", "h5"])
    assert [name for name, server in found["servers"].items() if server["idle"]] == ["h5"]
    assert found["metrics"]["mem"]["servers"]["h2"]["class"] == "deterministic"
    shifts = pd.DataFrame(found["shifts"])
    assert shifts[["server", "metric", "kind"]].to_numpy().tolist() == [
        ["h2", "mem", "climb"],
        ["h1", "cpu", "shift"],
        ["h0", "cpu", "shift"],
    ]
    assert shifts["time"][1:].tolist() == ["2024-03-11T00:00:00", "2024-03-09T00:00:00"]
    levels = shifts[["before", "after"]].to_numpy().ravel()
    assert levels == pytest.approx([32, 93, 40, 1, 40, 75], abs=1)
    written = {path.name for path in (tmp_path / "out").rglob("*")}
    assert written >= {
        "across.csv",
        "shifts.csv",
        "shifts.svg",
        "servers.csv",
        "metric2_servers.csv",
    }

    out = qosdx("characterize", *both, "--idle-below", "mem=95").out
    assert "Idle on every metric, 2 of 6: h4, h5." in out
    assert re.search(r"h0's cpu rises from (39|40)\S* to 7[45]\S* at 2024-03-09 00:00\.", out)


def test_a_metric_without_a_limit_keeps_every_server_from_being_called_idle(qosdx):
    both = EXPORTS / "kubectl-top-pods.csv", "--metric", "cpu", "--metric", "memory"
    assert "--idle-below 'MEMORY(bytes)=LIMIT'" in qosdx("characterize", *both).out
    limited = qosdx("characterize", *both, "--idle-below", "memory=1e9", "--json")
    assert limited.json["idle"] == ["quiet"]


def test_a_server_that_woke_up_or_has_peaks_is_not_idle(qosdx, write):
    t = np.arange(30 * 288)
    loads = {
        "web": 50 + 45 * np.sin(t / 40),
        "spare": np.full(len(t), 2.0),
        "woken": np.where(t < 29 * 288, 2.0, 15),
        "peaks": np.where(t % 288 < 20, 25, 2.0),
    }
    found = qosdx("characterize", write(pd.DataFrame(loads).to_csv(index=False)), "--json").json
    servers = pd.DataFrame(found["servers"]).T[1:]
    assert set(servers["class"]) == {"negligible"}
    assert (found["idle"], servers["mean"].max() < 4) == (["spare"], True)
    assert (servers.at["woken", "recent"], servers.at["peaks", "p95"]) == (15, 25)


def test_many_shifts_make_a_short_list_with_the_largest_first(qosdx, write):
    loads = pd.DataFrame(np.outer(np.arange(240) >= 120, np.arange(11, 41)) + 5.0).add_prefix("s")
    path = write(loads.to_csv(index=False))
    lines = qosdx("characterize", path, "--step", "1h").out.splitlines()
    assert lines[-11] == "s29's load rises from 5 to 45 at +5 days 00:00:00."
    assert lines[-1].startswith("And 20 more")
    found = qosdx("characterize", path, "--step", "1h", "--least-shift", 39, "--json").json
    assert [shift["time"] for shift in found["shifts"]] == ["P5DT0H0M0S"] * 2
