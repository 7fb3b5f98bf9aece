"""Runs SimSo files in SimSo, and prints a line of JSON for each. For SimSo's own environment."""

import contextlib
import io
import json
import sys
import time

from simso.configuration import Configuration
from simso.core import Model


def results(path: str) -> dict:
    model = Model(Configuration(path))
    start = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):  # its EDF prints every decision
        model.run_model()
    seconds, tasks = time.process_time() - start, {}
    for task in model.task_list:
        done = [job for job in task.jobs if job.end_date is not None and not job.aborted]
        tasks[task.name] = {
            "released": len(task.jobs),
            "completed": len(done),
            "aborted": sum(job.aborted for job in task.jobs),
            "worst_response_ms": round(max((job.response_time for job in done), default=0), 6),
        }
    return {"seconds": seconds, "tasks": tasks}


for path in sys.argv[1:]:
    try:
        print(json.dumps(results(path)))
    except (ValueError, AssertionError, AttributeError) as error:  # its own faults can crash it
        print(json.dumps({"error": repr(error), "tasks": None}))
