"""What must stay the same for a sweep to be resumed, and not mixed with another."""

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

_PROBES = 200  # rows on which two different models all but surely differ


def design_of(scenario: Scenario, cells: list[Cell], model: Models) -> dict[str, Any]:
    """What all runs share. The scenario's own file may change, if only its comments do."""
    traces = {cell.scenario.inputs[str(key.path)] for cell in cells for key in cell.scenario.traces}
    design = {"scenario": scenario.to_toml(), "input": sorted(traces), "model": _identity(model)}
    own = {"detector": scenario.parts.detector, "scheduler": scenario.parts.scheduler}
    return design | {kind: part.sha256 for kind, part in own.items() if part}


def parts_of(scenarios: Iterable[Scenario], entrants: list[Entrant]) -> dict[str, dict[str, Any]]:
    """The origin of each part that is not bundled, and of each entrant with a label of its own.

    A resumed sweep may add to these, and change none that a finished run has used.
    """
    named = [entrant.manager for entrant in entrants if isinstance(entrant.manager, str)]
    parts: dict[str, dict[str, Any]] = {
        part: {"plugin": plugin.name, "sha256": plugin.sha256}
        for scenario in scenarios
        for part, plugin in plugins_used(scenario, named).items()
    }
    for label, manager, model in entrants:
        if not isinstance(manager, str):
            parts[f"manager {label}"] = {"plugin": "from Python", "sha256": manager.sha256}
        elif manager != label:
            parts[f"manager {label}"] = parts.get(f"manager {manager}", {}) | {"is": manager}
        if f"manager {label}" in parts:
            parts[f"manager {label}"]["has_model"] = model is not None
    return parts


def _identity(models: Models) -> str:
    """Enough to notice that a sweep is resumed with another model."""
    source = Training() if models is None else models
    if isinstance(source, Mapping):
        facts: object = sorted((name, _identity(each)) for name, each in source.items())
    elif isinstance(source, Training):
        rows = source.episodes if source.table is None else source.table.to_csv(index=False)
        facts = (str(source.method), rows)
        if source.incidents is not None:
            facts = (
                facts,
                [(*astuple(each)[1:], each.series.to_csv()) for each in source.incidents],
            )
    elif hasattr(source, "rank"):
        facts = Own(source).sha256
    else:
        from qosdx.diagnosis.model import fresh_copy  # Only a model needs this slow import.

        source = fresh_copy(source)
        # The power makes most values small, as most features are.
        probes = stream(0, "probes").random((_PROBES, len(source.features))) ** 4 * 100
        facts = (source.method, [tuple(source.diagnose_one(row)) for row in probes])
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
