"""Telling metrics from servers by their names, and choosing one metric among several."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence

from qosdx.core.errors import InputError, suggest
from qosdx.core.wording import listed, quoted
from qosdx.formats.block import Block, Label

_RESOURCES = {
    "cpu": ("cpu", "processor"),
    "memory": ("memory", "mem", "ram", "memused"),
    "misses": ("misses", "miss", "missed"),
    "disk": ("disk",),
    "network": ("network", "net"),
}
_RESOURCE_OF = {word: resource for resource, words in _RESOURCES.items() for word in words}
# How strongly a word says that a metric is the share of its resource in use.
_MERITS = {
    **dict.fromkeys(("%", "pct", "percent", "percentage", "utilization", "utilisation"), 2),
    **dict.fromkeys(("util", "usage", "used", "busy", "load", "rate", "avg", "average"), 1),
    **dict.fromkeys(("user", "system", "sys", "max", "min", "maximum", "minimum"), -1),
    **dict.fromkeys(("idle", "free", "available", "steal", "iowait", "cores", "count"), -5),
    **dict.fromkeys(("capacity", "provisioned", "limit", "request", "credit", "temp"), -5),
    **dict.fromkeys(("read", "write", "in", "out", "received", "transmitted", "throughput"), 0),
    **dict.fromkeys(("total", "deadline", "time", "bytes", "kb", "mb", "gb", "mhz", "s"), 0),
}
_WORD = re.compile(r"%|[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+|[^\W\d_]+")
_GENERIC = re.compile(r"_?val(?:ue)?s?|y|wert", re.IGNORECASE)
_SELECTOR = re.compile(r'([\w:]*)\s*\{((?:\s*\w+="(?:[^"\\]|\\.)*",?)*)\s*\}')
_PAIR = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')
_WINDOWS_COUNTER = re.compile(r"\\\\([^\\]+)\\(.+)")
_HOST_TAGS = ("instance", "host", "hostname", "node", "server", "pod")


def _words(name: str) -> list[str]:
    return [word.lower() for word in _WORD.findall(name)]


def resource_in(name: str) -> str | None:
    """The resource that `name` mentions: cpu, memory, misses, disk or network."""
    return next((_RESOURCE_OF[word] for word in _words(name) if word in _RESOURCE_OF), None)


def is_generic(name: str) -> bool:
    """Whether `name` says nothing but "value"."""
    return _GENERIC.fullmatch(name) is not None


def label_columns(names: Sequence[str]) -> list[Label]:
    """Read the names of one file's series as servers, as one server's metrics, or as both."""
    selectors = [match for name in names if (match := _SELECTOR.fullmatch(name))]
    if len(selectors) == len(names):
        return label_tagged([{"__name__": s[1], **dict(_PAIR.findall(s[2]))} for s in selectors])
    if len(names) == 1 and is_generic(names[0]):
        return [Label(None, None)]
    parts = [_split(name) for name in names]
    pure = [resource_in(metric) for server, metric in parts if metric and not server]
    if "cpu" in pure or len(pure) >= min(2, len(names)):
        return [Label(None, name) for name in names]
    metrics_of = defaultdict(set)
    for server, metric in parts:
        metrics_of[server].add(metric)
    if all(metric for _, metric in parts) and max(map(len, metrics_of.values())) > 1:
        return parts
    return [Label(name, None) for name in names]


def _split(name: str) -> Label:
    """Cut "web1 CPU [%]" or "cpu_web1" into a server and a metric."""
    if counter := _WINDOWS_COUNTER.fullmatch(name):
        return Label(counter[1], counter[2])
    if resource_in(name) is None:
        return Label(name, None)
    words = list(_WORD.finditer(name))
    own = [w for w in words if w[0].lower() not in _MERITS and w[0].lower() not in _RESOURCE_OF]
    if not own:
        return Label(None, name)
    start, end = own[0].start(), own[-1].end()
    metric = (name[:start] + name[end:]).strip(" _-.:/")
    numbered = name[start:end].isdigit()  # "cpu-01" is a server's whole name
    return (
        Label(name[start:end], metric)
        if resource_in(metric) and not numbered
        else Label(name, None)
    )


def label_tagged(series: Sequence[Mapping[str, str]]) -> list[Label]:
    """Name Prometheus series by their host, and by as many other tags as tell them apart."""
    by_metric = defaultdict(list)
    for tags in series:
        by_metric[tags.get("__name__")].append(tags)
    keys = {metric: _telling_tags(group) for metric, group in by_metric.items()}
    return [
        Label(
            "/".join(tags[key] for key in keys[tags.get("__name__")] if key in tags) or None,
            tags.get("__name__") or None,
        )
        for tags in series
    ]


def _telling_tags(series: list[Mapping[str, str]]) -> list[str]:
    def distinct(keys: list[str]) -> int:
        return len({tuple(tags.get(key) for key in keys) for tags in series})

    present = sorted({key for tags in series for key in tags} - {"__name__"})
    keys = [key for key in _HOST_TAGS if key in present][:1]
    for key in present:
        if distinct([*keys, key]) > distinct(keys):
            keys.append(key)
    return keys


def keep_one_metric(
    blocks: list[Block], wanted: str | None, source: str, notes: list[str]
) -> tuple[list[Block], str | None]:
    """The columns of the `wanted` metric, by default the CPU's, and that metric's name."""
    present = dict.fromkeys(label.metric for block in blocks for label in block.labels)
    names = [name for name in present if name is not None]
    if not names:
        if wanted:
            notes.append(f"The input names no metric, so its values are taken as {quoted(wanted)}.")
        return blocks, wanted
    metric = _find(wanted, names, source) if wanted else _default(names, source)
    if len(names) > 1:
        others = listed(name for name in names if name != metric)
        remedy = "" if wanted else " Choose another with --metric."
        notes.append(f"Read the metric {quoted(metric)}; the input also has {others}.{remedy}")
    kept = [
        block.select([c for c, label in enumerate(block.labels) if label.metric in (metric, None)])
        for block in blocks
    ]
    kept = [block for block in kept if block.labels]
    if lacking := sorted({b.path for b in blocks} - {b.path for b in kept}):
        notes.append(f"Left out {listed(p.name for p in lacking)}: no {quoted(metric)} there.")
    return kept, metric


def _best_of(resource: str | None, names: list[str]) -> str | None:
    def merit(name: str) -> tuple[int, int]:
        return sum(_MERITS.get(word, 0) for word in _words(name)), -len(name)

    fitting = [name for name in names if resource and resource_in(name) == resource]
    return max((name for name in fitting if merit(name)[0] >= 0), key=merit, default=None)


def _default(names: list[str], source: str) -> str:
    plain = [name for name in names if len(names) == 1 or is_generic(name) or name == "column 1"]
    if metric := _best_of("cpu", names) or next(iter(plain), None):
        return metric
    raise InputError(
        f"{source} holds several metrics, and none is plainly the CPU's load. Choose one with "
        f"--metric (in a scenario, workload.metric): {listed(names, most=24)}."
    )


def _find(wanted: str, names: list[str], source: str) -> str:
    folded = wanted.casefold()
    containing = [name for name in names if folded in name.casefold()]
    metric = (
        next((name for name in names if name == wanted), None)
        or next((name for name in names if name.casefold() == folded), None)
        or _best_of(_RESOURCE_OF.get(folded), names)
        or (containing[0] if len(containing) == 1 else None)
    )
    if metric is None:
        problem = "several metrics like" if containing else "no metric"
        choices = suggest(wanted, containing or names)
        raise InputError(f"{source} has {problem} {quoted(wanted)}. {choices}")
    return metric
