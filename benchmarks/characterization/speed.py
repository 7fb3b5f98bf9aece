"""This script measures the CPU time and memory of the whole characterization, on one core.

The peer is scikit-learn's PCA, which does only one step of that analysis.
"""

import tracemalloc
from collections.abc import Callable
from functools import partial

import pandas as pd
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

from benchmarks.support import print_table
from qosdx.characterization import Stream, characterize, planted_fleet
from qosdx.characterization.paper.cost import cpu_ms

DAY = 288  # A day has 288 five-minute samples.


def fleet(servers: int) -> pd.DataFrame:
    """Return a synthetic week of load, with the three classes in the paper's proportions."""
    return planted_fleet(servers * 34 // 100, servers * 26 // 100, servers * 40 // 100)[0]


def peak_mb(work: Callable[[], object]) -> float:
    """Return the most memory that Python and NumPy hold at once during `work`, in MB.

    The figure leaves out LAPACK's own workspace, which tracemalloc cannot see.
    """
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def stream(values: pd.DataFrame, weeks: int) -> None:
    """Push the same week into a `Stream`, one sample at a time, `weeks` times over."""
    live, samples = Stream(values.columns, DAY), values.to_numpy()
    for _ in range(weeks):
        for sample in samples:
            live.push(sample)


def main() -> None:
    small, large = fleet(1_000), fleet(10_000)
    ours = [cpu_ms(partial(characterize, values)) for values in (small, large)]
    rows = [["`characterize`, everything", f"{ours[0]:,.0f}", "1.00"]]
    for solver in ("full", "covariance_eigh"):
        theirs = cpu_ms(partial(PCA(svd_solver=solver).fit, small.to_numpy()))
        rows.append(
            [f'`PCA(svd_solver="{solver}").fit`', f"{theirs:,.0f}", f"{theirs / ours[0]:.2f}"]
        )
    print_table("2,016 samples of 1,000 servers", ["What", "CPU ms", "Against ours"], rows)

    memory = [peak_mb(partial(characterize, values)) for values in (small, large)]
    rows = [
        [f"{values.shape[1]:,}", f"{values.size * 8 / 1e6:.0f}", f"{ms:,.0f}", f"{mb:.0f}"]
        for values, ms, mb in zip((small, large), ours, memory, strict=True)
    ]
    rows.append(["ratio", "10", f"{ours[1] / ours[0]:.1f}", f"{memory[1] / memory[0]:.1f}"])
    print_table("A week, ten times the servers", ["Servers", "Input MB", "CPU ms", "Peak MB"], rows)

    rows = [[str(weeks), f"{peak_mb(partial(stream, small, weeks)):.1f}"] for weeks in (1, 10)]
    print_table("A stream of 1,000 servers, in daily windows", ["Weeks", "Peak MB"], rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
