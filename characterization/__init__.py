"""Which servers are deterministic, random or negligible, and when a system's dynamics change.

The input is any table with a column for each server and a row for each sample, evenly spaced, with
NaN for a gap. A *deterministic* server follows trends and cycles, a *random* one shows noise and
spikes, and a *negligible* one varies little beside the others.

`characterize` classifies the servers by principal component analysis (PCA). `characterize_windows`
and `Stream` do so for consecutive windows, and signal changes between them. `find_shifts` finds
lasting changes in one server's level.

The method follows Casolari, Colajanni and Tosi, "Selective resource characterization for evaluation
of system dynamics". The sections and equations that this package cites are that paper's.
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

Event = ChangeEvent
"""Another name for `ChangeEvent`."""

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
