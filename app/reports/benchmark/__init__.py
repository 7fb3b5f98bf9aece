"""Writes the output folders of `qosdx benchmark`, for one scenario and for a suite."""
