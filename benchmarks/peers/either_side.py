"""Does one piece of work with whichever qosdx is installed, and prints what it took as JSON."""

import json
import resource
import sys
import time
from collections.abc import Callable
from functools import partial

import qosdx

EPISODES = 60
LOCAL = ["surge", "heavy_input", "runaway", "memory_leak", "cpu_hog", "throttle", "crash"]
LARGE = {  # faults strike each node as often as in `reference`
    "cluster.nodes": 1000,
    "taskset.tasks": 5000,
    "duration": "120s",
    "faults.every": "0.48s",
    "faults.causes": [*LOCAL, "departure"],
}


def seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def blind(name: str, settings: dict | None, seed: int) -> None:
    qosdx.run(qosdx.load_scenario(name, settings), seed=seed, manager="blind")


def measure(work: str, seed: int, model_path: str) -> float:
    if work == "small":
        return seconds(partial(blind, "first-look", None, seed))
    if work == "large":
        return seconds(partial(blind, "reference", LARGE, seed))
    from qosdx.diagnosis import load_model, train

    reference = qosdx.load_scenario("reference")
    if work == "train":
        return seconds(lambda: train(qosdx.generate(reference, 100), "tree").save(model_path))
    run = partial(qosdx.run, reference, manager="diagnosed", model=load_model(model_path))
    first_s = seconds(run)  # after which all modules and machine code are loaded
    if work == "switch":
        return first_s - seconds(run)
    if work == "generate":
        return seconds(partial(qosdx.generate, reference, EPISODES, seed=seed))
    return seconds(lambda: [run(seed=each) for each in range(3 * seed, 3 * seed + 3)])


taken_s = measure(sys.argv[1], int(sys.argv[2]), sys.argv[3])
peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
print(json.dumps({"seconds": taken_s, "peak_mb": peak_mb}))
