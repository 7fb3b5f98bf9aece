"""The managers, which turn an alarm into a plan of actions.

`managers.py` has the protocol and the bundled managers' names. `planner.py` is the main manager:
its `search.py` takes actions from `candidates.py`, and scores them with `payoff.py`. `first_fit.py`
is a simple manager to compare it with.
"""
