"""This script measures how much faster a comparison of managers runs on two cores than on one.

The times include starting the worker processes.
"""

import time

from joblib.externals.loky import get_reusable_executor

import qosdx
from benchmarks.support import print_table


def seconds(jobs: int) -> float:
    """Return the wall-clock time of one comparison on `jobs` cores.

    The workers are shut down afterwards, so that the next comparison has to start them again.
    """
    start = time.perf_counter()
    qosdx.compare(qosdx.load_scenario("reference"), ["none", "blind"], seeds=15, jobs=jobs)
    took = time.perf_counter() - start
    get_reusable_executor().shutdown()
    return took


def main() -> None:
    rounds = [(seconds(1), seconds(2)) for _ in range(2)]
    rows = [(f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}") for one, two in rounds]
    print_table("30 runs of `reference`", ["One core, s", "Two cores, s", "Speed-up"], rows)


if __name__ == "__main__":
    main()
