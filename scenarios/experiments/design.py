"""Describes what a sweep runs, so that it is never resumed with anything else.

A sweep's *design* is what all of its runs share: the scenario, the traces of real load, the model,
and any detector or scheduler from Python. Its *parts* are the managers and plug-in parts that only
some runs use. The journal stores both, and compares them when the sweep is resumed.
"""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import astuple
from typing import Any

from qosdx.core.streams import stream
from qosdx.scenarios.experiments.entrants import Entrant, Models
from qosdx.scenarios.experiments.grid import Cell
from qosdx.scenarios.experiments.training import Training
from qosdx.scenarios.files.own import Own
from qosdx.scenarios.files.scenario import Scenario, plugins_used

# A trained model is identified by its answers to this many random rows. Two different models are
# all but sure to differ on one of them.
_PROBES = 200


def design_of(scenario: Scenario, cells: list[Cell], model: Models) -> dict[str, Any]:
    """Return what all runs of a sweep share, in a form that JSON can hold.

    The scenario counts by its keys and not by its file, so the file's comments may change.
    """
    traces: set[str] = set()
    for cell in cells:
        traces.update(cell.scenario.inputs[str(key.path)] for key in cell.scenario.traces)
    design = {"scenario": scenario.to_toml(), "input": sorted(traces), "model": _identity(model)}
    own = {"detector": scenario.parts.detector, "scheduler": scenario.parts.scheduler}
    return design | {kind: part.sha256 for kind, part in own.items() if part}


def parts_of(scenarios: Iterable[Scenario], entrants: list[Entrant]) -> dict[str, dict[str, Any]]:
    """Return the origin of each part that is not bundled, and of each relabelled manager.

    A resumed sweep may add to these records, but may change none that a finished run has used.

    Returns:
        A record for each name, such as "manager mine". It may hold the part's `plugin` and its
        `sha256`, the manager that a label stands for in `is`, and `has_model`.
    """
    named = [entrant.manager for entrant in entrants if isinstance(entrant.manager, str)]
    parts: dict[str, dict[str, Any]] = {}
    for scenario in scenarios:
        for part, plugin in plugins_used(scenario, named).items():
            parts[part] = {"plugin": plugin.name, "sha256": plugin.sha256}
    for label, manager, model in entrants:
        if not isinstance(manager, str):
            parts[f"manager {label}"] = {"plugin": "from Python", "sha256": manager.sha256}
        elif manager != label:
            parts[f"manager {label}"] = parts.get(f"manager {manager}", {}) | {"is": manager}
        if f"manager {label}" in parts:
            parts[f"manager {label}"]["has_model"] = model is not None
    return parts


def _identity(models: Models) -> str:
    """Return a short hash that changes if a sweep is resumed with other models or training data."""
    source = Training() if models is None else models
    if isinstance(source, Mapping):
        facts: object = sorted((name, _identity(each)) for name, each in source.items())
    elif isinstance(source, Training):
        rows = source.episodes if source.table is None else source.table.to_csv(index=False)
        facts = (str(source.method), rows)
        if source.incidents is not None:
            # An incident's first field is its series, whose `repr` would leave out most rows.
            incidents = [(*astuple(each)[1:], each.series.to_csv()) for each in source.incidents]
            facts = (facts, incidents)
    elif hasattr(source, "rank"):
        facts = Own(source).sha256
    else:
        from qosdx.diagnosis.model import fresh_copy  # Only a model needs this slow import.

        source = fresh_copy(source)
        # The power makes most values small, as most features are.
        probes = stream(0, "probes").random((_PROBES, len(source.features))) ** 4 * 100
        facts = (source.method, [tuple(source.diagnose_one(row)) for row in probes])
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
