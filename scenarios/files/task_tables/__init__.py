"""Turns a CSV or Excel table with a row for each task into a scenario, for `qosdx convert`.

`conversion.py` is the entry point. It finds what the columns mean (`columns.py`), reads the tasks
(`rows.py`), and makes chains of their successors (`successors.py`). `writing.py` writes the result
as TOML. `recognition.py` notices a table that was given where a scenario is needed.
"""
