"""Small scenarios for tests."""

import os
from pathlib import Path

import numpy as np

from qosdx import Simulation, load_scenario
from qosdx.rms import Plan

FIXTURES = Path(__file__).parents[1] / "fixtures"
EXAMPLE_PLUGIN = Path(__file__).parents[2] / "examples" / "plugin.py"
TROUBLES = FIXTURES / "troubles"
LEVELS = [
    {"wcet": "10ms", "utility": 0.5},
    {"wcet": "17ms", "utility": 0.8},
    {"wcet": "24ms", "utility": 1.0},
]


def scenario(tasks, duration="1s", nodes=1, policy="none", settings=None, **keys):
    """`nodes` is a number of equal ones, or their tables."""
    hosts = {"cluster": {"nodes": nodes}} if isinstance(nodes, int) else {"nodes": nodes}
    data = {"format": 1, "duration": duration, "manager": {"policy": policy}, "tasks": tasks}
    return load_scenario({**data, **hosts, **keys}, settings)


def task(name="a", period="100ms", wcet="20ms", **keys):
    return {"name": name, "period": period, **({} if "levels" in keys else {"wcet": wcet}), **keys}


def fault(cause, target=None, at="10s", **keys):
    return {"cause": cause, "at": at, **({"target": target} if target else {}), **keys}


def in_ticks(scheduler, tasks, duration, cores=1, switch=0, migration=0, **keys):
    """One node, with tasks whose times are whole milliseconds."""
    times = ("period", "wcet", "deadline", "offset")
    tables = [
        {key: f"{value}ms" if key in times else value for key, value in each.items()}
        | ({"releases": [f"{t}ms" for t in each["releases"]]} if "releases" in each else {})
        for each in tasks
    ]
    node = {"name": "n", "scheduler": scheduler, "cores": cores}
    node |= {"context_switch": f"{switch}ms", "core_migration": f"{migration}ms"}
    return scenario(tables, f"{duration}ms", [node], **keys)


def random_tasks(rng, *, load=None, implicit=False, plain=False, cores=1):
    """Small numbers, so that ties are common. `plain` tasks are periodic and start together."""
    count = int(rng.integers(cores + 1, 3 * cores + 3))
    shares = rng.dirichlet([1] * count) * (load or rng.uniform(0.5, 1.6)) * cores
    tasks = []
    for index, share in enumerate(shares):
        period = int(rng.integers(3, 25))
        each = {
            "name": f"t{index}",
            "period": period,
            "wcet": max(1, int(share * period)),
            "deadline": period if implicit else int(rng.integers(1, 3 * period)),
            "offset": 0 if plain else int(rng.integers(0, 6)),
            "priority": int(rng.integers(0, 3)),
            "on_miss": "continue" if plain else str(rng.choice(["abort", "continue"])),
        }
        if not plain and not implicit and rng.random() < 0.3:
            each |= {"offset": 0, "releases": sorted(rng.integers(0, 200, 15).tolist())}
        tasks.append(each)
    return tasks


class Idle:
    """A manager that is called, and does nothing."""

    def plan(self, repository, alarm, first):
        return Plan()

    def admit(self, repository, task):
        return Plan()


class Told:
    """A model that gives every task the same probabilities."""

    features, causes, method = ("is_task",), ("runaway", "surge", "healthy"), "told"

    def __init__(self, runaway):
        self.runaway = runaway

    def probabilities_one(self, row):
        return {"runaway": self.runaway, "surge": 1 - self.runaway} if row[0] else {"healthy": 1}

    def diagnose_one(self, row):
        return type("Diagnosis", (), {"reason": "told"})


def repository_at(time, built, margins=(0, 0)):
    """What a manager that has done nothing knows at `time`."""
    seen = []

    class Spy:
        def margins(self, repository, settings):
            seen.append(repository)
            return np.outer(margins, np.ones(len(repository.nodes)))

    Simulation(built, manager=Idle(), detector=Spy).run_until(time)
    return seen[-1]


def worked_example(script=(), speed=1, duration="14s", **settings):
    """n1 has 1,000 MB, and a, b and c, which take 20%, 10% and 10% of it. n2 has five more tasks.

    Monitors are exact, and n1 raises an alarm each second.
    """
    tasks = [
        task("a", wcet=f"{20 * speed}ms", node="n1", memory_mb=100, weight=2),
        task("b", wcet=f"{10 * speed}ms", node="n1", memory_mb=100),
        task("c", wcet=f"{10 * speed}ms", node="n1"),
        task("other", wcet="4ms", node="n2", count=5),
    ]
    nodes = [{"name": "n1", "memory_mb": 1000, "speed": speed}, {"name": "n2"}]
    settings = {"manager.review": "1s", "manager.settle": "1s", "manager.underload": 1} | settings
    return scenario(tasks, duration, nodes, settings=settings, faults={"script": list(script)})


def enact(simulation, time, action):
    """Order one action at a given time, as a manager would."""
    simulation.run_until(time)
    return simulation._run.service.enactor.start(action)


def between(result, node, start_s, end_s):
    """The node's means over the samples of (start_s, end_s]."""
    table = result.nodes_over_time
    inside = (table["node"] == node) & (table["time_s"] > start_s) & (table["time_s"] <= end_s)
    return table[inside].drop(columns="node").mean()


def failing(code):
    """A stand-in for a system call, which fails with this errno."""

    def call(*_):
        raise OSError(code, os.strerror(code))

    return call
