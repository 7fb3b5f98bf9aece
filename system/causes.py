"""The two answers of a diagnosis that name no fault.

A *cause* is what a diagnoser names as the reason for an alarm. Every other cause is declared by its
fault, in `qosdx.sim.faults`. A cause's *countermeasures* are the kinds of action to try first.
"""

HEALTHY = "healthy"  # No fault accounts for what was seen: it is the load's usual drift.
UNKNOWN = "unknown"  # What was seen is unlike every case that the diagnoser has learned from.

# A healthy node only has to follow its load, and may sleep if there is little of it.
COUNTERMEASURES_IF_HEALTHY = ("lower_qos", "raise_qos", "consolidate")
