"""Named groups of servers, analysed in two levels (sections 2 and 6).

Each group is characterized on its own. Then each group's *global index*, the mean load of its
servers, is treated as if it were one server of the whole system.
"""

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
    """The characterization of a system of groups, as `characterize_groups` finds it.

    Attributes:
        groups: The characterization of each group's own servers, by the group's name.
        system: The characterization of the whole, whose "servers" are the groups' mean loads. Each
            group counts once, whatever its size.
    """

    groups: dict[str, Characterization]
    system: Characterization


def characterize_groups(
    values: pd.DataFrame, groups: Mapping[str, Sequence[str]], settings: Settings = DEFAULTS
) -> Hierarchy:
    """Characterize each group of servers on its own, and then the groups among each other.

    Args:
        values: A column for each server and a row for each sample, evenly spaced. NaN marks a gap.
        groups: For each group's name, the names of its servers, or patterns such as `web-*`. The
            servers that no group names form the group "ungrouped".
        settings: The thresholds and the variant of the method, for both levels.

    Returns:
        A characterization of each group, and one of the groups' mean loads.

    Raises:
        InputError: If a group is empty, a pattern matches no server, or a server is in two groups.
            Also if the table has no columns, two columns of one name, a column that is not numeric,
            an infinite value, or fewer than `settings.lag + 2` rows.

    Examples:
        >>> from qosdx.characterization import characterize_groups, planted_fleet
        >>> values, _ = planted_fleet(6, 3, 3, samples=576)
        >>> racks = characterize_groups(values, {"rack-a": ["s0[0-4]"], "rack-b": ["s1*"]})
        >>> {name: len(found.servers) for name, found in racks.groups.items()}
        {'rack-a': 5, 'rack-b': 2, 'ungrouped': 5}
        >>> racks.system.servers.index.tolist()
        ['rack-a', 'rack-b', 'ungrouped']
    """
    table = as_table(values)
    found = {
        name: characterize(table[members], settings)
        for name, members in _members(table.columns, groups).items()
    }
    indexes = {name: group.global_index.to_numpy() for name, group in found.items()}
    return Hierarchy(found, characterize(pd.DataFrame(indexes, table.index), settings))


def read_groups(path: Path) -> dict[str, list[str]]:
    """Return each group's servers, from a file with the columns `server` and `group`.

    Raises:
        InputError: If the file cannot be read as a table, or lacks one of those columns.
    """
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
    """Return each group's servers, in the order of the table, with the rest as `UNGROUPED`.

    Raises:
        InputError: If a group is empty, a pattern matches nothing, or a server is in two groups.
    """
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
    if pattern in servers:  # An exact name comes first, since a name may itself hold * or [.
        return [pattern]
    matches = [server for server in servers if fnmatchcase(str(server), str(pattern))]
    if not matches:
        remedy = suggest(str(pattern), map(str, servers))
        raise InputError(f"In group {group!r}, {pattern!r} matches no server. {remedy}")
    return matches
