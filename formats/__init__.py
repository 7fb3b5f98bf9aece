"""Readers for users' files: telemetry by `series.read_series`, and tables by `table.read_table`.

Telemetry is read in four stages. `sources/` recognises a file by its content. `sheets/` turns a
table into a *sheet* of typed columns. `layouts.py` and `names/` work out which server and which
metric each series belongs to, and give *blocks* of samples. `timing/` puts all the samples on one
*grid* of evenly spaced times.

Most functions here take a list called `notes`. They append a sentence to it for whatever they skip,
assume or change, and the user is shown those sentences.
"""
