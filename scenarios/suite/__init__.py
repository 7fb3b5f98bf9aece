"""The numbered suites: benchmarks in which everything is fixed but the method of diagnosis.

Results of one suite can therefore be compared between papers. `plan.py` says what each suite fixes,
`running.py` runs it, and `result.py` sums it up. `shipped.py` reads the stored results of the
baselines, and `code.py` records which code a method consists of.
"""
