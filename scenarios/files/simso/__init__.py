"""Reads the XML files of SimSo, another simulator of real-time scheduling, as scenarios.

Such a scenario gives the same schedule as SimSo. A feature that qosdx does not model is refused,
and a file that could trigger one of SimSo's own bugs gets a warning.
"""
