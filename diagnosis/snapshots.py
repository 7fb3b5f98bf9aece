"""Checking a table of labelled snapshots, and separating what a learner may read from the rest.

A snapshot is one row. Its *features* are the numeric columns that a learner reads. Its *cause* is
the label, and its *episode* is the run that it comes from. Columns named `meta_*` describe the row
for scoring, and no learner sees them. This module also warns of features that only encode the
label, since those make every score meaningless.
"""

import re
import warnings
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from sklearn.metrics import mutual_info_score

from qosdx.core.errors import InputError, suggest
from qosdx.core.wording import counted, listed

META = "meta_"
_MOST_CAUSES = 1000
# Features count as a code for the label only if there are this many episodes for each of their
# distinct values. With fewer, any honest measurement could have a single cause for each value.
_RECURRENCES = 2
# A flag is a feature with two values. Among more flags than this, the search for a code would take
# longer than the training.
_MOST_FLAGS = 100
_TRUTH = {"true": 1, "false": 0}
# A column of row numbers has no name, or the name that pandas gives to a column without one.
_ROW_NUMBERS = re.compile(r"(Unnamed: \d+)?")


@dataclass(frozen=True)
class Snapshots:
    """A checked table of labelled snapshots.

    Attributes:
        values: The features, as floats.
        causes: Each row's cause, as text.
        episodes: Each row's episode.
        meta: The `meta_*` columns.
        grouped: Whether the table names its episodes. If not, each row is an episode of its own.
    """

    values: pd.DataFrame
    causes: np.ndarray
    episodes: np.ndarray
    meta: pd.DataFrame
    grouped: bool

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        label: str = "cause",
        episode: str | None = None,
        ignore: Collection[str] = (),
        features: Sequence[str] | None = None,
    ) -> Self:
        """Return the snapshots in a user's table, after checking it.

        Args:
            table: One row for each snapshot.
            label: The column of causes.
            episode: The column of episodes. By default it is "episode", if the table has that.
            ignore: Columns that are not features.
            features: The columns to use as features. By default they are all other numeric ones.

        Raises:
            InputError: If the table has no rows, no feature or too many causes; if a named column
                is missing or two share a name; if a cause or an episode is empty; or if a feature
                holds text.
        """
        table = _named(table)
        if table.empty:
            raise InputError(f"{source(table)} has no rows. Give it labelled snapshots.")
        causes = _names(table, label, "--label")
        if (distinct := len(set(causes.tolist()))) > _MOST_CAUSES:
            raise InputError(
                f"{source(table)} has {distinct:,} different values in {label!r}, too many for "
                f"causes (at most {_MOST_CAUSES:,}). Name the right column with --label."
            )
        grouped = episode is not None or ("episode" in table and label != "episode")
        episode = episode or "episode"
        episodes = _names(table, episode, "--episode") if grouped else np.arange(len(table))
        if features is None:
            for name in ignore:
                _require_column(table, name, "--ignore")
            features = _features(table, {label, episode, "cause", "episode", *ignore})
        meta = table[[name for name in table if name.startswith(META)]]
        return cls(feature_values(table, features), causes, episodes, meta, grouped)

    def __len__(self) -> int:
        return len(self.causes)

    @property
    def size(self) -> str:
        """The size in words, such as "120 snapshots of 8 episodes"."""
        episodes = f" of {counted(len(set(self.episodes)), 'episode')}" if self.grouped else ""
        return counted(len(self), "snapshot") + episodes

    def take(self, rows: np.ndarray) -> Self:
        """Return the snapshots at these positions."""
        values, meta = self.values.iloc[rows], self.meta.iloc[rows]
        return type(self)(values, self.causes[rows], self.episodes[rows], meta, self.grouped)

    def caveats(self, *, split: bool) -> list[str]:
        """Return warnings about what could make learning from these snapshots misleading.

        Args:
            split: Whether the snapshots will be split into training and test rows.
        """
        name, found = source(self.values), []
        if len(causes := set(self.causes.tolist())) == 1:
            found.append(f"{name} has one cause only, {causes.pop()!r}, so all get that diagnosis.")
        elif copies := [feature for feature in self.values if self._give_the_label([feature])]:
            found.append(
                f"{name}: {listed(copies)} alone gives the label. If it is made from the label, "
                "scores mean nothing: leave it out with --ignore."
            )
        elif flags := self._flags_that_give_the_label():
            found.append(
                f"{name}: {listed(flags)} together give the label. If they are made from the "
                "label, scores mean nothing: leave them out with --ignore."
            )
        if split and not self.grouped:
            found.append(
                f"{name} has no 'episode' column, so it is split by row. Snapshots of one fault "
                "then fall on both sides, and scores come out too high. Name the column that "
                "tells runs apart with --episode."
            )
        return found

    def _flags_that_give_the_label(self) -> list[str]:
        """Return a minimal set of two-valued features that together encode the label, if any do.

        The search starts with all such flags. It drops each one that the others can do without,
        starting with the flag that says least about the cause.
        """
        flags = [name for name in self.values if self.values[name].nunique(dropna=False) == 2]
        if not 2 <= len(flags) <= _MOST_FLAGS:
            return []
        if not self._has_one_cause_each(self._combinations(flags)):
            return []
        causes = pd.factorize(self.causes)[0]
        told = {name: mutual_info_score(self._combinations([name]), causes) for name in flags}
        for name in sorted(flags, key=told.__getitem__):
            others = [other for other in flags if other != name]
            if others and self._has_one_cause_each(self._combinations(others)):
                flags = others
        return flags if self._give_the_label(flags) else []

    def _give_the_label(self, features: list[str]) -> bool:
        """Return whether the features encode the label: their values recur, each with one cause."""
        codes = self._combinations(features)
        recur = (codes.max() + 1) * _RECURRENCES <= len(pd.unique(self.episodes))
        return bool(recur) and self._has_one_cause_each(codes)

    def _combinations(self, features: list[str]) -> np.ndarray:
        """Return for each row a number from 0 that stands for its values of these features."""
        return self.values.groupby(features, dropna=False, sort=False).ngroup().to_numpy()

    def _has_one_cause_each(self, codes: np.ndarray) -> bool:
        """Return whether all the rows that share a code also share their cause."""
        cause_of = np.empty(codes.max() + 1, self.causes.dtype)
        cause_of[codes] = self.causes
        return bool((cause_of[codes] == self.causes).all())


def source(table: pd.DataFrame) -> str:
    """Return what messages call a table: the name of its file, if its reader recorded one."""
    return str(table.attrs.get("source", "The table"))


def feature_values(table: pd.DataFrame, features: Sequence[str]) -> pd.DataFrame:
    """Return the named columns of a table as floats, in the order of `features`.

    Raises:
        InputError: If a feature is missing or holds text, or two columns share a name.
    """
    table = _named(table)
    if missing := [name for name in features if name not in table]:
        raise InputError(
            f"{source(table)} lacks {len(missing)} of the model's {len(features)} features: "
            f"{listed(missing)}. Add or rename the columns, or train without them (--ignore)."
        )
    values = pd.DataFrame({name: _floats(table, name) for name in features}, index=table.index)
    values.attrs["source"] = source(table)
    return values


def _named(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table with text as its column names.

    Raises:
        InputError: If two columns share a name.
    """
    table = table.rename(columns=str)
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise InputError(f"{source(table)} has two columns named {twice!r}. Rename or drop one.")
    return table


def _require_column(table: pd.DataFrame, name: str, flag: str) -> None:
    """Check that the table has the column that the command-line option `flag` names.

    Raises:
        InputError: If the column is missing.
    """
    if name not in table:
        text_first = sorted(table, key=lambda column: table[column].dtype.kind in "iuf")
        raise InputError(
            f"{source(table)} has no column {name!r}. Name the right one with {flag}. "
            f"{suggest(name, text_first)}"
        )


def _place(table: pd.DataFrame, wrong: pd.Series) -> str:
    """Return the words that point a user to the first row at which `wrong` is true."""
    unit = "line" if "source" in table.attrs else "row"
    return f"{source(table)}, {unit} {table.index[wrong.to_numpy().argmax()]}"


def _names(table: pd.DataFrame, column: str, flag: str) -> np.ndarray:
    """Return a column of causes or episodes as stripped text.

    Raises:
        InputError: If the column is missing, or a cell is empty.
    """
    _require_column(table, column, flag)
    names = table[column].astype(object).map(str).str.strip()
    if (empty := table[column].isna() | (names == "")).any():
        raise InputError(f"{_place(table, empty)}: {column!r} is empty. Fill it, or drop the row.")
    return names.to_numpy(dtype=str)


def _parsed(column: pd.Series) -> pd.Series:
    """Return a column as floats, with 1 and 0 for true and false, and NaN for any other text."""
    if column.dtype.kind in "iufb":
        return column.astype(np.float64)
    cells = column.astype(object).map(lambda cell: _TRUTH.get(str(cell).lower(), cell))
    return pd.to_numeric(cells, errors="coerce").astype(np.float64)


def _floats(table: pd.DataFrame, name: str) -> np.ndarray:
    """Return a feature's values, with NaN for an empty cell.

    Raises:
        InputError: If a cell holds text.
    """
    column, parsed = table[name], _parsed(table[name])
    if not parsed.hasnans:
        return parsed.to_numpy()
    wrong = parsed.isna() & column.notna() & (column != "")
    if wrong.any():
        raise InputError(
            f"{_place(table, wrong)}: {column[wrong].iloc[0]!r} in column {name!r} is not a "
            "number. Correct it, or leave the cell empty."
        )
    return parsed.to_numpy()


def _is_mostly_text(column: pd.Series) -> bool:
    if column.dtype.kind in "iufb":
        return False
    return bool(_parsed(column).notna().mean() < 0.5)


def _features(table: pd.DataFrame, excluded: set[str]) -> list[str]:
    """Return the columns to learn from, and warn of those left out as text or as row numbers.

    Raises:
        InputError: If no column is left.
    """
    names = [name for name in table if name not in excluded and not name.startswith(META)]
    unusable = [
        name for name in names if _ROW_NUMBERS.fullmatch(name) or _is_mostly_text(table[name])
    ]
    if len(unusable) == len(names):
        raise InputError(
            f"{source(table)} has no numeric column to learn from. Add the monitors' readings, "
            f"under names that do not start with {META!r}."
        )
    if unusable:
        warnings.warn(
            f"{source(table)}: left out {listed(unusable)}; a feature needs a name and numbers.",
            stacklevel=4,
        )
    return [name for name in names if name not in unusable]
