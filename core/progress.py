"""The type of the callback through which long work reports its progress."""

from collections.abc import Callable

# The callback gets the number of steps that are done, and the total number of steps.
Progress = Callable[[int, int], None]
