"""Running estimates of what each task and node really uses, made from noisy readings.

The repository updates them after each reading. `rich.py` makes them from monitors that look into
jobs, and `plain.py` from monitors that show only each task's total CPU and memory. `base.py` has
what the two share, and `loads.py` adds the estimates up into the load of each node.
"""
