"""Random valid scenarios: small, and using every table and most keys."""

import numpy as np

from qosdx import load_scenario
from qosdx.rms.observe.detectors import DETECTORS
from qosdx.sim.faults import FAULTS
from qosdx.sim.schedulers import SCHEDULERS
from qosdx.system.spec import TIES

SECONDS = 20
ON_LINKS = [cause for cause, fault in FAULTS.items() if fault.strikes == "link"]
ELSEWHERE = [cause for cause in FAULTS if cause not in ON_LINKS]


class Dice:
    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)

    def pick(self, *options):
        return options[self.rng.integers(len(options))]

    def some(self, **keys):
        """Each key with one of its options, or left out."""
        return {
            key: self.pick(*options) for key, options in keys.items() if self.rng.random() < 0.4
        }

    def time(self, low_s, high_s):
        return f"{self.rng.uniform(low_s, high_s) * 1000:.0f}ms"


def _task(dice, name, cpu):
    """A task that takes `cpu` of a node at its top level."""
    period_ms = dice.pick(50, 100, 400, 1000, 3000)
    grades = dice.pick([1], [0.4, 1], [0.3, 0.6, 1])
    levels = [{"wcet": f"{cpu * period_ms * grade:.3f}ms", "utility": grade} for grade in grades]
    task = {"name": name, "period": f"{period_ms}ms", "levels": levels}
    task |= dice.some(
        weight=[0.5, 3],
        hard=[True],
        on_miss=["continue"],
        priority=[1, 2],
        offset=[dice.time(0, 2)],
        leave=[dice.time(9, SECONDS + 5)],
    )
    return task | (dice.some(arrive=[dice.time(1, 8)]))


def _sporadic(dice, name):
    """A few small jobs with long deadlines, two of them close together."""
    times_s = dice.rng.uniform(0, SECONDS, 4)
    releases = [f"{1000 * time_s:.0f}ms" for time_s in [*times_s, times_s[0] + 0.01]]
    return {"name": name, "releases": releases, "wcet": "20ms", "deadline": "2s"}


def roomy(seed):
    """No fault, exact monitors, and EDF nodes any one of which could carry every task."""
    dice = Dice(seed)
    shares = dice.rng.dirichlet([1] * dice.pick(1, 3, 6)) * dice.rng.uniform(0.2, 0.8) + 0.001
    tasks = [_task(dice, f"a{index}", share) for index, share in enumerate(shares)]
    tasks += dice.pick([], [_sporadic(dice, "s")])
    nodes = [{"name": f"n{n}", **dice.some(speed=[1.5, 2])} for n in range(dice.pick(1, 2, 4))]
    if len(nodes) > 1:
        tasks[0] |= dice.some(replicas=[2])
    manager = dice.some(load_model=["totals"], detector=["trend", "holt"], review=["3s"])
    keys = {"nodes": nodes, "tasks": tasks, "manager": manager}
    return load_scenario({"format": 1, "duration": f"{SECONDS}s", **keys}, _monitored(dice))


def anything(seed):
    """Overloaded or idle, with any faults, monitors, action costs and settings."""
    dice = Dice(seed)
    nodes = [
        {"name": f"n{n}", **dice.some(scheduler=list(SCHEDULERS), speed=[0.5, 2], memory_mb=[100])}
        for n in range(dice.pick(1, 2, 4))
    ]
    tasks = [
        _task(dice, f"a{index}", dice.pick(0.02, 0.2, 0.5, 1.2))
        | dice.some(
            level=[1],
            node=["n0"],
            memory_mb=[30, 900],
            deadline=["20ms", "5s"],
            replicas=[min(2, len(nodes))],
            cost=[{"spread": 0.3}, {"distribution": "gamma", "spread": 1.0}],
        )
        for index in range(dice.pick(1, 3, 6))
    ]
    tasks += dice.pick([], [_sporadic(dice, "s")], [_sporadic(dice, "s") | {"releases": []}])
    script = [
        {"cause": dice.pick(*ELSEWHERE), "at": dice.time(0, SECONDS), **dice.some(duration=["4s"])}
        for _ in range(dice.pick(0, 1, 3))
    ]
    keys = {
        "nodes": nodes,
        "tasks": tasks,
        "faults": {"script": script, **dice.some(every=["3s"], duration=[["1s", "8s"]])},
        "workload": dice.some(drift=[0.3], scale=[0.3, 2], daily=[1.0], burst_every=["4s"])
        | {"day": "30s"},
        "monitors": dice.some(
            period=["300ms", "7s", "30s"], noise=[0.1, 1.0], dropout=[0.3, 1.0], delay=["2.5s"]
        ),
        "actions": dice.some(
            qos=["0s", "2s"], migration=["0s"], restart=["0s", "1s"], failure=[0.5], wake=["0s"]
        ),
        "manager": dice.some(
            detector=list(DETECTORS),
            load_model=["totals"],
            overload=[0.5, 1.2],
            review=["2s"],
            watt_value=[0.5],
            diagnosis_delay=["0s", "3s"],
            steer=[True],
            dry_run=[False, False, True],
        )
        | {"sample": "1s", "window": "1s"},
        **dice.some(warmup=["3.5s"], taskset=[{"tasks": 4, "cpu_load": 0.4, "memory_load": 0.8}]),
    }
    for node in nodes:
        node |= dice.some(cores=[2, 4], ties=TIES, context_switch=["1ms"], core_migration=["2ms"])
    courses = dice.some(ramp=[["0s", "5s"]], wobble=[[0, 1]], wobble_period=["2s"])
    keys["faults"] |= courses
    keys["actions"] |= dice.some(qos_pause=["1s"])
    keys["manager"] |= dice.some(raise_margin=[0.1], restart_chance=[0, 1])
    return load_scenario({"format": 1, "duration": f"{SECONDS}s", **keys}, _monitored(dice))


def chained(scenario, seed, roomy=False):
    """The same system with some of its tasks in chains, some pinned, and maybe a network."""
    dice, file = Dice(seed + 1000), scenario.file
    data = file.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude_none=True)
    periodic = [task for task in data["tasks"] if "releases" not in task]
    cut, data["chains"] = dice.pick(1, 2, 4), []
    for stages in filter(None, [periodic[:cut], periodic[cut : cut + 3]]):
        for task in stages:
            task |= {"weight": 1, "hard": False} | dice.some(pinned=[True], message_kb=[1, 20])
            if task is stages[-1]:
                task.pop("message_kb", None)
            if task is not stages[0]:
                del task["period"]
                task["offset"] = "0s"
                if roomy:  # at the first stage's rate
                    task["levels"] = [{"wcet": "1ms"}, {"wcet": "2ms"}]
            if roomy:
                task.pop("arrive", None), task.pop("leave", None)
        deadline = "20s" if roomy else dice.pick("30ms", "400ms", "5s")
        chain = {"name": stages[0]["name"], "stages": [task["name"] for task in stages]}
        data["chains"].append(chain | {"deadline": deadline} | dice.some(hard=[True], weight=[5]))
    data["manager"]["diagnose"] = "suspects"
    if len(file.nodes) > 1:
        data["network"] = dice.some(latency=["3ms"], bandwidth_mbps=[100] if roomy else [1, 100])
        if not roomy:
            data["faults"]["script"] += [{"cause": dice.pick(*ON_LINKS), "at": dice.time(0, 15)}]
            data["actions"] |= dice.some(migration_per_gb=["3s"])
    return load_scenario(data)


def reshaped(scenario, seed):
    """The same system with graphs, or periodic chains that share tasks, in place of its lines."""
    dice, file = Dice(seed + 2000), scenario.file
    data = file.model_dump(mode="json", by_alias=True, exclude_unset=True, exclude_none=True)
    tasks = {task["name"]: task for task in data["tasks"]}
    for chain in list(data.get("chains", ())):
        names, kind = chain["stages"], dice.pick("trigger", "implicit", "let")
        first, later = tasks[names[0]], [tasks[name] for name in names[1:]]
        if kind == "trigger" and len(names) > 2:
            chain["edges"] = [[names[0], names[-1]], *([name, names[-1]] for name in names[2:-1])]
            chain["edges"] += [[names[0], name] for name in names[1:-1]]
            del chain["stages"]
        elif kind != "trigger":
            period_ms = file.tasks[list(tasks).index(names[0])].period_ns // 10**6
            for task in later:
                task["period"] = f"{period_ms * dice.pick(1, 1, 2)}ms"
            age_ms = dice.pick(4, 6) * period_ms * len(names)
            chain |= {"communication": kind, "deadline": f"{age_ms}ms"}
            data["chains"] += [chain | {"name": f"{first['name']} too", "stages": names[-2:]}]
        for task in first, *later:
            if kind == "trigger" and task is not first:
                task.pop("message_kb", None)
    return load_scenario(data)


def _monitored(dice):
    return {
        "monitors.detail": dice.pick("rich", "rich", "rate", "plain"),
        "manager.diagnose": dice.pick("alarms", "suspects"),
    }


def fault_free(seed):
    """Return a system without faults, from half idle to a little overloaded, for 60 to 120 s.

    It has random costs, any scheduler, and often replicas, chains, hard tasks and several cores.
    """
    dice = Dice(seed)
    nodes = [
        {"name": f"n{n}", "scheduler": dice.pick(*SCHEDULERS), "cores": dice.pick(1, 1, 1, 2, 4)}
        | dice.some(speed=[0.7, 1.5])
        for n in range(dice.pick(1, 2, 3, 4))
    ]
    capacity = sum(node["cores"] * node.get("speed", 1) for node in nodes)
    count = int(dice.rng.integers(1, 4 + 2 * round(capacity)))
    shares = dice.rng.dirichlet([3] * count) * dice.rng.uniform(0.4, 1.05) * capacity
    tasks = [_varied(dice, f"a{n}", min(share, 0.65), nodes) for n, share in enumerate(shares)]
    keys = {"nodes": nodes, "tasks": tasks, "workload": dice.some(drift=[0.05, 0.15])}
    if count > 2 and dice.pick(True, False):
        keys["chains"] = [_chain_of(dice, tasks[: dice.pick(2, 3, 4)])]
        if len(nodes) > 1:
            keys["network"] = dice.some(latency=["1ms"], bandwidth_mbps=[100])
    keys["monitors"] = {"detail": dice.pick("rich", "rich", "plain")} | dice.some(noise=[0.05, 0.1])
    return load_scenario({"format": 1, "duration": dice.pick("60s", "120s"), **keys})


def _varied(dice, name, cpu, nodes):
    period_ms, steps = dice.pick(25, 40, 70, 100, 250, 500), dice.pick(1, 2, 3)
    levels = [
        {"wcet": f"{cpu * period_ms * step / steps:.3f}ms", "utility": (step / steps) ** 0.6}
        for step in range(1, steps + 1)
    ]
    task = {"name": name, "period": f"{period_ms}ms", "levels": levels}
    task |= dice.some(
        weight=[0.5, 3],
        priority=[1, 2, 3],
        deadline=[f"{period_ms * dice.rng.uniform(0.7, 2):.1f}ms"],
        cost=[
            {
                "distribution": dice.pick("normal", "gamma", "uniform"),
                "spread": dice.pick(0.05, 0.2),
            }
        ],
    )
    rarely = {"hard": True, "on_miss": "continue", "replicas": min(2, len(nodes)), "arrive": "4s"}
    return task | {key: value for key, value in rarely.items() if dice.rng.random() < 0.12}


def _chain_of(dice, stages):
    """Make these tasks the stages of one chain, at the first one's rate and at their own loads."""
    period_ms, work_ms = float(stages[0]["period"].removesuffix("ms")), 0.0
    for task in stages:
        scale = period_ms / float(task["period"].removesuffix("ms"))
        for level in task["levels"]:
            cost_ms = scale * float(level["wcet"].removesuffix("ms"))
            level["wcet"] = f"{cost_ms:.3f}ms"
        work_ms += cost_ms
        for key in "weight", "hard", "deadline", "arrive", *["period"] * (task is not stages[0]):
            task.pop(key, None)
    deadline = f"{work_ms * dice.rng.uniform(1.5, 6):.0f}ms"
    names = [task["name"] for task in stages]
    return {"name": "c", "stages": names, "deadline": deadline, "hard": dice.rng.random() < 0.25}
