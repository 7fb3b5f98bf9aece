"""Changes over time: of the system's dynamics between windows, and of single servers' levels.

`stream` cuts the input into windows. `dynamics` measures each, `signals` decides whether it differs
from those before it, and `explanation` says why. `shifts` is independent of those.
"""
