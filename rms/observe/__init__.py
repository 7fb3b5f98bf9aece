"""The parts that watch the repository: they raise alarms, and compute features for diagnosis.

`detectors.py`, `alarms.py` and `chain_alarms.py` decide when the manager is called.
`node_signs.py`, `suspects.py`, `chain_signs.py`, `history.py` and `series.py` describe the cluster
to a diagnoser. `characterizer.py` classifies the nodes' loads as the run goes.
"""
