"""Wide and long tables, sysstat, JSON exports, and the choice of metric."""

import json
import random

import pandas as pd
import pytest
from telemetry_forms import (
    EPOCHS,
    FORMS,
    LOADS,
    SADF,
    STAMPS,
    cloudwatch,
    grafana_frames,
    long,
    prometheus,
    wide,
)

from qosdx.core.errors import InputError
from qosdx.formats.series import read_series
from qosdx.formats.table import read_table


@pytest.mark.parametrize("content", FORMS.values(), ids=FORMS)
def test_every_form_gives_the_same_series_without_flags(series, content):
    read = series(content)
    assert read.values.to_dict("list") == LOADS
    assert (read.start, read.step_s) == (pd.Timestamp(STAMPS[0]), 300)


@pytest.mark.parametrize("layout", ["wide", "long"])
def test_parquet_gives_the_same_series(tmp_path, layout):
    pytest.importorskip("pyarrow")
    frame = pd.DataFrame(LOADS, pd.to_datetime(STAMPS).tz_convert("Asia/Tokyo"))
    if layout == "long":
        frame = frame.reset_index(names="time").melt("time", var_name="host")
    frame.to_parquet(tmp_path / "loads.parquet")
    read = read_series([tmp_path / "loads.parquet"])
    assert (read.values.to_dict("list"), read.start) == (LOADS, pd.Timestamp(STAMPS[0]))


@pytest.mark.parametrize(
    "names",
    [
        ["101", "102"],
        ["cpu-01", "mem-01"],
        ["net", "memcache"],
        ["node", "host"],
        ["<b>x</b>", "=1+1"],
        ["$\\frac{$", "Größe"],
        ["NA", "None"],
        ["t", "day"],
    ],
)
def test_odd_names_of_servers_are_kept(series, names):
    values = series(wide(",".join(["time", *names]), "{t},{web},{db}")).values
    assert values.to_dict("list") == dict(zip(names, LOADS.values(), strict=True))
    content = long("time,host,value", "{t},{host},{v}")
    assert list(series(content.replace("web", names[0]).replace("db", names[1])).values) == names


def test_numbers_can_name_the_servers_of_a_long_table(series):
    values = series(long("time,box,value", "{t},{id},{v}")).values
    assert values.to_dict("list") == {"3": LOADS["web"], "2": LOADS["db"]}


def test_a_long_table_without_times_counts_each_servers_rows(series):
    assert series(long("host,cpu", "{host},{v}")).values.to_dict("list") == LOADS


def test_a_column_of_sample_numbers_aligns_a_long_table(series):
    values = series("step,host,v\n0,a,1\n1,a,2\n1,b,5\n2,a,3\n2,b,6\n").values
    assert values.fillna(-1).to_dict("list") == {"a": [1, 2, 3], "b": [-1, 5, 6]}


@pytest.mark.parametrize(("key", "a", "b"), [("box", "a", "b"), ("id", "1", "2")])
def test_servers_that_never_report_at_one_instant_are_told_apart(series, key, a, b):
    rows = "".join(f"{60 * n},{a},{n % 2}\n{60 * n + 7},{b},9\n" for n in range(4))
    assert series(f"time,{key},value\n{rows}").values.to_dict("list") == {a: [0, 1] * 2, b: [9] * 4}


@pytest.mark.parametrize("content", ["cpu\n1,5\n3,0\n2,25\n", "1,5\n3\n2,25\n"])
def test_one_column_with_decimal_commas_is_not_two(series, content):
    assert series(content).values.to_dict("list") == {"input": [1.5, 3, 2.25]}


def test_numbers_can_head_the_columns_beside_an_unnamed_time(series):
    assert list(series(wide(",101,102", "{t},{web},{db}")).values) == ["101", "102"]


def test_many_numbered_servers_can_precede_the_time(series):
    names = [str(n) for n in range(100, 200)]
    assert list(series(wide(",".join([*names, "time"]), "{web}," * 100 + "{t}")).values) == names


def test_large_values_are_not_taken_for_unix_times(series):
    values = series("update-1,b\n2000000007,1\n2000000001,2\n2000000099,3\n").values
    assert list(values) == ["update-1", "b"]


def test_unix_times_that_jitter_are_no_server_but_a_growing_memory_is(series):
    times = [EPOCHS[0] + 300 * n + n * n % 50 for n in range(12)]
    rows = "".join(f"{n % 3},{t},{10**9 + n**3 * 10**6}\n" for n, t in enumerate(times))
    read = series(f"web,uhr,db\n{rows}")
    assert (list(read.values), read.start.timestamp()) == (["web", "db"], EPOCHS[0])


def test_a_date_may_be_written_as_its_midnight_beside_the_time(series):
    content = wide("Date,Time,web,db", "{t},{web},{db}").replace("T23", " 00:00:00,23")
    assert series(content.replace("Z", "")).values.to_dict("list") == LOADS


def test_numbered_items_are_servers_only_if_that_is_stated(series):
    content = long("itemid,clock,value,ns", "{id},{e},{v},{id}41993509")
    with pytest.raises(InputError, match=r"may be different metrics.*\n  --server itemid"):
        series(content)
    assert series(content, server="itemid").values["3"].tolist() == LOADS["web"]


@pytest.mark.parametrize(("own", "other"), [("CPUUtilization", "NetworkIn"), ("Busy", "Sold")])
def test_cloudwatch_labels_that_queries_share_are_metrics(series, own, other):
    results = [
        {"Id": f"{host}{n}", "Label": label, "Timestamps": STAMPS, "Values": loads}
        for n, label in enumerate([own, other])
        for host, loads in LOADS.items()
    ]
    read = series(json.dumps({"MetricDataResults": results}), metric=own)
    assert (list(read.values), read.metric) == (["web0", "db0"], own)


def test_series_of_different_metrics_are_not_counted_as_servers(series):
    read = series(wide("time,web_cpu,db_memory", "{t},{web},{db}"))
    assert (list(read.values), read.metric) == (["web"], "cpu")


def test_an_unnamed_matrix_has_a_server_a_column_and_perhaps_a_time(series):
    assert series("1 2\n4 3\n").values.to_dict("list") == {"column 1": [1, 4], "column 2": [2, 3]}
    read = series("".join(f"{60 * n},{n % 3}\n" for n in range(10)))
    assert (read.step_s, list(read.values)) == (60, ["input"])


def test_dropped_columns_are_named(series):
    notes = " ".join(series(FORMS["remarks and a total"]).notes)
    assert "Left out 'Remarks'" in notes
    assert "Left out 'Total'" in notes


@pytest.mark.parametrize(
    "content",
    [wide("time,web,web", "{t},{web},{db}"), grafana_frames().replace("db", "web")],
    ids=["CSV", "JSON"],
)
def test_series_with_one_name_stay_apart(series, content):
    assert list(series(content).values.to_dict("list").values()) == list(LOADS.values())


METRICS = wide(
    "time;CPU cores;CPU usage [MHZ];CPU usage [%];Memory capacity [KB];Memory usage [KB];missRate",
    "{t};2;900;{web};800;{db};0",
)


@pytest.mark.parametrize(
    ("asked", "found"),
    [
        (None, "CPU usage [%]"),
        ("cpu", "CPU usage [%]"),
        ("memory", "Memory usage [KB]"),
        ("misses", "missRate"),
        ("cpu CORES", "CPU cores"),
        ("mhz", "CPU usage [MHZ]"),
    ],
)
def test_a_metric_is_chosen_by_resource_or_by_name(series, asked, found):
    read = series(METRICS, metric=asked)
    assert read.metric == found
    assert f"Read the metric {found!r}" in " ".join(read.notes)


@pytest.mark.parametrize(
    ("asked", "other", "found"),
    [
        ("disk", "Disk write [KB/s]", "Disk read [KB/s]"),
        (None, "cpu_user_pct", "cpu"),
        (None, "cpu_pct_smoothed", "cpu_pct"),
        (None, r"Processor(0)\% Time", r"Processor(_Total)\% Time"),
    ],
)
def test_the_whole_load_is_preferred_to_a_part_or_a_variant(series, asked, other, found):
    content = long(f"time,host,{other},{found}", "{t},{host},{v},{v}")
    assert series(content, metric=asked).metric == found


def test_of_two_equal_metrics_neither_is_chosen(series):
    with pytest.raises(InputError, match="--metric cpu_pct\n  --metric cpu_percent"):
        series(wide("time,cpu_pct,cpu_percent", "{t},{web},{db}"))


def test_a_stated_column_or_label_names_the_servers(series):
    content = long("time,host,007,a,b", "{t},x,{id},{v},1")
    read = series(content, time="1", server="007", value="A")
    assert (read.values.to_dict("list"), read.metric) == (
        {"3": LOADS["web"], "2": LOADS["db"]},
        "a",
    )
    assert read.reading == (
        "Read 2 servers ('3', '2') named by the column '007'; the metric 'a', in no stated unit."
    )
    assert list(series(prometheus(("c", 0)), server="job").values) == ["node/web", "node/db"]


def test_names_in_a_column_of_hosts_are_servers_whatever_they_say(series):
    content = (
        long("time,host,value", "{t},{host},{v}").replace("web", "cpu-a").replace("db", "mem-a")
    )
    assert list(series(content).values) == ["cpu-a", "mem-a"]


def test_a_state_of_the_cpu_is_a_metric_and_no_server(series):
    content = long("time,host,mode,value", "{t},{host},idle,1", "{t},{host},user,{v}")
    assert series(content, metric="user").values.to_dict("list") == LOADS


@pytest.mark.parametrize(
    ("cells", "numbers", "unit"),
    [
        ("900;1.07 K;2 Mil", [900, 1070, 2e6], None),
        ("821m;2;5m", [0.821, 2, 0.005], None),
        ("200Mi;1Gi;0", [200 * 2**20, 2**30, 0], "B"),
        ("0 s;250 ms;1.5 min", [0, 0.25, 90], "s"),
        ("1%;2 %;NaN%", [1, 2], "%"),
    ],
)
def test_cells_with_units_are_numbers_of_one_unit(series, cells, numbers, unit):
    read = series("time,a\n" + "".join(map("{},{}\n".format, STAMPS, cells.split(";"))))
    assert (read.values["a"].tolist(), read.unit) == (pytest.approx(numbers), unit)


def test_a_workbook_is_a_table_or_a_folder_of_them(tmp_path):
    frame = pd.DataFrame(LOADS, pd.to_datetime(STAMPS).tz_localize(None).rename("time"))
    frame.to_excel(tmp_path / "one.xlsx", startrow=2)
    assert read_series([tmp_path / "one.xlsx"]).values.to_dict("list") == LOADS
    with pd.ExcelWriter(tmp_path / "two.xlsx") as book:
        (2 * frame).to_excel(book, sheet_name="memory")
        frame.to_excel(book, sheet_name="cpu")
    assert read_series([tmp_path / "two.xlsx"]).values.to_dict("list") == LOADS
    with pytest.raises(InputError, match="several sheets: 'memory', 'cpu'"):
        read_table(tmp_path / "two.xlsx")


def test_a_long_table_gives_the_same_whether_or_not_it_is_nearly_full(series, monkeypatch):
    draw = random.Random(0)
    rows = [f"{60 * t},{host},{draw.random()}\n" for t in range(50) for host in "abc"]
    content = "time_s,host,value\n" + "".join(row for row in rows if draw.random() < 0.95)
    as_one = series(content)
    monkeypatch.setattr("qosdx.formats.layouts._NEARLY_FULL", 2)
    pd.testing.assert_frame_equal(as_one.values, series(content).values)


def test_sadf_has_memory_in_a_section_of_its_own(series):
    assert series(SADF, metric="memory").values.to_dict("list") == {"web": [20, 28]}


def test_a_bad_sadf_cell_is_named_by_its_true_line(series):
    with pytest.raises(InputError, match="line 13, column '%idle': 'oops'"):
        series(SADF.replace("37,50", "oops"))


def test_a_metric_is_never_guessed(series):
    with pytest.raises(InputError, match=r"no metric 'disk'.*CPU cores"):
        series(METRICS, metric="disk")
    with pytest.raises(InputError, match="several metrics like 'usage'"):
        series(METRICS, metric="usage")
    with pytest.raises(InputError, match=r"--metric requests\n  --metric errors"):
        series(prometheus(("requests", 0), ("errors", 1)))


def test_tags_beyond_the_host_tell_series_apart(series):
    header = "time," + ",".join(f'"c{{instance=""a"", mode=""{mode}""}}"' for mode in "xy")
    assert list(series(wide(header, "{t},{web},{db}")).values) == ["a/x", "a/y"]


def test_cloudwatch_statistics_are_one_server_named_after_the_file(series):
    points = [{"Timestamp": t, "Average": v} for t, v in zip(STAMPS, LOADS["db"], strict=True)]
    read = series(json.dumps({"Label": "CPUUtilization", "Datapoints": points[::-1]}))
    assert (read.values.to_dict("list"), read.metric) == ({"input": LOADS["db"]}, "CPUUtilization")


def test_a_truncated_cloudwatch_response_is_pointed_out(series):
    assert "incomplete" in series(cloudwatch(NextToken="abc")).notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"status": "error", "error": "too many points"}', "server's error .*too many points"),
        ('{"data": {"resultType": "matrix", "result": []}}', "matched nothing"),
        ('{"data": {"resultType": "vector", "result": []}}', "instant vector.*query_range"),
        ('{"name": "other"}', "not in a known form"),
        ('{"data": {"result": [{"metric": {}}]}}', "it lacks 'values'"),
        (prometheus(("c", 0))[:-9], "line 1, column .*not valid JSON"),
        (prometheus(("c", 0)).replace("1.25", "x"), "series 'web', sample 2: 'x' is not a number"),
        (cloudwatch().replace("1.25, ", ""), "series 'web' has 3 times but 2 values"),
        ("<!DOCTYPE html>\n<html><body>Sign in</body></html>", "web page"),
    ],
    ids=lambda value: value[:30],
)
def test_responses_without_series_say_what_they_are(series, content, message):
    with pytest.raises(InputError, match=rf"input\.csv.*{message}"):
        series(content)


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", FORMS)
def test_a_damaged_file_is_read_or_refused_but_never_crashes(series, form):
    draw = random.Random(form)
    pieces = ["", ",", ";", "\n", '"', "#", " ", "-", "9999", "1e999", "null", "x", ":", "[]", "."]
    for _ in range(16):
        content = FORMS[form]
        for _ in range(draw.randint(1, 3)):
            at = draw.randrange(len(content) + 1)
            content = (
                content[:at] + draw.choice(pieces) + content[at + draw.choice([0, 1, 4, 30]) :]
            )
        try:
            assert series(content).values.notna().any().all()
        except InputError as error:
            assert "input.csv" in str(error)
