"""Tables of tasks in the layouts of public ones, through `qosdx convert`."""

import tomllib

import pytest
from openpyxl import Workbook

from qosdx import check, load_scenario, run
from qosdx.scenarios.wiring.layout import lay_out

MS = ("--unit", "ms")
BOTH = (*MS, "--priorities", "smaller-wins")
COURSE = "Task,BCET,WCET,Period,Deadline,Priority\r\nT1,0,1,4,4,1\r\nT2,2,2,6,5,2\r\nT3,1,3,12,12,3"
PLAIN = "name,wcet,period\na,1.5,10\nb,2,20\n"


@pytest.fixture
def convert(qosdx, write):
    """Returns the outcome, and the keys of the scenario if one was printed."""

    def call(content, *flags, name="tasks.csv"):
        outcome = qosdx("convert", write(content, name), *flags)
        return outcome, tomllib.loads(outcome.out)

    return call


@pytest.mark.parametrize(("order", "bounds_ms"), [("smaller", [1, 3, 10]), ("larger", [6, 5, 3])])
def test_the_order_of_the_priorities_is_the_one_that_the_user_states(convert, order, bounds_ms):
    """The bounds are those of response-time analysis, by hand."""
    _, keys = convert(COURSE, *MS, "--priorities", f"{order}-wins")
    assert check(load_scenario(keys))[1]["response_bound_ms"].tolist() == bounds_ms


def test_neither_the_unit_nor_the_order_is_guessed_and_both_are_asked_for_at_once(
    convert, tmp_path
):
    outcome, _ = convert(COURSE, "--out", tmp_path / "new.toml")
    assert outcome.code == 2 and "--unit" in outcome.err and "--priorities" in outcome.err
    assert not (tmp_path / "new.toml").exists()
    assert "--unit" not in convert(COURSE, *MS)[0].err
    assert convert("name,wcet,period,priority\na,1,4,\nb,1,5,\n", *MS)[0].code == 0


@pytest.mark.parametrize("command", ["check", "run"])
@pytest.mark.parametrize("name", ["my tasks.csv", "tasks.txt", "tasks.xlsx"])
def test_other_commands_point_to_convert(qosdx, write, command, name):
    path = write(PLAIN, name)
    if name.endswith("xlsx"):
        Workbook().save(path)
    outcome = qosdx(command, path)
    assert outcome.code == 2 and "qosdx convert" in outcome.err and "TOML" not in outcome.err


def test_a_scenario_is_no_table_whatever_its_suffix(convert):
    text = load_scenario("dhall").to_toml()
    assert convert(text)[1] == tomllib.loads(text)
    assert "Remove --unit" in convert(text, *MS)[0].err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "flags"),
    [
        ("Task;Cost;T\na;1,5;10\nb;2;20\n", MS),
        (
            "task_name\twcet\tperiod\tdeadline\na\t1500\t10000\tn/a\nb\t2000\t20000\t20000\n",
            ("--unit", "us"),
        ),
        ("Name, WCET (ms), Period [s]\na, 1.5, 0.01\nb, 2, 0.02\n", ()),
        ("name,wcet_us,period\na,1500,10\nb,2000,20\n", MS),
        ("name,wcet,period\na,1.5ms,10 ms\nb,2000us,0.02s\n", ()),
        (f"Our tasks\n\n{PLAIN}\n".encode("utf-16"), MS),
    ],
)
def test_a_table_as_people_save_it_gives_the_same_scenario(convert, content, flags):
    assert convert(content, *flags)[1] == convert(PLAIN, *MS)[1]


def test_a_workbook_gives_the_same_tasks(qosdx, convert, tmp_path):
    book = Workbook()
    for row in ("name", "wcet", "period"), ("a", 1.5, 10), ("b", 2, 20):
        book.active.append(row)
    book.save(tmp_path / "tasks.xlsx")
    found = qosdx("convert", tmp_path / "tasks.xlsx", *MS, "--json").json
    assert found["tasks"] == convert(PLAIN, *MS)[1]["tasks"]


def test_nodes_and_best_cases_are_taken_and_each_other_column_is_named(convert):
    table = "Name,Jitter,BCET,WCET,Period,Deadline,PE,Owner\nA,0,2,8,10,10,0,x\nB,1,7,7,50,40,1,y\n"
    outcome, keys = convert(table, *MS)
    assert "not used: 'Jitter' (qosdx has no release jitter), 'Owner'." in outcome.err
    assert "# These columns are not used: 'Jitter'" in outcome.out
    tasks = run(load_scenario(keys, {"duration": "20s"})).tasks
    assert tasks["nodes"].tolist() == ["pe0", "pe1"]
    assert tasks["p50_response_ms"].tolist() == pytest.approx([5, 7], abs=0.2)
    cost = lay_out(load_scenario(keys).file, 0).tasks[0].cost
    assert 2 <= 8 * cost.smallest < 2.001 and 7.999 < 8 * cost.largest <= 8


def test_rows_without_a_period_or_a_priority_are_told_of(convert):
    table = "Name,Cost,Period,Arrival,Deadline,Priority\nP,1,4,1,4,0\nA,1,0,2,0,1\nB,1,0,3,9,\n"
    outcome, keys = convert(table, *BOTH)
    assert "left out, since they have neither a period nor a deadline: 'A'" in outcome.err
    assert "get the lowest: 'B'" in outcome.err
    periodic, single = keys["tasks"]
    assert (periodic["offset"], single["releases"]) == ("1ms", ["3ms"])
    assert single["priority"] < periodic["priority"]


@pytest.mark.parametrize(
    "table",
    [
        "name,wcet,period,deadline,node,successors\ncam,20,100,,a,join\nlidar,5,100,,b,join;log\n"
        "join,10,,80,c,\nlog,1,,,b,\n",
        "id,name,wcet,period,deadline,node,after\n1,cam,20,100,80,a,\n2,lidar,5,100,,b,-\n"
        "3,join,10,0,,c,1 2\n4,log,1,0,,b,2\n",
    ],
)
def test_successors_without_periods_become_a_graph(convert, table):
    result = run(load_scenario(convert(table, *MS)[1]))
    edges = {(edge.sender, edge.receiver) for edge in result.edges.itertuples()}
    assert edges == {("cam", "join"), ("lidar", "join"), ("lidar", "log")}
    assert result.chains.loc[0, ["deadline_ms", "worst_latency_ms"]].tolist() == [80, 30]


def test_successors_with_periods_become_a_periodic_chain_for_each_path(convert):
    table = "TaskID,VertexID,WCET,Period,Successors\n"
    table += '1,1,1,10,"[2, 3]"\n1,2,1,20,[4]\n1,3,1,5,[4]\n1,4,1,10,[]'
    chains = convert(table, *MS)[1]["chains"]
    assert [(c["stages"], c["communication"], c["deadline"]) for c in chains] == [
        (["1", "2", "4"], "implicit", "80ms"),
        (["1", "3", "4"], "implicit", "50ms"),
    ]


def test_names_stay_text_and_settings_are_applied(convert):
    table = 'name,wcet,period,[b]\n007,1,4,x\nNA,1,4,x\n"say ""hi"" \\",1,4,x\n'
    _, keys = convert(table, *MS, "--set", "cluster.cores=2")
    assert [task["name"] for task in keys["tasks"]] == ["007", "NA", 'say "hi" \\']
    assert keys["cluster"] == {"nodes": 1, "scheduler": "edf", "cores": 2}


@pytest.mark.parametrize(
    ("periods", "duration"),
    [((7, 11, 13), "2002ms"), ((1, 2), "20ms"), ((997, 991, 983, 977), "100000s")],
)
def test_a_run_covers_two_hyperperiods_if_that_is_affordable(convert, periods, duration):
    table = "wcet,period\n" + "".join(f"0.1,{period}\n" for period in periods)
    found = load_scenario(convert(table, *MS)[1]).file.duration_ns
    assert found == load_scenario("dhall", {"duration": duration}).file.duration_ns


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("", "is empty"),
        ("name,wcet,period\na,1,4\nb,1,inf\n", "line 3, column 'period': the time is infinite"),
        ("0,1,4,5\n0,2,8,10\n", "has no header"),
        ("Task ID,Job ID,Arrival min,Cost max,Deadline\n1,1,0,2,10\n", "lists single jobs"),
        ("name,runtime,period\na,1,4\n", "no column for the wcet, among 'name', 'runtime'"),
        ("name,wcet,cost,period\na,1,1,4\n", "2 ('wcet'), 3 ('cost') could each be the wcet"),
        ("name,wcet,period\na,1,4\na,1,5\n", "line 3, column 'name': line 2 has the name 'a' too"),
        ("name,wcet,period\na,1,4\nb,,5\n", "line 3, column 'wcet': the task has no cost"),
        ("name,wcet,period\na,1,4\nb,1,-5\n", "line 3, column 'period': -5.0 is negative"),
        ("name,wcet,period\na,1,4\nb,1,5\nc,1,often\n", "line 4, column 'period'"),
        ("name,wcet,period\na,1,0\nb,1,0\n", "no task has a period"),
        ("name,bcet,wcet,period\na,2,1,4\n", "line 2, column 'bcet': the best case exceeds"),
        ("name,wcet,period,priority\na,1,4,high\nb,1,4,low\n", "line 2, column 'priority'"),
        (
            "name,wcet,period,successors\nab,1,4,ac\n",
            "line 2, column 'successors': no task is called 'ac'",
        ),
        ("name,wcet,period,successors\na,1,4,b\nb,1,4,a\n", "form a cycle"),
        ("name,wcet,period,successors\na,1,,b\nb,1,4,\n", "nothing releases 'a'"),
        (
            "name,wcet,period,successors\na,1,4,b c\nb,1,4,\nc,1,,\n",
            "'b' have a period and 'c' have none",
        ),
        ("name,wcet,period,successors\na,1,4,c\nb,1,5,c\nc,1,,\n", "must share one"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(convert, table, message):
    outcome, _ = convert(table, *BOTH)
    assert outcome.code == 2 and "tasks.csv" in outcome.err
    assert message in " ".join(outcome.err.split())
