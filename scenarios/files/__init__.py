"""Turns a user's files into a valid `Scenario`, which is the first step of every run.

`scenario.py` is the entry point. It parses TOML (`toml_text.py`) or SimSo's XML (`simso/`), applies
the user's settings (`overrides.py`), and checks the keys (`validation.py`) against the schema
(`schema.py`). `parts.py` and `plugins.py` find the managers, detectors, faults and schedulers that
a scenario names. `task_tables/` converts a spreadsheet of tasks.
"""
