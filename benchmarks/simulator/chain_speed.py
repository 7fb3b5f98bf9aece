"""This script measures how many jobs are simulated per CPU second when tasks form chains.

The baseline is the same tasks run as independent periodic ones. No manager runs.
"""

import time
import warnings
from statistics import median

import numpy as np

import qosdx
from benchmarks.support import print_table

ROUNDS, RUNS = 9, 5
LOAD, STAGES = 0.7, 4
DIAMOND = (0, 1), (0, 2), (1, 3), (2, 3)
NETWORK = {"latency": "1ms", "bandwidth_mbps": 100}


def generated(nodes: int, duration: str, shape: str = "line") -> qosdx.Scenario:
    """Return a scenario of chains with random periods, in which every hop crosses a network link.

    There are eight stages for each node, as there are eight tasks in benchmarks/simulator/speed.py.
    The `shape` is "line", "diamond" for a fork and a join, or that of periodic communication.
    """
    rng, tasks, chains = np.random.default_rng(0), [], []
    for chain in range(8 * nodes // STAGES):
        period = round(np.exp(rng.uniform(np.log(50), np.log(500))))
        stages = [
            {
                "name": f"c{chain}s{stage}",
                "node": f"n{(chain * STAGES + stage + chain // nodes) % nodes + 1}",
                "wcet": f"{period * LOAD / 8:.4f}ms",
                "message_kb": 10,
            }
            for stage in range(STAGES)
        ]
        is_periodic = shape in ("implicit", "let")
        for stage in stages if is_periodic else stages[:1]:
            stage["period"] = f"{period}ms"
        names = [stage["name"] for stage in stages]
        keys = {"stages": names, "deadline": f"{STAGES * period}ms"}
        if is_periodic:
            keys |= {"communication": shape, "deadline": f"{3 * STAGES * period}ms"}
        elif shape == "diamond":
            keys |= {"stages": None, "edges": [[names[a], names[b]] for a, b in DIAMOND]}
        chains.append({"name": f"c{chain}", **keys})
        tasks += stages
    keys = {"cluster": {"nodes": nodes}, "tasks": tasks, "chains": chains, "network": NETWORK}
    return qosdx.load_scenario({"format": 1, "duration": duration, **keys})


def unchained(scenario: qosdx.Scenario) -> qosdx.Scenario:
    """Return the scenario with each stage as an independent task of the same rate."""
    periods = {task.name: task.period_ns for task in scenario.file.tasks}
    settings = {
        f"tasks.{stage}.period": f"{periods[stage] or periods[chain.tasks[0]]}ns"
        for chain in scenario.file.chains
        for stage in chain.tasks
    }
    return scenario.with_settings(settings | {"chains": None, "network": None, "faults": None})


def rate(scenario: qosdx.Scenario) -> float:
    """Return the jobs released per CPU second.

    The time is that of whole runs, including set-up, monitors, characterization and the result's
    tables.
    """
    start = time.process_time()
    jobs = sum(qosdx.run(scenario, manager="none").tasks["released"].sum() for _ in range(RUNS))
    return jobs / (time.process_time() - start)


def compare(chained: qosdx.Scenario) -> list[str]:
    independent = unchained(chained)
    rate(chained), rate(independent)  # These warm-up runs load the machine code.
    alone, ours = np.transpose([(rate(independent), rate(chained)) for _ in range(ROUNDS)])
    ratios = ours / alone
    spread = f"{median(ratios):.2f} ({ratios.min():.2f}-{ratios.max():.2f})"
    return [f"{median(alone):,.0f}", f"{median(ours):,.0f}", spread]


def main() -> None:
    warnings.filterwarnings("ignore", ".*message_kb has no effect")
    cases = {
        "air-defence, without faults": qosdx.load_scenario("air-defence", {"faults.every": None}),
        "8 nodes, 16 chains of 4": generated(8, "600s"),
        "the same as diamonds": generated(8, "600s", "diamond"),
        "the diamonds without a network": generated(8, "600s", "diamond").with_settings(
            {"network": None, "faults": None}
        ),
        "the same with implicit communication": generated(8, "600s", "implicit"),
        "the same under LET": generated(8, "600s", "let"),
        "driving, without faults": qosdx.load_scenario(
            "driving", {"faults.every": None, "duration": "600s"}
        ),
        "128 nodes, 256 chains of 4": generated(128, "60s"),
    }
    header = ["", "Independent", "In chains", f"Ratio: median (range) of {ROUNDS} rounds"]
    print_table("Jobs per CPU second", header, [[n, *compare(s)] for n, s in cases.items()])


if __name__ == "__main__":
    main()
