"""This script measures the CPU time and memory that it takes to read a week of samples.

The peer is pandas, which only parses the file, whereas `read_series` also recognises its format,
checks it and builds the time grid. Each read runs in a new process, so that its peak memory is
measured separately. The script needs Linux or macOS.
"""

import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.peers import release
from benchmarks.support import print_table

WEEK, ROUNDS = 2016, 5
SCRIPT = Path(__file__).parents[1] / "peers" / "read_once.py"


def write_week(path: Path, servers: int, form: str) -> None:
    """Write a CSV file with a week of random loads, of which about one in a thousand is missing.

    The loads have two decimals, unless `form` asks for all 17 digits.
    """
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
            cells = [cell and f"{cell}%" for cell in cells] if "%" in form else cells
            if form == "long":
                file.writelines(f"{stamp},{n},{c}\n" for n, c in zip(names, cells, strict=True))
            else:
                file.write(f"{stamp},{','.join(cells)}\n")


def compare(path: Path) -> list[str]:
    """Read the file with both readers in turn, and return the medians as table cells."""
    readings = [
        {"reader": reader, **release.run_script(SCRIPT, reader, path, commit=None)}
        for _ in range(ROUNDS)
        for reader in ("ours", "pandas")
    ]
    medians = pd.DataFrame(readings).groupby("reader").median()
    ours, peer = medians.loc["ours"], medians.loc["pandas"]
    return [
        f"{ours.seconds:.2f}, {peer.seconds:.2f}",
        f"{ours.seconds / peer.seconds:.2f}",
        f"{ours.peak_mb:,.0f}, {peer.peak_mb:,.0f}",
    ]


def main() -> None:
    cases = [(form, 1_000) for form in ("long", "wide", "wide, with %")]
    cases += [("wide", 10_000), ("wide, 17 digits", 10_000)]
    rows = []
    with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1) as pool:
        path = Path(folder) / "week.csv"
        for form, servers in cases:
            # Another process writes the file. Writing it here would raise this process's peak
            # memory, which the readers inherit as its children.
            pool.submit(write_week, path, servers, form).result()
            rows.append([f"{form}, {servers:,} servers", *compare(path)])
    header = ["File", "CPU s: ours, pandas", "Times pandas", "Peak MB: ours, pandas"]
    print_table(f"2,016 samples, median of {ROUNDS} rounds, pandas {pd.__version__}", header, rows)


if __name__ == "__main__":
    main()
