"""Mistakes in chains and networks are named with their place and remedy."""

import pytest
from builders import fault, scenario, task
from chain_builders import fusion, pipeline, steering

from qosdx import InputError, Simulation, load_scenario

OTHER = {"name": "other", "stages": ["filter"], "deadline": "1s"}
PATH = {"name": "path", "stages": ["sensor", "filter", "actuator"], "deadline": "50ms"}
TWICE = [{"between": ["n1", "n2"]}, {"between": ["n2", "n1"]}]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"chains.path.stages": ["sensor", "filter", "sensor"]}, "'sensor' comes twice.*cycle"),
        ({"chains.path.stages": ["sensor", "filtre"]}, "chains.path.stages: .*'filtre'.*'filter'"),
        ({"chains.path.stages": []}, "chains.path.stages.*must not be empty"),
        (
            {"chains.path.stages": ["sensor"] * 51},
            "chains.path.stages.*51 entries, and the limit is 50",
        ),
        ({"chains.path.stages": ["sensor", "filter"]}, "tasks.actuator: .*period.*later stage"),
        ({"chains.path.deadline": None}, "chains.path.deadline is missing"),
        ({"chains": [PATH, OTHER]}, "'filter' is a stage of the chain 'path' too"),
        ({"chains": [PATH, PATH]}, "chains.name = 'path' is a duplicate"),
        ({"tasks.filter.period": "1s"}, "tasks.filter.period: a later stage.*Remove period"),
        ({"tasks.filter.offset": "1s"}, "tasks.filter.offset: a later stage"),
        ({"tasks.filter.releases": []}, "tasks.filter.releases: a later stage"),
        ({"tasks.sensor.period": None}, "tasks.sensor: the first stage.*Give it a period"),
        ({"tasks.filter.hard": True}, "tasks.filter.hard: .*Move it to chains.path"),
        ({"tasks.filter.weight": 2}, "tasks.filter.weight: .*Move it to chains.path"),
        (
            {"tasks.sensor.wcet": None, "tasks.sensor.levels": [{"wcet": "1ms", "period": "1s"}]},
            "tasks.sensor.levels: .*one rate",
        ),
        ({"manager.diagnose": "alarms"}, "chains are diagnosed by suspects"),
        ({"network.links": [{"between": ["n1", "n9"]}]}, "links.1.between: .*no node 'n9'"),
        ({"network.links": [{"between": ["n1", "n1"]}]}, "links.1: .*two different nodes"),
        ({"network.links": TWICE}, "links.2.between: n2~n1 is listed twice"),
        ({"network.bandwidth": 5}, "network.bandwidth is not a known key.*bandwidth_mbps"),
        ({"nodes.1.name": "n~"}, "a ~ joins the names"),
        ({"faults.script": [fault("lossy_link", "n1-n2")]}, "no link 'n1-n2'.*'n1~n2'"),
        ({"faults.script": [fault("lossy_link", "n1~n7")]}, "no node 'n7'"),
        ({"faults.script": [fault("lossy_link", size=1)]}, "is a share, below 1"),
        ({"tasks.sensor.message_kb": 1e308}, "message_kb = 1e.308: it must be less than"),
        ({"network.bandwidth_mbps": 1e-310}, "bandwidth_mbps = 1e-310: it must be greater"),
        ({"chains.path.stages": "sensor"}, "it must be a list, written"),
        ({"limits.jobs": 299}, "about 300 jobs"),
    ],
)
def test_a_mistake_is_refused(settings, message):
    with pytest.raises(InputError, match=f"(?s){message}"):
        pipeline(settings, nodes=[{"name": "n", "count": 3}])


JOIN = [["camera", "fusion"], ["lidar", "fusion"]]
STEER = {"name": "steer", "stages": ["odometry", "filter"], "deadline": "1s"}
LET, IMPLICIT = STEER | {"communication": "let"}, STEER | {"communication": "implicit", "name": "b"}


@pytest.mark.parametrize(
    ("system", "settings", "message"),
    [
        (
            fusion,
            {"chains.1.edges": [*JOIN, ["fusion", "lidar"]]},
            "drive: .*cycle, .*lidar -> fusion",
        ),
        (fusion, {"chains.1.edges": [["lidar", "lidar"]]}, "cycle, lidar -> lidar"),
        (fusion, {"chains.1.edges": [*JOIN, JOIN[0]]}, "listed 2 times"),
        (fusion, {"chains.1.edges": [["camera", "fusion", "planner"]]}, "is no pair"),
        (fusion, {"chains.1.edges": ["camera", "fusion"]}, "edges.*it must be a list"),
        (fusion, {"chains.1.edges": [["camra", "fusion"]]}, "drive.edges: .*'camra'.*'camera'"),
        (fusion, {"chains.1.edges": [["lidar", f"t{n}"] for n in range(50)]}, "51 stages"),
        (fusion, {"chains.1.edges": None}, "it has no tasks. Add stages"),
        (fusion, {"chains.1.stages": ["camera"]}, "both stages and edges"),
        (fusion, {"chains.1.communication": "let"}, "one chain for each path"),
        (fusion, {"chains.1.communication": "LET"}, "no such choice.*'let'"),
        (fusion, {"tasks.lidar.period": "50ms"}, "periods '100ms', '50ms', but must share one"),
        (fusion, {"tasks.lidar.period": None}, "tasks.lidar: the first stage"),
        (fusion, {"tasks.lidar.releases": ["1s"]}, "must share a period"),
        (fusion, {"tasks.lidar.arrive": "1s"}, "must arrive together"),
        (fusion, {"tasks.fusion.period": "1s"}, 'Remove period, or .* "implicit"'),
        (fusion, {"limits.jobs": 399}, "about 400 jobs"),
        (fusion, {"limits.messages": 299}, "about 300 messages"),
        (steering, {"tasks.filter.period": None}, "tasks.filter: the key period is missing"),
        (steering, {"tasks.filter.releases": ["1s"]}, "Replace the releases by a period"),
        (steering, {"tasks.filter.hard": True}, "Move it to chains.steer"),
        (steering, {"chains": [LET, IMPLICIT]}, "reads and writes in one way only"),
        (steering, {"chains": [LET, STEER | {"name": "b"}]}, "unless all of its chains"),
        (steering, {"limits.jobs": 2499}, "about 2,500 jobs"),
    ],
)
def test_a_mistake_in_a_graph_or_in_periodic_stages_is_refused(system, settings, message):
    with pytest.raises(InputError, match=f"(?s){message}"):
        system(settings)


def test_only_chains_on_a_network_have_the_faults_of_links_by_default():
    assert {"congested_link", "lossy_link"} < set(pipeline().file.faults.causes)
    for without in pipeline(network=None), scenario([task()], network={}), load_scenario("radar"):
        assert len(without.file.faults.causes) == 10


def test_a_link_cannot_be_struck_where_there_is_none():
    with pytest.raises(InputError, match=r"among the causes, lossy_link .* Add \[network\]"):
        load_scenario("reference", {"faults.causes": ["lossy_link"]})
    with pytest.raises(InputError, match="only one node"):
        pipeline({"tasks.*.node": "n1", "faults.every": "1s"}, nodes=1)
    with pytest.raises(InputError, match="there is no network"):
        Simulation(pipeline(network=None)).inject("lossy_link", "n1~n2")


def test_random_faults_strike_the_links_that_chains_start_on():
    settings = {"faults.every": "1s", "faults.causes": ["lossy_link"]}
    incidents = Simulation(pipeline(settings, nodes=6)).finish().incidents
    assert set(incidents["target"]) == {"n1~n2", "n2~n3"}
