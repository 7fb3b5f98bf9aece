"""This script counts how often our results equal those of SimSo 0.8.5, on random task sets.

The task sets are full of ties between priorities and between events. With --store, the script also
saves SimSo's results for the first STORED files as the fixture that the tests compare with.
"""

import json
import random
import sys
import tempfile
import warnings
from pathlib import Path
from typing import Any

import pandas as pd

import qosdx
from benchmarks.peers import in_simso
from benchmarks.support import print_table

FILES, STORED = 800, 160
ANSWERS = Path(__file__).parents[2] / "tests" / "fixtures" / "simso" / "ties.json"
SCHEDULERS = ("EDF", "RM", "FP", "EDF_mono", "RM_mono", "P_EDF", "LB_P_EDF", "P_RM")
KEYS = ["released", "completed", "aborted", "worst_response_ms"]


def write_file(folder: Path, number: int) -> Path:
    """Write the random SimSo file that has this number, and return its path.

    The tasks have few, mostly harmonic periods and times in whole milliseconds, so that priorities
    often tie and events often coincide.
    """
    draw, scheduler = random.Random(number).random, SCHEDULERS[number % len(SCHEDULERS)]

    def pick(*options: Any) -> Any:
        # Only `random()` is guaranteed to give the same sequence in every version of Python.
        return options[int(draw() * len(options))]

    processors = 1 if scheduler.endswith("_mono") else pick(1, 2, 3, 4)
    count, aborts = processors + pick(1, 2, 3, 4), pick(["no"], ["yes"], ["yes", "no"])
    # P_EDF gets a low load, because it must be able to pack all tasks onto the processors.
    load = 0.2 + 0.3 * draw() if scheduler == "P_EDF" else 0.7 + 0.7 * draw()
    tasks = []
    for _ in range(count):
        period = pick(10, 10, 20, 20, 30, 40)
        wcet = round(period * load * processors / count * (0.5 + draw()))
        tasks.append(
            {
                "period": period,
                "WCET": min(period, max(1, wcet)),
                "deadline": pick(period, period, period // 2, 10),
                "activationDate": pick(0, 0, 0, 5, 10),
                "priority": pick(0, 1),
                "abort_on_miss": pick(*aborts),
            }
        )
    return in_simso.write(folder / f"{number}.xml", scheduler, processors, tasks, ms=240.5)


def our_answer(path: Path) -> tuple[list[list[float]], bool]:
    """Return each task's values of KEYS, and whether qosdx warned that SimSo may differ."""
    with warnings.catch_warnings(record=True, action="always") as said:
        scenario = qosdx.load_scenario(path)
    return qosdx.run(scenario).tasks[KEYS].fillna(0).to_numpy().tolist(), bool(said)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        paths = [write_file(Path(folder), number) for number in range(FILES)]
        found = [each["tasks"] for each in in_simso.run(*paths)]
        theirs = [tasks and [[t[key] for key in KEYS] for t in tasks.values()] for tasks in found]
        ours, warned = zip(*map(our_answer, paths), strict=True)
    if "--store" in sys.argv:
        ANSWERS.write_text("[\n" + ",\n".join(map(json.dumps, theirs[:STORED])) + "\n]\n")
    files = pd.DataFrame(
        {"warned": warned, "same": [a == b for a, b in zip(ours, theirs, strict=True)]}
    )
    rows = [
        (
            name,
            len(of),
            of["same"].sum(),
            (~of["same"] & of["warned"]).sum(),
            (~of["same"] & ~of["warned"]).sum(),
        )
        for name, of in files.groupby(
            lambda number: SCHEDULERS[number % len(SCHEDULERS)], sort=False
        )
    ]
    header = ["Scheduler", "Files", "The same", "Differ, with a warning", "Differ in silence"]
    print_table("Every task's counts and worst response", header, rows)


if __name__ == "__main__":
    main()
