"""This script measures how many jobs are simulated per CPU second, against SimSo 0.8.5.

Both simulators read the same XML file, and they are timed in turns.
"""

import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

import qosdx
from benchmarks.peers import in_simso
from benchmarks.support import print_table

ROUNDS = 9
LOAD = 0.7
# SimSo's run is short, because it keeps every job in memory and a longer run only slows it down.
SIMSO_MS = 20_000
# Together, our runs take about as long as one run of SimSo.
OUR_DURATION, OUR_RUNS = "600s", 20
# Each case gives SimSo's scheduler, the number of processors and the number of tasks.
CASES = {
    "8 nodes, 64 EDF tasks": ("LB_P_EDF", 8, 64),
    "global EDF, 4 cores, 32 tasks": ("EDF", 4, 32),
}


def write_task_set(path: Path, scheduler: str, processors: int, count: int) -> Path:
    """Write a SimSo file of tasks with equal utilization and periods of 50-500 ms."""
    periods = np.exp(np.random.default_rng(0).uniform(np.log(50), np.log(500), count)).round()
    share = LOAD * processors / count
    tasks = [{"period": p, "deadline": p, "WCET": f"{p * share:.4f}"} for p in periods]
    return in_simso.write(path, scheduler, processors, tasks, SIMSO_MS)


def simso_rate(path: Path) -> float:
    [found] = in_simso.run(path)
    return sum(task["released"] for task in found["tasks"].values()) / found["seconds"]


def our_rate(scenario: qosdx.Scenario) -> float:
    """Return the jobs released per CPU second.

    The time is that of whole runs, including set-up, monitors, characterization and the result's
    tables.
    """
    start = time.process_time()
    jobs = sum(qosdx.run(scenario).totals["released"] for _ in range(OUR_RUNS))
    return jobs / (time.process_time() - start)


def compare(path: Path) -> list[str]:
    scenario = qosdx.load_scenario(path, {"duration": OUR_DURATION})
    # This warm-up loads the machine code. benchmarks/simulator/against_release.py times that step.
    our_rate(scenario)
    peer, ours = np.transpose([(simso_rate(path), our_rate(scenario)) for _ in range(ROUNDS)])
    ratios = ours / peer
    spread = f"{median(ratios):,.0f} ({ratios.min():,.0f}-{ratios.max():,.0f})"
    return [f"{median(peer):,.0f}", f"{median(ours):,.0f}", spread]


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "tasks.xml"
        rows = [[name, *compare(write_task_set(path, *case))] for name, case in CASES.items()]
    header = ["No manager", "SimSo", "Ours", f"Times SimSo: median (range) of {ROUNDS} rounds"]
    print_table("Jobs per CPU second", header, rows)


if __name__ == "__main__":
    main()
