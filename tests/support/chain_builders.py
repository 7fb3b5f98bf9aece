"""Scenarios with chains, for tests."""

import json
from itertools import combinations, pairwise

from builders import FIXTURES, scenario

from qosdx.scenarios.files.chain_tables import ChainTable

CASES = json.loads((FIXTURES / "scheduling" / "chains.json").read_text())["cases"]
_GRAPHS = json.loads((FIXTURES / "scheduling" / "graphs.json").read_text())["cases"]
# Three more cases with forks have non-preemptive cores, which qosdx does not model.
FORKS = [case for case in _GRAPHS if case["kind"] == "fork_join" and case["scheduler"] == "fp"]
PERIODIC = [case for case in _GRAPHS if case["kind"] in ("implicit", "let")]


def of_case(case):
    """One of the systems with known results."""
    tasks = [
        {"name": each["name"], "node": f"n{each['node'] + 1}", "priority": each["priority"]}
        | {key.removesuffix("_ms"): f"{each[key]}ms" for key in each if key.endswith("_ms")}
        | {"on_miss": "continue"}
        for each in case["tasks"]
    ]
    chains = [
        {"name": each["name"], "stages": each["stages"], "deadline": f"{each['deadline_ms']}ms"}
        for each in case["chains"]
    ]
    nodes = [{"name": "n", "count": case["nodes"], "scheduler": "fp"}]
    network = {"latency": f"{case['link_latency_ms']}ms"}
    return scenario(tasks, f"{case['duration_ms']}ms", nodes, chains=chains, network=network)


def of_graph_case(case, settings=None):
    """One of the systems with forks and joins, or with periodic stages, that have known results."""
    tasks = [
        {"name": each["name"], "node": f"n{each['node'] + 1}", "priority": each["priority"]}
        | {key: f"{each[key]}ms" for key in ("wcet", "period", "offset", "deadline") if key in each}
        | {"on_miss": "continue"}
        for each in case["tasks"]
    ]
    edges = [[before, each["name"]] for each in case["tasks"] for before in each.get("after", ())]
    chains = [
        {"name": each["name"], "deadline": f"{each['deadline']}ms"}
        | {"edges": [edge for edge in edges if edge[0].startswith(each["name"])]}
        for each in case.get("graphs", ())
    ]
    chains += [
        {"name": each["name"], "stages": each["tasks"], "deadline": "10s"}
        | {"communication": case["communication"]}
        for each in case.get("chains", ())
    ]
    nodes = [{"name": "n", "count": case["nodes"], "scheduler": "fp"}]
    keys = {"chains": chains, "network": {"latency": f"{case.get('link_latency', 0)}ms"}}
    return scenario(tasks, f"{case['duration']}ms", nodes, settings=settings, **keys)


def fusion(settings=None, duration="10s", **keys):
    """camera on n1 and lidar on n2 join in fusion on n3, which planner follows there.

    The critical path takes 20 + 2 + 10 + 5 = 37 ms of the 60. The lidar has 15 ms to spare.
    """
    tasks = [
        {"name": "camera", "node": "n1", "period": "100ms", "wcet": "20ms"},
        {"name": "lidar", "node": "n2", "period": "100ms", "wcet": "5ms"},
        {"name": "fusion", "node": "n3", "wcet": "10ms"},
        {"name": "planner", "node": "n3", "wcet": "5ms"},
    ]
    edges = [["camera", "fusion"], ["lidar", "fusion"], ["fusion", "planner"]]
    chain = {"name": "drive", "edges": edges, "deadline": "60ms"}
    keys = {"chains": [chain], "network": {"latency": "2ms"}} | keys
    return scenario(tasks, duration, 4, settings=settings, **keys)


def steering(settings=None, duration="10s", **keys):
    """Three periodic stages on n1 to n3, under LET, without a network.

    A sample from time 10 is read by filter at 20, and shows in the outputs at 50 and 60. It is
    replaced at 70, so the output's age runs from 40 to 60 ms. The deadline is 70 ms.
    """
    tasks = [
        {"name": "odometry", "node": "n1", "period": "10ms", "wcet": "2ms"},
        {"name": "filter", "node": "n2", "period": "20ms", "wcet": "8ms"},
        {"name": "control", "node": "n3", "period": "10ms", "wcet": "3ms"},
    ]
    chain = {"name": "steer", "stages": [each["name"] for each in tasks], "deadline": "70ms"}
    keys = {"chains": [chain | {"communication": "let"}]} | keys
    return scenario(tasks, duration, 4, settings=settings, **keys)


def pipeline(settings=None, duration="10s", nodes=3, more=(), **keys):
    """sensor, filter and actuator on n1 to n3. It takes 2 + 6 + 10 + 6 + 3 = 27 ms of its 50."""
    tasks = [
        {"name": "sensor", "node": "n1", "period": "100ms", "wcet": "2ms", "pinned": True},
        {"name": "filter", "node": "n2", "wcet": "10ms"},
        {"name": "actuator", "node": "n3", "wcet": "3ms", "pinned": True},
        *more,
    ]
    tasks[0]["message_kb"] = tasks[1]["message_kb"] = 5
    chain = {"name": "path", "stages": ["sensor", "filter", "actuator"], "deadline": "50ms"}
    keys = {"chains": [chain], "network": {"latency": "1ms", "bandwidth_mbps": 8}} | keys
    return scenario(tasks, duration, nodes, settings=settings, **keys)


def random_system(rng, slack=1, forks=False):
    """Cores, tasks, chains and latencies in whole ticks, with many ties. See `naive_chains`."""
    cores = rng.choice([1, 1, 1, 2], rng.integers(2, 5)).tolist()
    tasks, chains = [], []
    for number in range(rng.integers(2, 5)):
        stages = [
            {
                "name": f"c{number}s{stage}",
                "nodes": rng.permutation(len(cores))[: rng.choice([1, 1, 1, 2])].tolist(),
                "wcet": 2 * int(rng.integers(1, 4)),
                "message": int(rng.choice([0, 4, 4, 8])),
                "priority": int(rng.integers(4)),
                "on_miss": str(rng.choice(["abort", "continue"])),
            }
            for stage in range(rng.integers(1, 5) + 2 * forks)
        ]
        stages[0] |= {"period": slack * int(rng.integers(6, 25)), "offset": int(rng.integers(5))}
        names = [stage["name"] for stage in stages]
        deadline = slack * int(rng.integers(4, 16)) * len(stages)
        edges = [list(pair) for pair in pairwise(names)]
        if forks:
            edges = [list(pair) for pair in combinations(names, 2) if rng.random() < 0.5] or edges
            names = list(ChainTable(name="c", edges=edges, deadline="1s").tasks)
            period, stages = stages[0]["period"], [s for s in stages if s["name"] in names]
            for source in (s for s in stages if all(s["name"] != to for _, to in edges)):
                source |= {"period": period, "offset": int(rng.integers(9))}
        chains.append({"name": f"c{number}", "stages": names, "edges": edges, "deadline": deadline})
        tasks += stages
    tasks = [tasks[at] for at in rng.permutation(len(tasks))]
    latencies = {pair: int(rng.integers(4)) for pair in combinations(range(len(cores)), 2)}
    return cores, tasks, chains, latencies


def random_periodic_system(rng, communication, slack=1):
    """The same with periodic stages, which serve several chains in any order."""
    cores, tasks, _, latencies = random_system(rng)
    tasks = tasks[:6]
    for each in tasks:
        period = slack * int(rng.integers(8, 30))
        deadline = int(rng.choice([period, period, period // 2, period + 7]))
        each |= {"period": period, "deadline": deadline, "offset": int(rng.integers(9))}
    names, chains = [each["name"] for each in tasks], []
    for number in range(3):
        stages = rng.permutation(names)[: rng.integers(1, 5)].tolist()
        chain = {"name": f"c{number}", "stages": stages, "communication": communication}
        chains.append(chain | {"deadline": slack * int(rng.integers(15, 45)) * len(stages)})
    return cores, tasks, chains, latencies


def of_system(scheduler, cores, tasks, chains, latencies, duration, settings=None, **keys):
    """A kB takes a millisecond. A second replica goes wherever the layout puts it."""
    chains = [
        {key: chain[key] for key in chain.keys() - {"stages" if chain.get("edges") else "edges"}}
        for chain in chains
    ]
    senders = {one for c in chains for one, _ in c.get("edges") or pairwise(c["stages"])}
    tables = [
        {key: each[key] for key in ("name", "priority", "on_miss")}
        | {key: f"{each[key]}ms" for key in ("wcet", "period", "offset", "deadline") if key in each}
        | {"node": f"n{each['nodes'][0]}", "replicas": len(each["nodes"])}
        | {"message_kb": each["message"] if each["name"] in senders else 0}
        for each in tasks
    ]
    links = [
        {"between": [f"n{one}", f"n{other}"], "latency": f"{latency}ms"}
        for (one, other), latency in latencies.items()
    ]
    return scenario(
        tables,
        f"{duration}ms",
        [{"name": f"n{at}", "cores": n, "scheduler": scheduler} for at, n in enumerate(cores)],
        settings={"actions.replica_overhead": 0} | (settings or {}),
        chains=[chain | {"deadline": f"{chain['deadline']}ms"} for chain in chains],
        network={"bandwidth_mbps": 8, "links": links},
        **keys,
    )
