"""The characterization of one table: its dimensions, its servers, and the system as a whole."""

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

_FIDELITY_DIMENSIONS = 50


class Energy(NamedTuple):
    """The system's energy by class of dimension, in percent (equations 5 and 6, table 2)."""

    deterministic: float
    random: float
    not_relevant: float


@dataclass(frozen=True, eq=False, repr=False)
class Characterization:
    """What `characterize` finds. docs/characterization.md describes each column."""

    servers: pd.DataFrame
    """By server: `class`, `idle`, the three scores, `mean`, `std`, `peak`, and more."""
    dimensions: pd.DataFrame
    """By dimension, from 1: `energy_pct`, `cumulative_pct`, `autocorrelation`, `class`."""
    energy: Energy
    relevant_dimensions: int
    global_index: pd.Series
    """The mean load of the servers at each sample."""
    global_autocorrelation: pd.Series
    """The global index's autocorrelation, by lag in samples."""
    fidelity: pd.DataFrame
    """Server x k, up to 50: the correlation of a server with its rebuild from k dimensions."""
    settings: Settings

    @property
    def samples(self) -> int:
        return len(self.global_index)

    @property
    def verdict(self) -> str:
        """`deterministic` or `random`, by which holds more energy; `flat` if nothing varies."""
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
    """Classify the servers (columns) of evenly spaced samples (rows). NaN marks a gap."""
    table = as_table(values)
    check_length(len(table), settings, "The input")
    samples = prepare(table, unit_variance=settings.reading != "centred")
    wanted = table.shape[1] if settings.reading == "printed" else _FIDELITY_DIMENSIONS
    dimensions = decompose(samples.deviations, settings.energy_pct, at_least=wanted)
    relevant = dimensions.relevant
    reporting = np.c_[samples.present.any(axis=1)]
    autocorrelation = autocorrelation_at(dimensions.series[:, :relevant], reporting, settings.lag)
    correlated = autocorrelation >= settings.cutoff
    names, of_index = _names(table), autocorrelation_function(samples.global_index)
    lags = pd.RangeIndex(len(of_index), name="lag")
    return Characterization(
        servers=_servers(samples, dimensions, correlated, settings, names),
        dimensions=_dimensions(dimensions, autocorrelation, correlated),
        energy=_energy(dimensions, correlated),
        relevant_dimensions=relevant,
        global_index=pd.Series(samples.global_index, table.index, name="global_index"),
        global_autocorrelation=pd.Series(of_index, lags, name="autocorrelation"),
        fidelity=_fidelity(samples, dimensions, names),
        settings=settings,
    )


def classify_each(values: pd.DataFrame, settings: Settings = DEFAULTS) -> pd.Series:
    """The baseline: each server's class from its own variance and autocorrelation, without PCA."""
    table = as_table(values)
    check_length(len(table), settings, "The input")
    samples = prepare(table)
    own = autocorrelation_at(samples.deviations, samples.present, settings.lag)
    found = classes.baseline_classes(samples.energy, own >= settings.cutoff, settings.energy_pct)
    return pd.Series(np.where(samples.known, found, UNKNOWN), _names(table), name="class")


def reconstruct(values: pd.DataFrame, k: int, settings: Settings = DEFAULTS) -> pd.DataFrame:
    """`values` rebuilt from their first `k` dimensions (equation 3). Gaps stay NaN."""
    if k < 0:
        raise InputError(f"k is {k}. Give a number of dimensions, from 0.")
    table = as_table(values)
    samples = prepare(table, unit_variance=settings.reading != "centred")
    dimensions = decompose(samples.deviations, settings.energy_pct, at_least=k)
    scaled = dimensions.series[:, :k] * np.sqrt(dimensions.eigenvalues[:k])
    rebuilt = scaled @ dimensions.loadings[:, :k].T * samples.unit + samples.mean
    return pd.DataFrame(np.where(samples.present, rebuilt, np.nan), table.index, table.columns)


def fewest_samples(settings: Settings) -> int:
    return max(FEWEST_SAMPLES, settings.lag + 2)


def check_length(samples: int, settings: Settings, what: str) -> None:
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
    """A rebuild is a projection, so its correlation is the root of the energy that it keeps."""
    kept = dimensions.energy_by_server(_FIDELITY_DIMENSIONS).cumsum(axis=1)
    energy = np.where(samples.energy > 0, samples.energy, np.nan)[:, np.newaxis]
    k = pd.RangeIndex(1, kept.shape[1] + 1, name="k")
    return pd.DataFrame(np.sqrt(np.minimum(kept / energy, 1.0)), names, k)
