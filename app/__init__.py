"""A QoS-aware real-time resource manager, simulated, that diagnoses its own problems."""

__version__ = "0.1.0"
