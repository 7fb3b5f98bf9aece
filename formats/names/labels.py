"""Deciding whether the names of a file's series stand for servers, metrics or both.

In a header, "web,db" are servers, "cpu,mem" are the metrics of one server, and "web_cpu,db_cpu" are
both. The result for each name is a `Label`, which holds a server and a metric. A *selector* is a
name in Prometheus' form, such as cpu{instance="web"}, and its key-value pairs are *tags*.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from qosdx.core.errors import InputError, suggest
from qosdx.core.wording import listed, quoted
from qosdx.formats.block import Label
from qosdx.formats.names import vocabulary
from qosdx.formats.names.vocabulary import is_measure, resource_in
from qosdx.formats.stated import HEADER, Question, Stated

_PAIR = re.compile(r'([\w.-]+)="((?:[^"\\]|\\.)*)"')
_SELECTOR = re.compile(rf"([\w:.]*)\s*\{{((?:\s*{_PAIR.pattern},?)*)\s*\}}")
_WINDOWS_COUNTER = re.compile(r"\\\\([^\\]+)\\(.+)")
# No server has one of these names, so the columns beside such a column are metrics or flags.
_SAYS_VALUE = re.compile(r"_?values?|wert|load|usage|utili[sz]ation", re.IGNORECASE)
_HOST_TAGS = ("instance", "host", "hostname", "host.name", "host_name", "node", "server", "pod")
# A tag or a column with one of these names may hold a state of the CPU, such as "idle".
STATE_TAGS = ("mode", "state", "type")


def label_names(
    names: Sequence[str], stated: Stated, path: Path, place: str = HEADER
) -> list[Label]:
    """Return a label for each name, which says what server and what metric the name stands for.

    Args:
        names: The names of a file's series.
        stated: What the user has stated about the servers and the metrics.
        path: The file, for messages.
        place: Where the names stand in the file, spelled as the value of `--server`.

    Raises:
        InputError: If the names are selectors, and none has the tag that the user stated.
        Question: If the names could be either servers or metrics.
    """
    selectors = [match for name in names if (match := _SELECTOR.fullmatch(name))]
    if len(selectors) == len(names):
        tags = [{"__name__": each[1], **dict(_PAIR.findall(each[2]))} for each in selectors]
        return label_tagged(tags, None if stated.server == place else stated.server, path)
    servers, metrics = [Label(name, None) for name in names], [Label(None, n) for n in names]
    if stated.server == place:
        return servers
    if len(names) == 1 and vocabulary.is_generic(names[0]):
        return [Label(None, None)]
    if any(map(_SAYS_VALUE.fullmatch, names)) or _are_cpu_states(names):
        return metrics
    parts = [_split(name) for name in names]
    # These are the resources of the names that are only a metric, such as "cpu" or "mem_pct".
    bare = [resource_in(part.metric) for part in parts if part.metric and not part.server]
    has_stated_metric = bool(set(stated.metrics) & set(names))
    if "cpu" in bare or len(bare) >= min(2, len(names)) or has_stated_metric:
        return metrics
    measures = [name for name in names if is_measure(name)]
    if len(measures) < max(2, len(names) / 4) or _is_complete(parts):
        return _of_both(names, parts, stated, path, place)
    if stated.metrics or (len(measures) == len(names) and any(map(resource_in, names))):
        return metrics
    problem = f"{path}: {listed(measures)} may be servers, or the metrics of one."
    raise Question(problem, [("server", place), *(("metric", name) for name in names)])


def _are_cpu_states(names: Sequence[str]) -> bool:
    """Return whether all names are metrics, and at least three are CPU states such as "idle"."""
    return all(map(is_measure, names)) and len(vocabulary.CPU_STATES.intersection(names)) > 2


def _of_both(
    names: Sequence[str], parts: list[Label], stated: Stated, path: Path, place: str
) -> list[Label]:
    """Return the labels of names that may combine a server and a metric, such as web_cpu.

    `parts` holds the result of `_split` for each name. The split is not always right, because
    cpu-node-1 and mem-node-1 may well be two machines.

    Raises:
        Question: If it stays unclear whether the names should be split.
    """
    unsplit = {name for name, part in zip(names, parts, strict=True) if not part.metric}
    if len(unsplit) == len(names):
        return parts
    if unsplit and _is_complete(completed := _with_known_servers(parts)):
        return completed
    metrics = list(dict.fromkeys(part.metric for part in parts if part.metric))
    # If no server has two metrics, the names may just be servers that are called so.
    has_two = max(Counter(part.server for part in set(parts)).values()) > 1
    if not has_two and (len(metrics) == 1 or all(map(_is_cpu_load, metrics))):
        is_other = not unsplit and len(metrics) == 1 and not _is_cpu_load(metrics[0])
        return [Label(name, metrics[0] if is_other else None) for name in names]
    # A name that starts with its resource, such as cpu-node-1, is often a machine's whole name.
    leads = any(
        part.metric and name.startswith(part.metric)
        for name, part in zip(names, parts, strict=True)
    )
    if any(map(_WINDOWS_COUNTER.fullmatch, names)) or stated.metrics or not (unsplit or leads):
        return [part if part.metric else Label(None, part.server) for part in parts]
    if unsplit and leads:
        return [Label(name, None) for name in names]
    if not unsplit and _is_complete(parts, least_servers=1):
        return parts
    problem = f"{path}: each of {listed(names)} may be a server, or one metric of a server."
    raise Question(problem, [("server", place), *(("metric", metric) for metric in metrics)])


def _is_cpu_load(metric: str) -> bool:
    return resource_in(metric) == "cpu" and vocabulary.is_known_load(metric)


def _is_complete(parts: list[Label], least_servers: int = 2) -> bool:
    """Return whether there are enough servers and several metrics, and every server has each."""
    servers, metrics = {part.server for part in parts}, {part.metric for part in parts}
    has_enough = len(servers) >= least_servers and len(metrics) > 1
    return has_enough and len(set(parts)) == len(servers) * len(metrics)


def _with_known_servers(parts: list[Label]) -> list[Label]:
    """Return the labels with the names that are still whole split after a known server's name.

    For example, beside web_cpu, the name web_latency is another metric of the server web.
    """
    known = sorted({str(part.server) for part in parts if part.metric}, key=len, reverse=True)
    pattern = re.compile(rf"({'|'.join(map(re.escape, known))})[ _.:/-]+(.+)")
    completed = []
    for part in parts:
        match = None if part.metric else pattern.fullmatch(str(part.server))
        completed.append(Label(match[1], match[2]) if match else part)
    return completed


def _split(name: str) -> Label:
    """Return the server and the metric in a name such as "web1 CPU [%]" or "cpu_web1"."""
    if counter := _WINDOWS_COUNTER.fullmatch(name):
        return Label(counter[1], counter[2])
    if resource_in(name) is None:
        return Label(name, None)
    own = [w for w in vocabulary.WORD.finditer(name) if w[0].lower() not in vocabulary.METRIC_WORDS]
    if not own:
        return Label(None, name)
    start, end = own[0].start(), own[-1].end()
    server = name[start:end]
    metric = (name[:start] + name[end:]).strip(" _-.:/")
    is_both = resource_in(metric) and not server.isdigit()  # "cpu-01" is a server's whole name.
    return Label(server, metric) if is_both else Label(name, None)


def label_tagged(
    series: Sequence[Mapping[str, str]], server: str | None, path: Path
) -> list[Label]:
    """Return a label for each series, given its tags (which Prometheus calls labels).

    The server's name is the value of the tag `server`, or else of a host tag, followed by as many
    other tags as it takes to tell the series apart.

    Raises:
        InputError: If `server` is given, and no series has that tag.
    """
    if server and series and not any(server in tags for tags in series):
        choices = suggest(server, sorted({key for tags in series for key in tags} - {"__name__"}))
        raise InputError(f"{path} has no label {quoted(server)} for --server. {choices}")
    series = [_state_in_name(tags) for tags in series]
    by_metric = defaultdict(list)
    for tags in series:
        by_metric[tags["__name__"]].append(tags)
    keys = {metric: _telling_tags(group, server) for metric, group in by_metric.items()}
    labels = []
    for tags in series:
        metric = tags["__name__"]
        name = "/".join(tags[key] for key in keys[metric] if key in tags)
        labels.append(Label(name or None, metric or None))
    return labels


def tag_hints(tags: Mapping[str, str], server: str | None) -> list[str]:
    """Return the values of the tags that may say what is measured, and not only where."""
    places = (*_HOST_TAGS, "job", "__name__", server)
    return [value for key, value in tags.items() if key not in places]


def selector_hints(names: Iterable[str], server: str | None) -> list[str]:
    """Return the `tag_hints` of names that are selectors, such as {host="web", kind="spare"}."""
    return [hint for name in names for hint in tag_hints(dict(_PAIR.findall(name)), server)]


def _state_in_name(tags: Mapping[str, str]) -> Mapping[str, str]:
    """Return the tags with any CPU state added to the name of the metric.

    A tag such as mode="idle" says what is measured, and not where.
    """
    name = tags.get("__name__", "")
    for key in STATE_TAGS:
        if tags.get(key) in vocabulary.CPU_STATES:
            name = f"{name or 'cpu'}{{{key}={tags[key]}}}"
    return {**tags, "__name__": name}


def _telling_tags(series: list[Mapping[str, str]], server: str | None) -> list[str]:
    """Return the server's tag, followed by the other tags that help to tell the series apart."""

    def distinct(keys: list[str]) -> int:
        return len({tuple(tags.get(key) for key in keys) for tags in series})

    present = sorted({key for tags in series for key in tags} - {"__name__"})
    keys = [server] if server else [key for key in _HOST_TAGS if key in present][:1]
    for key in present:
        if distinct([*keys, key]) > distinct(keys):
            keys.append(key)
    return keys
