"""The figures of chains: their graphs, and their latencies over time."""

from qosdx.plots.chains.graph import plot_graphs
from qosdx.plots.chains.latency import plot_chains

__all__ = ["plot_chains", "plot_graphs"]
