"""Stepping through a run: injecting, acting, and reading its events."""

import pandas as pd
import pytest
from builders import fault

from qosdx import InputError, Simulation, load_scenario


def calm(**settings):
    built = load_scenario("first-look", {"faults.script": [], **settings})
    simulation = Simulation(built, manager="none")
    simulation.run_until("10s")
    return simulation


def test_a_fault_injected_by_name_is_the_scripted_one():
    script = [fault("crash", "right", duration="5s"), fault("surge", "video", size=4.5)]
    simulation = calm()
    simulation.inject("crash", "right", duration=5)
    simulation.inject("surge", "video")  # its sizes are 3 to 6
    scripted = calm(**{"faults.script": script}).finish()
    assert simulation.finish().totals == scripted.totals
    pd.testing.assert_frame_equal(simulation.finish().incidents, scripted.incidents)


def test_a_script_can_be_the_manager():
    simulation = calm()
    simulation.act("migrate", "control", target="right")
    simulation.act("lower_qos", "video", level=1)
    with pytest.raises(InputError, match="being moved or restarted"):
        simulation.act("restart", "control")
    result = simulation.finish()
    tasks = result.tasks.set_index("task")
    assert (tasks["nodes"]["control"], tasks["level"]["video"]) == ("right", 1)
    assert tasks["deadline_misses"].tolist() == [3000 / 20, 0, 0, 0]
    assert result.actions[["time_s", "end_s", "source"]].to_numpy().tolist() == [
        [10, 13, "left"],
        [10, 10.1, ""],
    ]


def test_in_a_dry_run_the_manager_raises_alarms_and_only_the_script_acts():
    simulation = Simulation(load_scenario("first-look", {"manager.dry_run": True}))
    simulation.run_until("17s")
    assert simulation.alarms()["suspect"].tolist() == ["video"]
    simulation.act("lower_qos", "video", level=1)
    assert simulation.finish().actions["time_s"].tolist() == [17]


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda s: s.inject("crahs", "right"), "Did you mean 'crash'"),
        (lambda s: s.inject("crash", "video"), "no node 'video'"),
        (lambda s: s.inject("cpu_hog", "left", size=1), "is a share"),
        (lambda s: s.inject("surge", "video", size=0), "above zero"),
        (lambda s: s.inject("crash", "left", duration="-1s"), "minus sign"),
        (lambda s: s.inject("crash", None), "no node"),
        (lambda s: s.inject("lull", "video"), "strikes the whole cluster"),
        (lambda s: s.act("lower_qos", "video", level=1, target="right"), "Name no node"),
        (lambda s: s.act("restrat", "video"), "Did you mean 'restart'"),
        (lambda s: s.act("restart", "vidoe"), "Did you mean 'video'"),
        (lambda s: s.act("migrate", "video"), "needs a target"),
        (lambda s: s.act("migrate", "video", target="left"), "on left already"),
        (lambda s: s.act("migrate", "video", source="right", target="left"), "no replica on right"),
        (lambda s: s.act("lower_qos", "video", level=0), "levels are 1 to 3"),
        (lambda s: s.act("raise_qos", "video", level=2), "it is at 3"),
        (lambda s: s.act("restart", "video", level=2), "sets no level"),
        (lambda s: s.act("restart", "video", target="right"), "has no target"),
        (lambda s: s.act("drop_replica", "video"), "its only replica"),
        (lambda s: s.act("sleep", source="left"), "is not empty"),
    ],
)
def test_a_wrong_call_is_refused_and_changes_nothing(call, words):
    simulation = calm(duration="15s")
    with pytest.raises(InputError, match=words):
        call(simulation)
    totals = simulation.finish().totals
    assert (totals["actions"], totals["deadline_misses"]) == (0, 0)
    with pytest.raises(InputError, match="has finished"):
        simulation.act("restart", "video")


def test_the_feed_tells_a_fault_from_its_start_to_its_cure():
    simulation = Simulation(load_scenario("fault-runaway"))
    simulation.run_until("32s")
    told = [(e.time_s, e.kind) for e in simulation.events() if e.details.get("cause") == "runaway"]
    assert told == [(20, "fault"), (21, "alarm"), (21.002, "answer"), (21.002, "fault_end")]
    [ended] = [event for event in simulation.events() if event.kind == "action_end"]
    assert (ended.time_s, ended.details["action"], ended.details["task"]) == (
        31.002,
        "restart",
        "t1",
    )


def test_the_feed_holds_the_tables_however_it_is_read():
    settings = {"duration": "40s", "faults.every": "4s", "manager.sample": "1s"}
    built = load_scenario("reference", settings | {"manager.window": "15s"})
    simulation, events = Simulation(built, manager="oracle"), []
    for step in range(1, 60):
        simulation.run_until(0.7001 * step)
        events += simulation.events(len(events))
    result = simulation.finish()
    events += simulation.events(len(events))
    assert repr(events) == repr(simulation.events())  # so none has changed since it was read
    assert [event.time_s for event in events] == sorted(event.time_s for event in events)

    def table(kind):
        return pd.DataFrame([event.details for event in events if event.kind == kind])

    pd.testing.assert_frame_equal(table("answer"), result.alarms, check_dtype=False)
    assert table("action")["task"].tolist() == result.actions["task"].tolist()
    assert sorted(table("fault")["incident"]) == result.incidents["incident"].tolist()
    assert table("window")["change"].tolist() == result.windows["change"].tolist() == ["", ""]
    n3 = pd.DataFrame([nodes["n3"] for nodes in table("sample")["nodes"]])
    over_time = result.nodes_over_time.query("node == 'n3'")[list(n3)].reset_index(drop=True)
    pd.testing.assert_frame_equal(n3, over_time, atol=1e-4)
    assert table("sample")["utility_pct"].round(4).equals(result.utility_over_time["utility_pct"])
