"""What a run leaves behind: its feed of events, its tables and totals, and its folder on disk.

`collect` builds a `Result` from a finished run, with one module for each group of tables.
"""
