"""The job loop, over tables of records. It runs compiled, or as plain Python.

Between two events of the control plane nothing but jobs changes, and the kernel runs those.
tests/support/naive.py says the same thing tick by tick, and must agree with it.
"""
