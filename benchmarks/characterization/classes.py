"""This script measures how often the characterization puts a server in the right class.

Planted fleets are synthetic, so their true classes are known. Real traces have no labels, so there
the script measures agreement with the per-server analysis, a baseline that uses no PCA. Both tests
compare our reading of the paper's method with three other readings.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from benchmarks.support import DATA, has_data, print_table
from qosdx.characterization import Settings, characterize, classify_each, planted_fleet
from qosdx.characterization.classes import energy_split, highest
from qosdx.characterization.dimensions import decompose
from qosdx.characterization.samples import prepare
from qosdx.formats.series import read_series

WEEK = 2016  # A week has 2,016 five-minute samples.
# These seeds are held out, because the scores were designed on seeds below 1000.
SEEDS = range(1000, 1020)
# Each fleet is given by its numbers of deterministic, random and negligible servers.
FLEETS = [(17, 13, 20), (30, 10, 10), (5, 40, 5), (10, 5, 35), (68, 52, 80)]
READINGS = ["ours", "plain energy split", "unit variance", "as printed"]


def readings(values: pd.DataFrame) -> list[np.ndarray]:
    """Return the servers' classes under each of READINGS.

    The plain energy split differs from our reading in that it lacks our two bounds on the third
    score, that of the negligible class.
    """
    found = characterize(values)
    correlated = (found.dimensions["class"] == "correlated").to_numpy()[: found.relevant_dimensions]
    samples = prepare(values)
    plain = energy_split(decompose(samples.deviations, 90), correlated, samples.energy)
    others = [characterize(values, Settings(reading=name)) for name in ("unit-variance", "printed")]
    ours, unit, printed = (result.servers["class"].to_numpy() for result in (found, *others))
    return [ours, highest(plain), unit, printed]


def matching_pct(candidates: list[np.ndarray], expected: pd.Series) -> list[float]:
    """Return, for each classification, the percentage of servers that have the expected class."""
    return [100 * float(np.mean(classes == expected.to_numpy())) for classes in candidates]


def percents(values: np.ndarray) -> list[str]:
    return [f"{value:.1f}%" for value in values]


def planted_rows() -> Iterator[list[str]]:
    for sizes in FLEETS:
        right = []
        for seed in SEEDS:
            values, truth = planted_fleet(*sizes, seed=seed)
            right.append(matching_pct([*readings(values), classify_each(values).to_numpy()], truth))
        yield [", ".join(map(str, sizes)), *percents(np.mean(right, axis=0))]


def trace_rows(weeks_by_trace: dict[str, list[pd.DataFrame]]) -> Iterator[list[str]]:
    means = []
    for name, weeks in weeks_by_trace.items():
        agreement = []
        for week in weeks:
            all_negligible = np.full(week.shape[1], "negligible")
            agreement.append(matching_pct([*readings(week), all_negligible], classify_each(week)))
        means.append(np.mean(agreement, axis=0))
        yield [name, *percents(means[-1])]
    yield ["mean", *percents(np.mean(means, axis=0))]


def main() -> None:
    header = ["Deterministic, random, negligible", *READINGS, "per-server analysis"]
    print_table(f"Planted classes found, mean of {len(SEEDS)} fleets", header, planted_rows())
    if not has_data():
        return
    paths = sorted((DATA / "traces").iterdir())
    traces = {path.name.split(".")[0]: read_series([path]).values for path in paths}
    header = ["Trace", *READINGS, "calling all negligible"]
    first = {name: [values.iloc[:WEEK]] for name, values in traces.items()}
    print_table("Agreement with the per-server analysis, first week", header, trace_rows(first))
    later = {
        name: [values.iloc[start : start + WEEK] for start in starts]
        for name, values in traces.items()
        if (starts := range(WEEK, len(values) - WEEK // 3, WEEK))
    }
    print_table("The same on the later weeks, which were held out", header, trace_rows(later))


if __name__ == "__main__":
    main()
