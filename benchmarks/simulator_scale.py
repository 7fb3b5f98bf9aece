"""How time and memory grow with the duration and with the cluster, with the manager on.

Each run has a process of its own. Faults strike each node equally often at every size, so the two
causes that strike the whole cluster are left out.
"""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from support import print_table

import qosdx
from qosdx.sim.faults import FAULTS

LOCAL = [cause for cause, fault in FAULTS.items() if fault.strikes != "cluster"]


def measure(nodes: int, seconds: int, faster: int) -> tuple[int, float, float]:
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
    jobs = qosdx.run(scenario, seed=1000, manager="blind").totals["released"]
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return jobs, time.process_time() - start, peak_mb


def best_of(rounds: int, *sizes: tuple[int, int, int]) -> list[tuple[int, float, float]]:
    """The sizes take turns, and each keeps its fastest round."""
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        found = [[pool.submit(measure, *size).result() for size in sizes] for _ in range(rounds)]
    return [min(tries) for tries in zip(*found, strict=True)]


def main() -> None:
    rows = []
    for name, small, large in [
        ("duration: 900 s to 9,000 s", (8, 900, 1), (8, 9000, 1)),
        ("cluster: 8 to 80 nodes, 600 s", (8, 600, 1), (80, 600, 1)),
        ("cluster: 100 to 1,000 nodes with 5,000 tasks, 120 s", (100, 120, 1), (1000, 120, 1)),
        ("jobs alone: a tenth of the periods", (8, 600, 1), (8, 600, 10)),
    ]:
        (_, before_s, before_mb), (jobs, after_s, after_mb) = best_of(2, small, large)
        times = f"{before_s:.1f} to {after_s:.1f}", f"{after_s / before_s:.1f}"
        rows.append([name, f"{jobs:,}", *times, f"{before_mb:.0f} to {after_mb:.0f}"])
    print_table("Ten times the", ["Ten times the", "Jobs", "CPU s", "Ratio", "Peak MB"], rows)


if __name__ == "__main__":
    main()
