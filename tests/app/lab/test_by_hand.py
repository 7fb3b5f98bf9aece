"""Each fault on offer shows on what was clicked, and each action has a visible outcome."""

import pytest

from qosdx import InputError
from qosdx.lab import opening, orders
from qosdx.lab.fault_sizes import USUAL_STEPS, offer
from qosdx.lab.orders import Order
from qosdx.lab.recording import Recording
from qosdx.lab.setups import Setup
from qosdx.lab.views.gantt import first_node
from qosdx.system.network import link_name, links_along

pytestmark = pytest.mark.usefixtures("compiled")
CALM = {"faults.every": None, "faults.script": []}


def started(name, manager="none", steps=2, **settings):
    return stepped(
        Recording(Setup(opening.bundled(name).with_settings(CALM | settings), manager), 1), steps
    )


def stepped(recording, steps):
    for _ in range(steps):
        recording.step()
    return recording


def struck(recording, cause, target, steps):
    size, caveat = offer(recording, cause, target)
    assert not caveat
    recording.inject(cause, target, size, USUAL_STEPS * recording.step_s)
    return stepped(recording, steps).frames[-steps:]


def links_of_air_defence():
    onlooker = started("air-defence", steps=0).onlooker
    tasks, nodes = list(onlooker.tasks.values()), list(onlooker.nodes)
    for name, chain in onlooker.chains.items():
        for ends in links_along([tasks[stage].nodes for stage in chain.stages], chain.edges):
            yield name, link_name(ends, nodes)


@pytest.mark.slow
@pytest.mark.parametrize("cause", ["congested_link", "lossy_link"])
def test_a_fault_on_any_link_makes_its_chain_late_and_an_alarm_names_the_link(cause):
    links = list(links_of_air_defence())
    assert len(links) == 8
    for chain, link in links:
        recording = started("air-defence", "blind")
        frames = struck(recording, cause, link, 4)
        assert any(frame.chains[chain]["miss_pct"] > 0 for frame in frames), link
        assert any(f"link {link} " in alarm["sign"] for alarm in recording.alarms), link


@pytest.mark.slow
def test_no_alarm_names_a_link_that_has_no_fault():
    recording = started("air-defence", "blind")
    struck(recording, "surge", "filter", 20)
    assert any(alarm["chain"] for alarm in recording.alarms)
    assert not any("link" in alarm["sign"] for alarm in recording.alarms)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["first-look", "classroom", "air-defence", "reference"])
def test_a_fault_on_a_task_or_a_node_overloads_that_node(name):
    calm = started(name)
    tasks = list(calm.frames[-1].places)
    cases = [
        (cause, task)
        for cause in ("surge", "heavy_input", "runaway")
        for task in (tasks[0], tasks[-1])
    ]
    cases += [(cause, calm.nodes[-1]) for cause in ("cpu_hog", "throttle")]
    for cause, target in cases:
        place = calm.frames[-1].places.get(target)
        node = calm.nodes.index(place.nodes[0] if place else target)
        frames = struck(started(name), cause, target, 3)
        assert max(frame.loads_pct[node, 2] for frame in frames) > 0, (cause, target)
    assert struck(started(name), "global_surge", "", 3)[-1].late
    frames = struck(started(name), "memory_leak", tasks[0], 12)
    assert frames[-1].loads_pct[:, 1].max() > 100


def test_a_fault_that_cannot_show_says_so():
    recording = started("first-look", **{"nodes": [{"name": n} for n in ("left", "right", "idle")]})
    assert "No task would leave" in offer(recording, "departure", "idle").caveat
    assert "may make nothing late" in offer(recording, "throttle", "idle").caveat


def test_a_crashed_node_is_not_on_offer_and_takes_no_task_and_no_restart():
    recording = started("classroom")
    recording.inject("crash", "east", 1, 60)
    assert list(orders.targets(recording.frames[-1], recording.nodes, "map")) == ["west", "south"]
    with pytest.raises(InputError, match="Choose a node that is up"):
        recording.act(Order("migrate", "map", "north", "east"))
    with pytest.raises(InputError, match="nothing can restart there"):
        recording.act(Order("restart", "radar", "east"))
    assert recording.deeds == []


def test_an_action_shows_at_once_and_tells_how_it_has_ended():
    recording = started("classroom")
    recording.act(Order("migrate", "map", "north", "east"))
    recording.act(Order("migrate", "phone", "south", "north"))
    recording.act(Order("restart", "radar", "east"))
    assert recording.frames[-1].down == {
        ("map", "east"): "moving",
        ("phone", "north"): "moving",
        ("radar", "east"): "restarting",
    }
    assert {recording.outcome(deed) for deed in recording.deeds} == {"under way"}
    recording.inject("crash", "east", 1, 60)
    stepped(recording, 12)
    failed = "failed: east crashed meanwhile"
    assert [recording.outcome(deed) for deed in recording.deeds] == [failed, "done", failed]


def test_the_price_of_a_restart_is_what_the_run_then_loses():
    recording = started("first-look")
    order = Order("restart", "audio", "right")
    said = orders.price(
        order, recording.onlooker.tasks["audio"], recording.file, recording.worth["audio"]
    )
    recording.act(order)
    lost_pct = stepped(recording, 58).result.totals["utility_lost_pct"]
    assert lost_pct == pytest.approx(100 * 3 / 11 * 10 / 60, rel=0.01)
    assert "down for 10 s. That costs up to 4.5%" in said


def test_jobs_that_are_lost_in_a_move_are_told_from_late_ones_and_the_gantt_chart_shows_those():
    recording = started("classroom")
    recording.act(Order("migrate", "steering", "north", "west"))
    recording.inject("throttle", "south", 0.6, 30)
    frame = stepped(recording, 2).frames[-1]
    assert frame.loads_pct[3, 2] > frame.loads_pct[2, 2] > 0
    assert (frame.misses_are_downtime("west"), frame.misses_are_downtime("south")) == (True, False)
    assert first_node(recording, frame) == "south"


def test_a_frame_shows_the_overload_that_lower_levels_hide():
    frame = stepped(Recording(Setup(opening.bundled("first-look"), "blind"), 1), 17).frames[-1]
    assert (round(frame.loads_pct[0, 0]), round(frame.full_demand_pct[0])) == (65, 170)
