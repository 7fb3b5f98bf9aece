"""Two cores against one, for a comparison of managers, the workers' start included."""

import time

from joblib.externals.loky import get_reusable_executor

import qosdx
from benchmarks.support import print_table


def seconds(jobs: int) -> float:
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
