"""Converting one series of a JSON response to a block, the form that every reader returns."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from qosdx.core.errors import InputError
from qosdx.core.wording import quoted
from qosdx.formats.block import Block, Label, TimeBase
from qosdx.formats.sheets.cells import parse_number
from qosdx.formats.timing.times import BadTime, parse_times


class ResponseSeries(NamedTuple):
    """One series of a JSON response, whose times and values are not yet parsed.

    Attributes:
        label: The series' server and metric.
        times: The time of each sample, as the response spells it.
        values: The value of each sample, as the response spells it.
        hints: Text that came with the series, and that may name its metric.
    """

    label: Label
    times: list[Any]
    values: list[Any]
    hints: Sequence[str] = ()

    def block(self, path: Path, date_order: str | None) -> Block:
        """Return the series as a block with one column, after parsing its times and values.

        Args:
            path: The file that the series comes from.
            date_order: "dmy" or "mdy", or None to infer the order of day and month.

        Raises:
            InputError: If the numbers of times and values differ, or one of them cannot be read.
        """
        where = f"{path}, series {quoted(self.label.server or self.label.metric or path.stem)}"
        if len(self.times) != len(self.values):
            counts = f"{len(self.times)} times but {len(self.values)} values"
            raise InputError(f"{where} has {counts}. Export it again.")
        numbers = [parse_number("" if v is None else str(v), ".") for v in self.values]
        if None in numbers:
            row = numbers.index(None)
            problem = f"{quoted(str(self.values[row]))} is not a number. Correct it, or write null."
            raise InputError(f"{where}, sample {row + 1}: {problem}")
        seconds, clock = np.empty(0), TimeBase.UTC
        try:
            if self.times:
                seconds, clock, _ = parse_times(self._time_cells(), "", date_order)
        except BadTime as bad:
            placed = InputError(f"{where}, sample {bad.row + 1}: {bad.problem}")
            raise bad.at(placed) from None
        values = np.array(numbers)[:, None]
        return Block(
            path, clock, seconds, [self.label], values, "their labels", hints=(*self.hints,)
        )

    def _time_cells(self) -> Any:
        """Return the times as an array of numbers if all are numbers, and otherwise as text."""
        try:
            return np.fromiter(self.times, float)
        except (TypeError, ValueError, OverflowError):
            return pd.Categorical(
                ["" if each is None else str(each).strip() for each in self.times]
            )
