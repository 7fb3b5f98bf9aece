"""The manager's model of the cluster, which predicts what an allocation would earn.

A *draft* is a copy of the allocation (each task's nodes and level) on which the planner tries
changes. Its *value* is the weighted utility of its levels, less the expected loss from missed
deadlines.

`draft.py` is the interface, `tables.py` declares the data, and `building.py` fills them in. The
other modules run compiled over those tables.
"""
