"""A verdict on idleness fails safe: wherever another metric is named, there is none."""

import json

import pytest

from qosdx.characterization.idleness import limit_for
from qosdx.formats.series import read_series

TIMES = [1_710_459_000 + 300 * n for n in range(4)]
HOSTS = ("web", "db")


def wide(*names, above=""):
    rows = [",".join([str(t), *(str(20 + n + t % 7) for n in range(len(names)))]) for t in TIMES]
    return above + "\n".join([",".join(["time", *names]), *rows])


def long(header, *rows):
    lines = (row.format(t=t, host=host, v=t % 7) for t in TIMES for host in HOSTS for row in rows)
    return "\n".join([header, *lines])


def prometheus(**tags):
    values = [[t, "20"] for t in TIMES]
    result = [{"metric": {"instance": h, "job": "a", **tags}, "values": values} for h in HOSTS]
    return json.dumps({"data": {"resultType": "matrix", "result": result}})


def grafana(text):
    def frame(host):
        shown = {"config": {"displayNameFromDS": host}, "labels": {"what": text}}
        fields = [{"name": "Time", "type": "time"}, {"name": "Value", "type": "number", **shown}]
        return {"schema": {"fields": fields}, "data": {"values": [TIMES, [20] * 4]}}

    return json.dumps([frame(host) for host in HOSTS])


def cloudwatch(text):
    results = [
        {"Id": f"m{n}", "Label": f"{host} {text}", "Timestamps": TIMES, "Values": [20] * 4}
        for n, host in enumerate(HOSTS)
    ]
    return json.dumps({"MetricDataResults": results})


# Each puts a text where the name of a metric can stand.
PLACES = {
    "a column that is left out": lambda text: long("time,host,x,value", f"{{t}},{{host}},{text},3"),
    "the heading of the values": lambda text: long(f"time,host,{text}", "{t},{host},{v}"),
    "the end of each name": lambda text: wide(f"web {text}", f"db {text}"),
    "the start of each name": lambda text: wide(f"{text}_web", f"{text}_db"),
    "a selector": lambda text: wide(*(f'"{{host=""{h}"", x=""{text}""}}"' for h in HOSTS)),
    "a row of a transposed table": lambda text: (
        f"host,x,2024-01-01,2024-01-02,2024-01-03\nweb,{text},20,2,3\ndb,{text},4,5,6"
    ),
    "a Prometheus label": lambda text: prometheus(x=text),
    "a Prometheus name": lambda text: prometheus(__name__=text),
    "a label behind Grafana's display name": grafana,
    "a CloudWatch label": cloudwatch,
}


@pytest.fixture
def is_judged(write):
    def is_judged(content, name="input.csv", **stated):
        return limit_for(read_series([write(content, name)], **stated), None)[0] is not None

    return is_judged


@pytest.mark.parametrize("place", PLACES)
def test_no_unknown_name_passes_for_a_load_wherever_it_stands(is_judged, place):
    others = "CPU idle time", "Leerlauf", "cpu_headroom", "CPUSurplusCreditsCharged", "空闲"
    assert [text for text in others if is_judged(PLACES[place](text))] == []
    assert is_judged(PLACES[place]("CPU usage"))


def test_a_column_that_tells_series_apart_may_name_metrics(is_judged):
    rows = "{t},{host},Leerlauf,{v}", "{t},{host},Auslastung,{v}"
    assert not is_judged(long("time,host,x,value", *rows))
    assert is_judged(long("time,host,pod,value", *rows))


@pytest.mark.parametrize(
    "names",
    [
        HOSTS,
        ("web.example.net", "db.example.net"),
        ("prod-web", "prod-db"),
        ("Server A", "Server B"),
        ("vm_17", "vm_18"),
        ("web_cpu", "db_cpu"),
    ],
)
def test_plain_names_of_servers_raise_no_doubt(is_judged, names):
    assert is_judged(wide(*names))


def test_a_title_or_a_files_name_raises_a_doubt_if_it_speaks_of_another_metric(is_judged):
    assert is_judged(wide(*HOSTS, above="System report for user 7\n"), "march export.csv")
    assert not is_judged(wide(*HOSTS, above="Idle time, by server\n"))
    assert not is_judged(wide(*HOSTS), "cpu_idle.csv")
    assert not is_judged(wide(*HOSTS), "memory.csv")
    assert not is_judged(wide("web.iowait", "db.iowait"))
    assert not is_judged(wide("web", "db", "errors"))


def test_a_load_can_be_named_or_stated_beside_unknown_text_but_not_against_plain_words(is_judged):
    assert is_judged(long("time,host,zone,cpu", "{t},{host},eu,{v}"))
    assert is_judged(long("time,host,zone,value", "{t},{host},eu,{v}"), metric="cpu")
    assert not is_judged(long("time,host,kind,cpu", "{t},{host},idle,{v}"))
