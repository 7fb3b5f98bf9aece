"""Named groups of servers, analysed in two levels (sections 2 and 6)."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

import pandas as pd

from qosdx.characterization.analysis import Characterization, characterize
from qosdx.characterization.samples import as_table
from qosdx.characterization.settings import DEFAULTS, Settings
from qosdx.core.errors import InputError, suggest
from qosdx.formats.table import read_table

UNGROUPED = "ungrouped"


@dataclass(frozen=True, eq=False)
class Hierarchy:
    """Each group on its own, and the system whose "servers" are the groups' global indexes."""

    groups: dict[str, Characterization]
    system: Characterization


def characterize_groups(
    values: pd.DataFrame, groups: Mapping[str, Sequence[str]], settings: Settings = DEFAULTS
) -> Hierarchy:
    """`groups` gives server names, or patterns such as `web-*`. The rest form `ungrouped`."""
    table = as_table(values)
    found = {
        name: characterize(table[members], settings)
        for name, members in _members(table.columns, groups).items()
    }
    indexes = {name: group.global_index.to_numpy() for name, group in found.items()}
    return Hierarchy(found, characterize(pd.DataFrame(indexes, table.index), settings))


def read_groups(path: Path) -> dict[str, list[str]]:
    """The groups in a table with the columns `server` and `group`."""
    columns = ["server", "group"]
    spellings = [spell(name) for name in columns for spell in (str.lower, str.title, str.upper)]
    table = read_table(path, text_columns=spellings).rename(columns=str.lower)
    if not set(columns) <= set(table):
        raise InputError(
            f"{path} has the columns {', '.join(table)}. Name two of them server and group."
        )
    groups: dict[str, list[str]] = {}
    for server, group in table[columns].fillna("").itertuples(index=False):
        if server and group:
            groups.setdefault(group, []).append(server)
    return groups


def _members(servers: pd.Index, groups: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    group_of: dict[str, str] = {}
    for group, patterns in groups.items():
        if not len(patterns):
            raise InputError(f"Group {group!r} is empty. Give it at least one server.")
        for pattern in [patterns] if isinstance(patterns, str) else patterns:
            for server in _matching(servers, pattern, group):
                if group_of.setdefault(server, group) != group:
                    raise InputError(
                        f"Server {server!r} is in both {group_of[server]!r} and {group!r}. "
                        "Put each server in one group."
                    )
    members: dict[str, list[str]] = {group: [] for group in groups}
    for server in servers:
        members.setdefault(group_of.get(server, UNGROUPED), []).append(server)
    return members


def _matching(servers: pd.Index, pattern: str, group: str) -> list[str]:
    if pattern in servers:  # a name may hold * or [ itself
        return [pattern]
    matches = [server for server in servers if fnmatchcase(str(server), str(pattern))]
    if not matches:
        remedy = suggest(str(pattern), map(str, servers))
        raise InputError(f"In group {group!r}, {pattern!r} matches no server. {remedy}")
    return matches
