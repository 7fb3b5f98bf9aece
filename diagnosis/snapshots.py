"""A labelled table, checked and taken apart into what a learner may and may not read."""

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
_RECURRENCES = 2  # episodes a value; with fewer, any measurement could have one cause a value
_MOST_FLAGS = 100  # The search for a code among more would take longer than the training.
_TRUTH = {"true": 1, "false": 0}
_ROW_NUMBERS = re.compile(r"(Unnamed: \d+)?")


@dataclass(frozen=True)
class Snapshots:
    """Rows of float features, each with its cause, its episode and its `meta_*` columns."""

    values: pd.DataFrame
    causes: np.ndarray
    episodes: np.ndarray
    meta: pd.DataFrame
    grouped: bool  # False if the table names no episodes, and each row stands for one

    @classmethod
    def of(
        cls,
        table: pd.DataFrame,
        label: str = "cause",
        episode: str | None = None,
        ignore: Collection[str] = (),
        features: Sequence[str] | None = None,
    ) -> Self:
        """Take `table` apart. Without `features`, every other numeric column is one."""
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
        """The size in words."""
        episodes = f" of {counted(len(set(self.episodes)), 'episode')}" if self.grouped else ""
        return counted(len(self), "snapshot") + episodes

    def take(self, rows: np.ndarray) -> Self:
        """These rows, by position."""
        values, meta = self.values.iloc[rows], self.meta.iloc[rows]
        return type(self)(values, self.causes[rows], self.episodes[rows], meta, self.grouped)

    def caveats(self, *, split: bool) -> list[str]:
        """What to know before learning from these snapshots, and before one `split`s them."""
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
        """The fewest features of two values each that are a code for the label, if any are.

        Flags are dropped for as long as the others tell the cause, the least telling first.
        """
        flags = [name for name in self.values if self.values[name].nunique(dropna=False) == 2]
        if not 2 <= len(flags) <= _MOST_FLAGS or not self._has_one_cause_each(
            self._combinations(flags)
        ):
            return []
        causes = pd.factorize(self.causes)[0]
        told = {name: mutual_info_score(self._combinations([name]), causes) for name in flags}
        for name in sorted(flags, key=told.__getitem__):
            others = [other for other in flags if other != name]
            if others and self._has_one_cause_each(self._combinations(others)):
                flags = others
        return flags if self._give_the_label(flags) else []

    def _give_the_label(self, features: list[str]) -> bool:
        """Whether they are a code: their values recur over episodes, each with one cause."""
        codes = self._combinations(features)
        recur = (codes.max() + 1) * _RECURRENCES <= len(pd.unique(self.episodes))
        return bool(recur) and self._has_one_cause_each(codes)

    def _combinations(self, features: list[str]) -> np.ndarray:
        """For each row, a number from 0 for its combination of the features' values."""
        return self.values.groupby(features, dropna=False, sort=False).ngroup().to_numpy()

    def _has_one_cause_each(self, codes: np.ndarray) -> bool:
        cause_of = np.empty(codes.max() + 1, self.causes.dtype)
        cause_of[codes] = self.causes
        return bool((cause_of[codes] == self.causes).all())


def source(table: pd.DataFrame) -> str:
    """What messages call a table: `table.attrs["source"]`, if its reader left one."""
    return str(table.attrs.get("source", "The table"))


def feature_values(table: pd.DataFrame, features: Sequence[str]) -> pd.DataFrame:
    """The `features` of `table` as floats, found by name. Other columns do not matter."""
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
    table = table.rename(columns=str)
    if table.columns.has_duplicates:
        twice = table.columns[table.columns.duplicated()][0]
        raise InputError(f"{source(table)} has two columns named {twice!r}. Rename or drop one.")
    return table


def _require_column(table: pd.DataFrame, name: str, flag: str) -> None:
    if name not in table:
        text_first = sorted(table, key=lambda column: table[column].dtype.kind in "iuf")
        raise InputError(
            f"{source(table)} has no column {name!r}. Name the right one with {flag}. "
            f"{suggest(name, text_first)}"
        )


def _place(table: pd.DataFrame, wrong: pd.Series) -> str:
    unit = "line" if "source" in table.attrs else "row"
    return f"{source(table)}, {unit} {table.index[wrong.to_numpy().argmax()]}"


def _names(table: pd.DataFrame, column: str, flag: str) -> np.ndarray:
    _require_column(table, column, flag)
    names = table[column].astype(object).map(str).str.strip()
    if (empty := table[column].isna() | (names == "")).any():
        raise InputError(f"{_place(table, empty)}: {column!r} is empty. Fill it, or drop the row.")
    return names.to_numpy(dtype=str)


def _parsed(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "iufb":
        return column.astype(np.float64)
    cells = column.astype(object).map(lambda cell: _TRUTH.get(str(cell).lower(), cell))
    return pd.to_numeric(cells, errors="coerce").astype(np.float64)


def _floats(table: pd.DataFrame, name: str) -> np.ndarray:
    column, parsed = table[name], _parsed(table[name])
    if parsed.hasnans and (wrong := parsed.isna() & column.notna() & (column != "")).any():
        raise InputError(
            f"{_place(table, wrong)}: {column[wrong].iloc[0]!r} in column {name!r} is not a "
            "number. Correct it, or leave the cell empty."
        )
    return parsed.to_numpy()


def _features(table: pd.DataFrame, excluded: set[str]) -> list[str]:
    names = [name for name in table if name not in excluded and not name.startswith(META)]
    unusable = [
        name
        for name in names
        if _ROW_NUMBERS.fullmatch(name)
        or (table[name].dtype.kind not in "iufb" and _parsed(table[name]).notna().mean() < 0.5)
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
