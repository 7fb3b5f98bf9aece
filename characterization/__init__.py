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
from qosdx.characterization.changes.explanation import Change, ChangeEvent
from qosdx.characterization.changes.shifts import find_shifts
from qosdx.characterization.changes.stream import Stream, Window, characterize_windows, window_table
from qosdx.characterization.glitches import set_aside
from qosdx.characterization.groups import Hierarchy, characterize_groups
from qosdx.characterization.settings import Settings
from qosdx.characterization.synthetic import inject_change, planted_fleet

Event = ChangeEvent  # Programs know the class under this name too.

__all__ = [
    "Change",
    "ChangeEvent",
    "Characterization",
    "Energy",
    "Event",
    "Hierarchy",
    "Settings",
    "Stream",
    "Window",
    "characterize",
    "characterize_groups",
    "characterize_windows",
    "classify_each",
    "find_shifts",
    "inject_change",
    "planted_fleet",
    "reconstruct",
    "set_aside",
    "window_table",
]
