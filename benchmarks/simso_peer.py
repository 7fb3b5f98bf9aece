"""Runs a SimSo file in SimSo, and prints its jobs and CPU time. For SimSo's own environment."""

import json
import sys
import time

from simso.configuration import Configuration
from simso.core import Model

model = Model(Configuration(sys.argv[1]))
start = time.process_time()
model.run_model()
seconds = time.process_time() - start
print(json.dumps({"jobs": sum(len(task.jobs) for task in model.task_list), "seconds": seconds}))
