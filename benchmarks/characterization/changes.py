"""This script measures how well our rule detects a change, against the paper's rule and PELT.

PELT is a change-point search from the ruptures library. The test is semi-synthetic: the load of a
made-up application is injected into real traces. Each trace is analysed once untouched, and then
once for every day but the first, with the injection starting on that day. Our rule's constants and
PELT's penalty are chosen only on the traces marked "tuning".
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
import ruptures

from benchmarks.support import DATA, has_data, print_table
from qosdx.characterization import Settings, characterize_windows, inject_change
from qosdx.formats.series import read_series

DAY = 288  # A day has 288 five-minute samples.
FIRST_SEED = 1000
PENALTIES = [2, 5, 10, 20, 50, 100, 200, 500, 1000]


@dataclass
class Run:
    """A `Run` holds the outcome of one pass over a trace.

    `day` is the day of the injection, or None if the trace is untouched. `ours` and `paper` list
    the days on which each rule signalled a change. `indexes` is PELT's input: the variation index
    and the autocorrelation index of each day. `named_rightly` is the share of the servers named by
    our signal that do carry the injected load.
    """

    day: int | None
    ours: list[int]
    paper: list[int]
    indexes: np.ndarray
    named_rightly: float


def run(values: pd.DataFrame, day: int | None, mean: float) -> Run:
    """Inject a load of the given `mean` from `day` on, if a day is given, and apply both rules."""
    carriers: list[str] = []
    if day is not None:
        values, carriers = inject_change(values, day * DAY, mean=mean, seed=FIRST_SEED + day)
    ours = characterize_windows(values, DAY)
    paper = characterize_windows(values, DAY, Settings(change_rule="paper"))
    signals = [[window.index for window in rule if window.change] for rule in (ours, paper)]
    indexes = np.array([(w.variation, w.autocorrelation) for w in ours if w.compared])
    change = None if day is None else ours[day].change
    named = np.mean([name in carriers for name in change.servers]) if change else np.nan
    return Run(day, *signals, indexes, named)


def pelt(found: Run, penalty: float) -> list[int]:
    """Return the days on which PELT finds a change.

    PELT sees the whole trace at once. Its input is our two indexes, each divided by an estimate of
    its noise.
    """
    # For Gaussian noise, the median absolute difference is 0.954 standard deviations.
    noise = np.median(np.abs(np.diff(found.indexes, axis=0)), axis=0) / 0.954
    search = ruptures.Pelt(model="l2", min_size=1, jump=1).fit(found.indexes / noise)
    return search.predict(pen=penalty)[:-1]


def score(runs: list[Run], signals: Callable[[Run], list[int]]) -> tuple[int, int, int]:
    """Return a rule's numbers of hits, of signals on the untouched trace, and of stray signals.

    A hit is a signal on the day of the injection. A stray signal is any other signal in a run with
    an injection. The first of `runs` must be the untouched one.
    """
    untouched, *injected = ((found.day, signals(found)) for found in runs)
    hits = sum(day in days for day, days in injected)
    return hits, len(untouched[1]), sum(len(days) for _, days in injected) - hits


def best_penalty(tuning: list[list[Run]]) -> float:
    """Return the penalty with which PELT has the fewest misses and stray signals together.

    If several penalties tie, the middle one is returned.
    """
    scores = [[score(runs, partial(pelt, penalty=p)) for runs in tuning] for p in PENALTIES]
    errors = [sum(stray - hits for hits, _, stray in row) for row in scores]
    best = [p for p, error in zip(PENALTIES, errors, strict=True) if error == min(errors)]
    return best[len(best) // 2]


def load_traces() -> dict[str, pd.DataFrame]:
    azure, bitbrains, google = (
        read_series([DATA / "traces" / f"{name}.csv.gz"]).values
        for name in ("azure2017_28d_50", "bitbrains_rnd_aug_150", "google2011_10d_49")
    )
    return {
        "Azure (tuning)": azure,
        "Bitbrains 1-50 (tuning)": bitbrains.iloc[:, :50],
        "Bitbrains 51-100 (held out)": bitbrains.iloc[:, 50:100],
        "Bitbrains 101-150 (held out)": bitbrains.iloc[:, 100:],
        "Bitbrains, all 150": bitbrains,
        "Google, 10 days (held out)": google,
    }


def rows(results: dict[str, list[Run]], penalty: float) -> Iterator[list[str]]:
    rules = [lambda found: found.ours, lambda found: found.paper, partial(pelt, penalty=penalty)]
    scores = np.array([[score(runs, rule) for rule in rules] for runs in results.values()])
    for name, row in zip([*results, "total"], [*scores, scores.sum(axis=0)], strict=True):
        chosen = [results[name]] if name in results else results.values()
        injected = [found for runs in chosen for found in runs[1:]]
        named = 100 * np.nanmean([found.named_rightly for found in injected])
        cells = [f"{hits} / {untouched} / {stray}" for hits, untouched, stray in row]
        yield [name, str(len(injected)), *cells, f"{named:.0f}%"]


def main() -> None:
    if not has_data():
        return
    print("Cells: found on the right day / signals untouched / other signals in all injected runs.")
    traces = load_traces()
    for mean in (20, 5):
        results = {
            name: [run(values, day, mean) for day in (None, *range(1, len(values) // DAY))]
            for name, values in traces.items()
        }
        penalty = best_penalty([runs for name, runs in results.items() if "tuning" in name])
        header = ["Trace", "Injections", "Ours", "The paper's rule", f"PELT (penalty {penalty})"]
        title = f"A shared load with a mean of {mean} points"
        print_table(title, [*header, "Named servers that carry it"], rows(results, penalty))


if __name__ == "__main__":
    main()
