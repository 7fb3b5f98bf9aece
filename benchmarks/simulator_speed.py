"""Jobs per CPU second, beside SimSo 0.8.5 in the same run.

SimSo needs Python 3.11 at most and SimPy 2, so it gets an environment of its own under build/.
Set SIMSO_BASE_PYTHON if this interpreter is newer. Both simulators read the same XML file.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

import qosdx
from qosdx.diagnosis import train

HERE = Path(__file__).parent
ROUNDS = 5


def simso_python() -> Path:
    home = HERE.parent / "build" / "simso"
    python = home / ("Scripts" if os.name == "nt" else "bin") / "python"
    if not (home / "ready").exists():
        base = os.environ.get("SIMSO_BASE_PYTHON", sys.executable)
        subprocess.run([base, "-m", "venv", home], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "simso==0.8.5"], check=True)
        (home / "ready").touch()
    return python


def write_task_set(path: Path, seconds: int) -> None:
    """64 tasks with periods of 50-500 ms that take 70% of 8 processors, under partitioned EDF."""
    periods = np.exp(np.random.default_rng(0).uniform(np.log(50), np.log(500), 64)).round()
    fixed = 'base_cpi="1.0" instructions="0" mix="0.5"'
    tasks = "".join(
        f'<task name="T{i}" id="{i}" period="{p}" deadline="{p}" WCET="{p * 0.7 / 8:.4f}" {fixed}/>'
        for i, p in enumerate(periods, 1)
    )
    processors = "".join(f'<processor name="P{i}" id="{i}"/>' for i in range(1, 9))
    path.write_text(
        f'<simulation duration="{seconds * 10**9}" cycles_per_ms="1000000" etm="wcet">'
        '<sched class="simso.schedulers.LB_P_EDF"/><caches/>'
        f"<processors>{processors}</processors><tasks>{tasks}</tasks></simulation>"
    )


def simso_rate(python: Path, path: Path) -> float:
    output = subprocess.run([python, HERE / "simso_peer.py", path], check=True, capture_output=True)
    measured = json.loads(output.stdout)
    return measured["jobs"] / measured["seconds"]


def our_rate(scenario: qosdx.Scenario, **options: object) -> float:
    """Everything counts: set-up, monitors, characterization, manager and the result's tables."""
    start = time.process_time()
    jobs = qosdx.run(scenario, **options).totals["released"]
    return jobs / (time.process_time() - start)


def main() -> None:
    python, reference = simso_python(), qosdx.load_scenario("reference")
    snapshots = qosdx.generate(reference, 200, jobs=-1)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "tasks.xml"
        write_task_set(path, seconds=20)  # SimSo keeps every job, and only slows with more
        plain = qosdx.load_scenario(path, {"duration": "600s"})
        cases = {"8 nodes, 64 EDF tasks, no manager": partial(our_rate, plain)}
        for method in ("tree", "auto"):
            model = train(snapshots, method)
            name = f"`reference`, `diagnosed` ({method}{f': {model.method}' * (method == 'auto')})"
            cases[name] = partial(our_rate, reference, manager="diagnosed", model=model)
        peer, ours = [], {name: [] for name in cases}
        for seed in range(1000, 1000 + ROUNDS):
            peer.append(simso_rate(python, path))
            for name, measure in cases.items():
                ours[name].append(measure(seed=seed))
    print(f"| Case | Jobs per CPU second | Times SimSo: median (range) of {ROUNDS} rounds |")
    print(f"|---|---|---|\n| SimSo 0.8.5, 8 nodes, 64 EDF tasks | {median(peer):,.0f} | 1 |")
    for name, rates in ours.items():
        ratios = np.array(rates) / peer
        spread = f"{median(ratios):.0f} ({ratios.min():.0f}-{ratios.max():.0f})"
        print(f"| {name} | {median(rates):,.0f} | {spread} |")


if __name__ == "__main__":
    main()
