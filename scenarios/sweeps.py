"""`compare` over a grid of scenario settings."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from qosdx.formats.errors import InputError
from qosdx.rms.settings import MANAGERS
from qosdx.scenarios import paired
from qosdx.scenarios.comparison import FIRST_SEED, pairs, totals_of
from qosdx.scenarios.journal import Journal
from qosdx.scenarios.scenario import Scenario, grid
from qosdx.scenarios.training import Training, model_for
from qosdx.scenarios.workers import Progress, Workers
from qosdx.sim.streams import stream

if TYPE_CHECKING:
    from qosdx.diagnosis import Model

_PROBES = 200


@dataclass(frozen=True, eq=False)
class Sweep:
    """The tables of a `Comparison`, each with a column for every varied key."""

    keys: tuple[str, ...]
    runs: pd.DataFrame
    failures: pd.DataFrame  # runs that raised an error; resuming tries them again
    resumed: int  # how many runs were found finished

    @cached_property
    def means(self) -> pd.DataFrame:
        return self._by_cell(paired.means)

    @cached_property
    def differences(self) -> pd.DataFrame:
        return self._by_cell(paired.differences)

    def _by_cell(self, summarise: Callable[[pd.DataFrame], pd.DataFrame]) -> pd.DataFrame:
        cells = self.runs.groupby(list(self.keys), sort=False)
        table = pd.concat({cell: summarise(runs) for cell, runs in cells}, names=[*self.keys, None])
        return table.reset_index(list(self.keys)).reset_index(drop=True)


def sweep(
    scenario: Scenario,
    vary: Mapping[str, Sequence[Any]],
    out: str | Path,
    managers: Sequence[str] = MANAGERS,
    *,
    seeds: int = 10,
    first_seed: int = FIRST_SEED,
    model: Model | Training | None = None,
    jobs: int = 1,
    cluster: str | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Sweep:
    """Compare the managers for each combination of the values in `vary`.

    Finished runs are kept in the folder `out`: call it again to resume, or with more seeds or
    managers to extend it. One model, trained on the scenario as it stands, serves every cell.
    """
    workers, source = Workers(jobs, cluster), model or Training()
    cells, wanted = grid(scenario, vary), pairs(managers, seeds, first_seed)
    design = {"scenario": scenario.to_toml(), "input": _hashes(cells), "model": _identity(source)}
    journal = Journal(Path(out), design, force)
    runs = {
        json.dumps([cell, manager, seed], sort_keys=True): (cell, varied, manager, seed)
        for cell, varied in cells
        for manager, seed in wanted
    }
    left = [key for key in runs if key not in journal.done]
    fitted = model_for({runs[key][2] for key in left}, source, scenario, workers, progress)
    calls = [(*runs[key][1:], fitted if runs[key][2] == "diagnosed" else None) for key in left]
    failures = []
    for count, (index, result) in enumerate(workers.as_completed(totals_of, calls), 1):
        if isinstance(result, Exception):
            cell, _, manager, seed = runs[left[index]]
            error = f"{type(result).__name__}: {result}"
            failures.append({**cell, "manager": manager, "seed": seed, "error": error})
        else:
            journal.add(left[index], result)
        if progress:
            progress(len(runs) - len(left) + count, len(runs))
    finished = [{**run[0], **journal.done[key]} for key, run in runs.items() if key in journal.done]
    if not finished:
        raise InputError(f"Every run failed, the first with {failures[0]['error']}")
    return Sweep(tuple(vary), pd.DataFrame(finished), pd.DataFrame(failures), len(runs) - len(left))


def _hashes(cells: list[tuple[dict[str, Any], Scenario]]) -> list[str]:
    """Of the traces. The scenario's own file may change, if only its comments do."""
    return sorted({s.inputs[str(path)] for _, s in cells for path, _, _ in s.traces})


def _identity(source: Model | Training) -> str:
    """Enough to notice that a sweep is resumed with another model."""
    if isinstance(source, Training):
        rows = source.episodes if source.table is None else source.table.to_csv(index=False)
        facts: object = (str(source.method), rows)
    else:
        probes = stream(0, "probes").random((_PROBES, len(source.features))) ** 4 * 100
        facts = (source.method, [tuple(source.diagnose_one(row)) for row in probes])
    return hashlib.sha256(repr(facts).encode()).hexdigest()[:16]
