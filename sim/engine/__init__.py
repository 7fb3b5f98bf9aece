"""The engine, which simulates jobs: the job loop in `kernel`, and the Python that steers it.

The kernel keeps all its state in *tables*, which are arrays of records, so that it can be compiled.
`Task`, `Node`, `Link` and `Chain` wrap their *rows* in those tables. The *control plane* (faults,
workloads, monitors and actions, all on SimPy) changes the rows between calls of the kernel, and
`Driver` makes those calls.
"""
