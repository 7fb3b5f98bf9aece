"""Which servers are deterministic, random or negligible, and when a system's dynamics change.

After Casolari, Colajanni and Tosi, "Selective resource characterization for evaluation of system
dynamics". The input is any table with one column a server and one row a sample.
"""

from qosdx.characterization.analysis import (
    Characterization,
    Energy,
    characterize,
    classify_each,
    reconstruct,
)
from qosdx.characterization.explanation import Change, Event
from qosdx.characterization.settings import Settings
from qosdx.characterization.stream import Stream, Window, characterize_windows, window_table

__all__ = [
    "Change",
    "Characterization",
    "Energy",
    "Event",
    "Settings",
    "Stream",
    "Window",
    "characterize",
    "characterize_windows",
    "classify_each",
    "reconstruct",
    "window_table",
]
