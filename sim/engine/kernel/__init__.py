"""The kernel: the loop that releases, schedules and ends jobs, over tables of records.

Between two events of the control plane (a fault, a reading, an action) only jobs change, and the
kernel runs those. It has one source, which runs as plain Python or compiled by numba, under the
rules in `qosdx.core.compiling`. So it has no objects, allocates nothing, and passes indexes of
rows.

Read `records` first for the data, then `loop` for the main loop, `jobs` for a job's life, and
`cores` for the scheduling. `chains` adds precedence and messages.

tests/support/naive.py simulates the same model tick by tick, and must agree with the kernel.
"""
