"""This script measures how time and memory grow with the duration, the cluster and the jobs.

The manager is `blind`, and each run has a process of its own. The small size runs on ten seeds, so
that it sees as many faults in all as the one large run. Five of them run before the large one and
five after it, so that changes in the machine's speed affect both sizes alike.

Faults must strike each node equally often at every size, so the two causes that strike the whole
cluster are left out.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

import qosdx
from benchmarks.support import print_table
from qosdx.sim.faults import FAULTS

# A size gives the nodes, the simulated seconds, and the factor by which the periods are shortened.
Size = tuple[int, int, int]
LOCAL = [cause for cause, fault in FAULTS.items() if fault.strikes in ("task", "node")]


def measure(nodes: int, seconds: int, faster: int, seed: int) -> tuple[int, float, float]:
    """Run `reference` at one size, and return the jobs released, CPU seconds and peak MB."""
    settings = {
        "cluster.nodes": nodes,
        "taskset.tasks": 5 * nodes,
        "duration": f"{seconds}s",
        "faults.every": f"{480 / nodes}s",
        "faults.causes": LOCAL,
        "taskset.periods": [f"{50 / faster}ms", f"{500 / faster}ms"],
    }
    scenario = qosdx.load_scenario("reference", settings)
    start = time.process_time()
    jobs = qosdx.run(scenario, seed=seed, manager="blind").totals["released"]
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return jobs, time.process_time() - start, peak_mb


def compare(small: Size, large: Size) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean of `measure` over the small runs, and its result for the large run."""
    runs = [(*small, seed) for seed in range(1001, 1011)]
    runs.insert(5, (*large, 1000))
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        found = np.array([pool.submit(measure, *run).result() for run in runs])
    return np.delete(found, 5, axis=0).mean(axis=0), found[5]


def main() -> None:
    rows = []
    for name, small, large in [
        ("duration: 1,800 s to 18,000 s", (8, 1800, 1), (8, 18_000, 1)),
        ("cluster: 8 to 80 nodes, 600 s", (8, 600, 1), (80, 600, 1)),
        ("cluster: 100 to 1,000 nodes with 5,000 tasks, 120 s", (100, 120, 1), (1000, 120, 1)),
        ("jobs alone: a tenth of the periods", (8, 600, 1), (8, 600, 10)),
    ]:
        (_, before_s, before_mb), (jobs, after_s, after_mb) = compare(small, large)
        times = f"{before_s:.1f} to {after_s:.1f}", f"{after_s / before_s:.1f}"
        rows.append([name, f"{jobs:,.0f}", *times, f"{before_mb:.0f} to {after_mb:.0f}"])
    print_table("Ten times the", ["Ten times the", "Jobs", "CPU s", "Ratio", "Peak MB"], rows)


if __name__ == "__main__":
    main()
