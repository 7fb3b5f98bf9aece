"""Turns a CSV or Excel table of tasks into a scenario."""
