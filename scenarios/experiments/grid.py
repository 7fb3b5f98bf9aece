"""Every combination of some values of a scenario's keys."""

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
    """One combination."""

    values: dict[str, Any]  # by key, as a table shows them
    scenario: Scenario  # with those set


def grid(scenario: Scenario, vary: Mapping[str, Sequence[Any]]) -> list[Cell]:
    """The cells, with the last key changing fastest. Raises InputError if any is not valid."""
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
    """The values of one key. A text, a number or a table is a single value."""
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        return [values]
    return values if isinstance(values, Sequence) else list(values)


def _shown(value: Any) -> Any:
    return value if isinstance(value, int | float | str) else json.dumps(value, default=str)
