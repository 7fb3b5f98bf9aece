"""CPU time and memory of reading a week of samples, beside pandas parsing the same file.

pandas only parses; `read_series` also recognises the file, checks it and builds the grid. Each
reading has a process of its own, so that its peak memory is its own. Needs Linux or macOS.
"""

import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pandas as pd
from support import print_table

from qosdx.formats.series import read_series

WEEK = 2016
RSS_BYTES = 1 if sys.platform == "darwin" else 1024


def write_week(path: Path, servers: int, form: str) -> None:
    """Loads with two decimals, or all 17 digits, one in a thousand of them missing."""
    draw = np.random.default_rng(0)
    loads = draw.uniform(0, 100, (WEEK, servers))
    loads = loads if form == "wide, 17 digits" else loads.round(2)
    loads[draw.random(loads.shape) < 0.001] = np.nan
    times = pd.date_range("2024-01-01", periods=WEEK, freq="5min").strftime("%Y-%m-%dT%H:%M:%SZ")
    names = [f"vm{n}" for n in range(servers)]
    with path.open("w") as file:
        file.write("time,host,value\n" if form == "long" else f"time,{','.join(names)}\n")
        for stamp, row in zip(times, loads, strict=True):
            cells = [str(load).replace("nan", "") for load in row.tolist()]
            if form == "long":
                file.writelines(f"{stamp},{n},{c}\n" for n, c in zip(names, cells, strict=True))
            else:
                file.write(f"{stamp},{','.join(cells)}\n")


def measure(work: Callable[[], object]) -> tuple[float, float]:
    """CPU seconds, and the process's peak megabytes."""
    started = time.process_time()
    work()
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * RSS_BYTES / 1e6
    return time.process_time() - started, peak_mb


def main() -> None:
    cases = [("wide", 1_000), ("wide", 10_000), ("wide, 17 digits", 10_000), ("long", 1_000)]
    rows = []
    pool = ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1)
    with tempfile.TemporaryDirectory() as folder, pool:
        path = Path(folder) / "week.csv"
        for form, servers in cases:
            pool.submit(write_week, path, servers, form).result()
            ours_s, ours_mb = pool.submit(measure, partial(read_series, [path])).result()
            peer_s, peer_mb = pool.submit(measure, partial(pd.read_csv, path)).result()
            rows.append(
                [
                    f"{form}, {servers:,} servers",
                    f"{path.stat().st_size / 1e6:.0f}",
                    f"{ours_s:.1f}",
                    f"{peer_s:.1f}",
                    f"{ours_s / peer_s:.2f}",
                    f"{ours_mb:,.0f}",
                    f"{peer_mb:,.0f}",
                ]
            )
    header = ["File", "MB", "Our CPU s", "pandas CPU s", "Ratio", "Our peak MB", "pandas peak MB"]
    print_table("`read_series` and `pandas.read_csv` on 2,016 samples", header, rows)


if __name__ == "__main__":
    main()
