"""This module exports the error that the readers raise, under the name that the manual gives."""

from qosdx.core.errors import InputError

__all__ = ["InputError"]
