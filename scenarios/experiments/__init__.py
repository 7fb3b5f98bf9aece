"""Experiments over many runs: training episodes, comparisons, sweeps and the benchmark.

The runs of an experiment are independent, and `workers` spreads them over cores or machines. Each
depends only on its scenario, its manager and its seed, so the results are the same anywhere.
"""
