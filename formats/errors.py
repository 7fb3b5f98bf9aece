"""The error that the readers raise for bad input, exported here under its documented name."""

from qosdx.core.errors import InputError

__all__ = ["InputError"]
