"""The characterization of one table: its dimensions, its servers, and the system as a whole.

Principal component analysis (PCA) splits the servers' variation into *dimensions*, each with a
share of the variance, its *energy*. The fewest dimensions that hold most of the energy are
*relevant*. A relevant one is *correlated* if its autocorrelation is high, and is *low-correlated*
otherwise. A server is deterministic, random or negligible according to whether its own energy lies
mostly in correlated, low-correlated or not-relevant dimensions.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from qosdx.characterization import classes
from qosdx.characterization.autocorrelation import autocorrelation_at, autocorrelation_function
from qosdx.characterization.classes import CLASSES, UNKNOWN
from qosdx.characterization.dimensions import TIE, Dimensions, decompose
from qosdx.characterization.samples import FEWEST_SAMPLES, Floats, Mask, Samples, as_table, prepare
from qosdx.characterization.settings import DEFAULTS, Settings
from qosdx.core.errors import InputError

_FIDELITY_DIMENSIONS = 50  # The table `fidelity` covers rebuilds from up to this many dimensions.


class Energy(NamedTuple):
    """The system's energy, that is its variance, by class of dimension.

    The three percentages add up to 100. They follow the paper's equations 5 and 6, and its table 2.

    Attributes:
        deterministic: The percentage in the relevant dimensions that are correlated.
        random: The percentage in the other relevant dimensions.
        not_relevant: The percentage in the remaining dimensions. It is 100 if nothing varies.
    """

    deterministic: float
    random: float
    not_relevant: float


@dataclass(frozen=True, eq=False, repr=False)
class Characterization:
    """The classes of a table's servers and dimensions, as `characterize` finds them.

    Attributes:
        servers: A row for each server. `class` is "deterministic", "random", "negligible", or
            "unknown" with fewer than three samples. `idle` says whether the server is negligible
            with a mean below `settings.idle_below`. `mean`, `std` and `peak` describe its load, and
            `samples` counts its values. The highest of `deterministic_score`, `random_score` and
            `negligible_score` gives the class. They are percentages, unless the reading is
            "printed".
        dimensions: A row for each principal component, the strongest first, numbered from 1.
            `energy_pct` is its share of the variance, and `cumulative_pct` sums those shares.
            `autocorrelation` is NaN unless the dimension is relevant. `class` is "correlated",
            "low-correlated" or "not-relevant".
        energy: The percentage of the variance in each of those three classes of dimension.
        relevant_dimensions: The number of dimensions that it takes to hold `settings.energy_pct` of
            the variance.
        global_index: The mean load of the servers at each sample.
        global_autocorrelation: The global index's autocorrelation, by lag in samples.
        fidelity: A row for each server, and a column for each k up to 50. A value is the
            correlation of the server's load with its reconstruction from k dimensions.
        settings: The settings that were used.
    """

    servers: pd.DataFrame
    dimensions: pd.DataFrame
    energy: Energy
    relevant_dimensions: int
    global_index: pd.Series
    global_autocorrelation: pd.Series
    fidelity: pd.DataFrame
    settings: Settings

    @property
    def samples(self) -> int:
        """The number of rows in the table that was characterized."""
        return len(self.global_index)

    @property
    def verdict(self) -> str:
        """The class of the whole system: "deterministic", "random" or "flat".

        Of the first two, it is the one that holds more energy. It is "flat" if nothing varies.
        """
        if not self.relevant_dimensions:
            return "flat"
        ahead = self.energy.deterministic > self.energy.random * (1 + TIE)
        return "deterministic" if ahead else "random"

    @property
    def counts(self) -> dict[str, int]:
        """The number of servers in each of the three classes."""
        found = self.servers["class"].tolist()
        return {name: found.count(name) for name in CLASSES}

    def __repr__(self) -> str:
        counts = ", ".join(f"{count} {name}" for name, count in self.counts.items())
        return f"<Characterization of a {self.verdict} system: {counts}>"


def characterize(values: pd.DataFrame, settings: Settings = DEFAULTS) -> Characterization:
    """Classify servers as deterministic, random or negligible, by principal component analysis.

    The classes are relative: a negligible server varies little beside the others, whatever its mean
    load. They do not depend on the unit or on the order of the columns.

    Args:
        values: A column for each server and a row for each sample, evenly spaced. NaN marks a gap.
            Interpolate scattered single gaps first, since many of them make a server look random.
        settings: The thresholds and the variant of the method.

    Returns:
        The class of each server and of each dimension, and the verdict on the whole system.

    Raises:
        InputError: If the table has no columns, two columns of one name, a column that is not
            numeric, an infinite value, or fewer than `settings.lag + 2` rows.

    Examples:
        >>> from qosdx.characterization import characterize, planted_fleet
        >>> values, truth = planted_fleet(4, 3, 3, samples=576)
        >>> found = characterize(values)
        >>> found.verdict
        'deterministic'
        >>> found.counts
        {'deterministic': 4, 'random': 3, 'negligible': 3}
        >>> found.servers["class"].tolist() == truth.tolist()
        True
    """
    table = as_table(values)
    check_length(len(table), settings, "The input")
    samples = prepare(table, unit_variance=settings.reading != "centred")
    # The printed scores sum the loadings of all dimensions, so they need all eigenvectors.
    wanted = table.shape[1] if settings.reading == "printed" else _FIDELITY_DIMENSIONS
    dimensions = decompose(samples.deviations, settings.energy_pct, at_least=wanted)
    relevant = dimensions.relevant
    # A dimension has a value whenever any server has one. This mask is a single column.
    reporting = np.c_[samples.present.any(axis=1)]
    autocorrelation = autocorrelation_at(dimensions.series[:, :relevant], reporting, settings.lag)
    correlated = autocorrelation >= settings.cutoff
    names = _names(table)
    by_lag = autocorrelation_function(samples.global_index)
    lags = pd.RangeIndex(len(by_lag), name="lag")
    return Characterization(
        servers=_servers(samples, dimensions, correlated, settings, names),
        dimensions=_dimensions(dimensions, autocorrelation, correlated),
        energy=_energy(dimensions, correlated),
        relevant_dimensions=relevant,
        global_index=pd.Series(samples.global_index, table.index, name="global_index"),
        global_autocorrelation=pd.Series(by_lag, lags, name="autocorrelation"),
        fidelity=_fidelity(samples, dimensions, names),
        settings=settings,
    )


def classify_each(values: pd.DataFrame, settings: Settings = DEFAULTS) -> pd.Series:
    """Classify each server by its own variance and autocorrelation, without PCA.

    This is the baseline for `characterize`. The least variable servers that together hold at most
    `100 - settings.energy_pct` percent of the variance are negligible. Each of the others is
    deterministic if its autocorrelation reaches `settings.cutoff`, and random otherwise.

    Args:
        values: A column for each server and a row for each sample, evenly spaced. NaN marks a gap.
        settings: The thresholds. Only `energy_pct`, `cutoff` and `lag` apply.

    Returns:
        Each server's class, by its name. It is "unknown" with fewer than three samples.

    Raises:
        InputError: If the table has no columns, two columns of one name, a column that is not
            numeric, an infinite value, or fewer than `settings.lag + 2` rows.

    Examples:
        >>> from qosdx.characterization import classify_each, planted_fleet
        >>> values, _ = planted_fleet(1, 1, 1, samples=576)
        >>> classify_each(values).to_dict()
        {'s00': 'deterministic', 's01': 'random', 's02': 'negligible'}
    """
    table = as_table(values)
    check_length(len(table), settings, "The input")
    samples = prepare(table)
    own = autocorrelation_at(samples.deviations, samples.present, settings.lag)
    found = classes.baseline_classes(samples.energy, own >= settings.cutoff, settings.energy_pct)
    return pd.Series(np.where(samples.known, found, UNKNOWN), _names(table), name="class")


def reconstruct(values: pd.DataFrame, k: int, settings: Settings = DEFAULTS) -> pd.DataFrame:
    """Rebuild a table from its `k` strongest dimensions, as in the paper's equation 3.

    Args:
        values: A column for each server and a row for each sample, evenly spaced. NaN marks a gap.
        k: The number of principal components to keep. With 0, each server gets its mean.
        settings: The variant of the method. Its `reading` says whether servers are scaled to unit
            variance before the dimensions are found.

    Returns:
        A table with the rows, the columns and the unit of `values`. Gaps stay NaN.

    Raises:
        InputError: If `k` is negative, or the table has no columns, two columns of one name, a
            column that is not numeric, or an infinite value.

    Examples:
        >>> import pandas as pd
        >>> from qosdx.characterization import reconstruct
        >>> values = pd.DataFrame({"web": [10, 20, 30, 20], "db": [5, 10, 15, 10]})
        >>> reconstruct(values, 1)["db"].round().tolist()  # The two move as one.
        [5.0, 10.0, 15.0, 10.0]
    """
    if k < 0:
        raise InputError(f"k is {k}. Give a number of dimensions, from 0.")
    table = as_table(values)
    samples = prepare(table, unit_variance=settings.reading != "centred")
    dimensions = decompose(samples.deviations, settings.energy_pct, at_least=k)
    scaled = dimensions.series[:, :k] * np.sqrt(dimensions.eigenvalues[:k])
    rebuilt = scaled @ dimensions.loadings[:, :k].T * samples.scale + samples.mean
    return pd.DataFrame(np.where(samples.present, rebuilt, np.nan), table.index, table.columns)


def fewest_samples(settings: Settings) -> int:
    """Return the fewest samples from which a table or a window can be characterized."""
    return max(FEWEST_SAMPLES, settings.lag + 2)


def check_length(samples: int, settings: Settings, what: str) -> None:
    """Check that there are enough samples for an autocorrelation at the settings' lag.

    Args:
        samples: The number of rows.
        settings: The settings, whose lag decides how many are needed.
        what: The subject of the error's message, such as "A window".

    Raises:
        InputError: If there are too few.
    """
    if samples < fewest_samples(settings):
        raise InputError(
            f"{what} has {samples} sample{'s' * (samples != 1)} a server, and an autocorrelation "
            f"at lag {settings.lag} needs {fewest_samples(settings)}. Give a longer stretch."
        )


def _names(table: pd.DataFrame) -> pd.Index:
    return table.columns.to_flat_index().rename("server")


def _servers(
    samples: Samples, dimensions: Dimensions, correlated: Mask, settings: Settings, names: pd.Index
) -> pd.DataFrame:
    """Return the table `Characterization.servers`. `correlated` flags the relevant dimensions."""
    if settings.reading == "printed":
        scores = classes.printed_scores(dimensions, correlated)
    else:
        scores = classes.energy_scores(samples, dimensions, correlated, settings)
    found = np.where(samples.energy > 0, classes.highest(scores), "negligible")
    found = np.where(samples.known, found, UNKNOWN)
    scores[~samples.known] = np.nan
    return pd.DataFrame(
        {
            "class": found,
            "idle": (found == "negligible") & (samples.mean < settings.idle_below),
            "mean": samples.mean,
            "std": samples.std,
            "peak": samples.peak,
            **{f"{name}_score": score for name, score in zip(CLASSES, scores.T, strict=True)},
            "samples": samples.count,
        },
        names,
    )


def _dimensions(dimensions: Dimensions, autocorrelation: Floats, correlated: Mask) -> pd.DataFrame:
    """Return the table `Characterization.dimensions`, given the relevant ones' autocorrelations."""
    total = len(dimensions.eigenvalues)
    rest = total - dimensions.relevant
    kinds = [*np.where(correlated, "correlated", "low-correlated"), *["not-relevant"] * rest]
    return pd.DataFrame(
        {
            "energy_pct": dimensions.energy_pct,
            "cumulative_pct": dimensions.energy_pct.cumsum(),
            "autocorrelation": np.append(autocorrelation, np.full(rest, np.nan)),
            "class": np.array(kinds, dtype=str),
        },
        pd.RangeIndex(1, total + 1, name="dimension"),
    )


def _energy(dimensions: Dimensions, correlated: Mask) -> Energy:
    if not dimensions.relevant:
        return Energy(0.0, 0.0, 100.0)
    relevant, rest = np.split(dimensions.energy_pct, [dimensions.relevant])
    return Energy(float(relevant @ correlated), float(relevant @ ~correlated), float(rest.sum()))


def _fidelity(samples: Samples, dimensions: Dimensions, names: pd.Index) -> pd.DataFrame:
    """Return the correlation of each server with its rebuild from the first k dimensions.

    A rebuild is a projection, so that is the square root of the share of energy that it keeps.
    """
    kept = dimensions.energy_by_server(_FIDELITY_DIMENSIONS).cumsum(axis=1)
    energy = np.where(samples.energy > 0, samples.energy, np.nan)[:, np.newaxis]
    k = pd.RangeIndex(1, kept.shape[1] + 1, name="k")
    return pd.DataFrame(np.sqrt(np.minimum(kept / energy, 1.0)), names, k)
