"""This script runs SimSo on each file that it is given, and prints a line of JSON for each.

benchmarks/peers/in_simso.py starts it by its path, in SimSo's own virtual environment.
"""

import contextlib
import io
import json
import sys
import time

from simso.configuration import Configuration
from simso.core import Model


def results(path: str) -> dict:
    """Simulate one file, and return the CPU time and each task's job counts and worst response."""
    model = Model(Configuration(path))
    start = time.process_time()
    # SimSo's EDF scheduler prints every decision, which would corrupt the JSON output.
    with contextlib.redirect_stdout(io.StringIO()):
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
    except (ValueError, AssertionError, AttributeError) as error:
        # SimSo's own bugs make it crash on some files.
        print(json.dumps({"error": repr(error), "tasks": None}))
