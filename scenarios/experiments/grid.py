"""Builds the grid of an experiment: every combination of some values for a scenario's keys.

One combination is a *cell*. Sweeps, `check_many` and the generation of episodes use the grid.
"""

import json
import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

from qosdx.core.errors import InputError
from qosdx.scenarios.files.limits import check_limit
from qosdx.scenarios.files.overrides import plain_copy
from qosdx.scenarios.files.scenario import Scenario


class Cell(NamedTuple):
    """One combination of the varied values.

    Attributes:
        values: The value of each varied key, as a table shows it. A list or a table is JSON text.
        scenario: The scenario with those values set.
    """

    values: dict[str, Any]
    scenario: Scenario


def grid(scenario: Scenario, vary: Mapping[str, Sequence[Any]]) -> list[Cell]:
    """Return a cell for each combination of the values in `vary`, the last key changing fastest.

    Raises:
        InputError: If a key has no values or is `manager.policy`, if there are too many cells, or
            if a combination makes the scenario invalid.
    """
    vary = {key: _choices(values) for key, values in vary.items()}
    if not vary or not all(vary.values()):
        raise InputError("Give each varied key some values, such as monitors.noise=0.05,0.1,0.2")
    if "manager.policy" in vary:
        raise InputError("manager.policy cannot be varied. Name the managers with --manager.")
    check_limit(scenario.file, "--vary", "cells", math.prod(map(len, vary.values())))
    cells = []
    for values in product(*vary.values()):
        settings = dict(zip(vary, map(plain_copy, values), strict=True))
        shown = {key: _shown(value) for key, value in settings.items()}
        cells.append(Cell(shown, scenario.with_settings(settings)))
    return cells


def _choices(values: Any) -> Sequence[Any]:
    """Return the values to try for one key. A text, a number or a table is a single value."""
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        return [values]
    return values if isinstance(values, Sequence) else list(values)


def _shown(value: Any) -> Any:
    """Return a value in a form that fits a table's cell: as it is if it is simple, else as JSON."""
    return value if isinstance(value, int | float | str) else json.dumps(value, default=str)
