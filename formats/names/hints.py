"""Collecting unused text in an input that may show that its values are not a CPU's load.

The metric matters: a server whose CPU is "3% idle" is busy, but would look unused. A *hint* is a
text that came with the values, such as a title or a cell of a column that was left out. No list of
words knows every metric, so a hint raises a *doubt* unless it is known to be harmless.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import takewhile

from qosdx.formats.block import Block
from qosdx.formats.names import vocabulary
from qosdx.formats.sheets.sheet import Sheet

_MOST_CELLS = 20  # A column that names metrics has few distinct cells, and any one raises a doubt.
# This matches a host name, which may include a domain and a port.
_HOST_NAME = re.compile(r"[^\W_]+(?:[.-]+[^\W_]+)*(?::\d+)?")
_PARTS = re.compile(r"[^\W_]+|%")


def added(blocks: list[Block], hints: Sequence[str]) -> list[Block]:
    """Return the blocks with `hints` appended to the hints of each."""
    return [replace(each, hints=(*each.hints, *hints)) for each in blocks] if hints else blocks


def in_columns(sheet: Sheet, columns: Iterable[int]) -> list[str]:
    """Return as hints the first distinct cells of each text column, and the names of the others."""
    hints = []
    for column in columns:
        if column in sheet.texts:
            hints += sheet.texts[column].categories[:_MOST_CELLS].tolist()
        else:
            hints.append(sheet.label(column))
    return hints


def in_captions(captions: Iterable[str]) -> list[str]:
    """Return the hints among titles, and among the names of files, sheets and queries.

    Every input has some such name, so these count only if they mention another metric.
    """
    return [caption for caption in captions if vocabulary.mentions_other_metric(caption)]


def in_names(servers: Sequence[str]) -> list[str]:
    """Return the hints in the series' names, such as "Leerlauf" in "web Leerlauf, db Leerlauf"."""
    hints = in_captions(name for name in servers if " " in name or vocabulary.is_measure(name))
    parts = [_PARTS.findall(vocabulary.without_net_domain(name)) for name in servers]
    # Words with which all the names begin or end may be a metric, and not part of a server's name.
    start = _common_start(parts)
    backwards = [own[len(start) :][::-1] for own in parts]
    end = _common_start(backwards)[::-1]
    shared = " ".join(part for part in (*start, *end) if not part.isdigit())
    # What "web.example.org" or "Server 2" shares with its neighbours is part of a server's name.
    are_hosts = all(map(_HOST_NAME.fullmatch, servers))
    differing = []
    for own in parts:
        differing += own[len(start) : len(own) - len(end)]
    are_numbered = not any(len(part) > 1 and part.isalpha() for part in differing)
    return hints + (in_captions([shared]) if are_hosts or are_numbered else [shared])


def _common_start(names: list[list[str]]) -> list[str]:
    """Return the words with which all the names begin."""
    places = zip(*names, strict=False)
    return [words[0] for words in takewhile(lambda words: len(set(words)) == 1, places)]


def first_doubt(hints: Iterable[str], metric: str | None) -> str | None:
    """Return the first hint that may name a metric other than a CPU's load, or None.

    If the metric has a name of its own, only a hint that plainly contradicts it counts.
    """
    if metric is None or vocabulary.is_unnamed(metric):
        return next((hint for hint in hints if not vocabulary.fits_cpu_load(hint)), None)
    return next((hint for hint in hints if vocabulary.names_no_load(hint)), None)
