"""This script does one piece of work, and prints its CPU time and peak memory as JSON.

benchmarks/simulator/against_release.py starts it by its path, with either a release or this
checkout as `qosdx`, so it must work with both. Its arguments are the name of the work, a seed and
the path of a model file.
"""

import json
import resource
import sys
import time
from collections.abc import Callable
from functools import partial

import qosdx

EPISODES = 60
LOCAL = ["surge", "heavy_input", "runaway", "memory_leak", "cpu_hog", "throttle", "crash"]
# The interval between faults is scaled so that each node is struck as often as in `reference`.
LARGE = {
    "cluster.nodes": 1000,
    "taskset.tasks": 5000,
    "duration": "120s",
    "faults.every": "0.48s",
    "faults.causes": [*LOCAL, "departure"],
}
UNMANAGED = {"format": 1, "duration": "1h", "cluster": {"nodes": 1}}
UNMANAGED["taskset"] = {"tasks": 8, "cpu_load": 0.8}


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def blind(name: str, settings: dict | None, seed: int) -> None:
    qosdx.run(qosdx.load_scenario(name, settings), seed=seed, manager="blind")


def when_warm(work: Callable[[], object]) -> float:
    """Return the seconds of a second try. The first has loaded the modules and the machine code."""
    work()
    return seconds(work)


def measure(work: str, seed: int, model_path: str) -> float:
    """Return the CPU seconds that the named piece of work takes.

    For "switch", this is how much longer a process's first run takes than its second, which is the
    cost of switching to machine code.
    """
    if work == "small":
        return seconds(partial(blind, "first-look", None, seed))
    if work == "large":
        return seconds(partial(blind, "reference", LARGE, seed))
    if work in ("confusable-plain", "air-defence"):
        return when_warm(partial(blind, work, None, seed))
    if work == "unmanaged":
        alone = partial(qosdx.run, qosdx.load_scenario(UNMANAGED), seed=seed, manager="none")
        return when_warm(lambda: [alone().totals for _ in range(10)])
    from qosdx.diagnosis import load_model, train

    reference = qosdx.load_scenario("reference")
    if work == "train":
        return seconds(lambda: train(qosdx.generate(reference, 100), "tree").save(model_path))
    run = partial(qosdx.run, reference, manager="diagnosed", model=load_model(model_path))
    first_s = seconds(run)  # This first run loads all the modules and the machine code.
    if work == "switch":
        return first_s - seconds(run)
    if work == "generate":
        return seconds(partial(qosdx.generate, reference, EPISODES, seed=seed))
    return seconds(partial(run, seed=seed))


taken_s = measure(sys.argv[1], int(sys.argv[2]), sys.argv[3])
peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
print(json.dumps({"seconds": taken_s, "peak_mb": peak_mb}))
