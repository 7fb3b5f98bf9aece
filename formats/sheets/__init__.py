"""Turning a CSV, Excel, Parquet or JSON lines file into a *sheet*: a table of typed columns."""
