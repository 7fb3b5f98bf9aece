"""What the name of a metric says: its resource, its unit, and whether it is the whole load."""

import re

RESOURCE_OF = {
    **dict.fromkeys(("cpu", "processor"), "cpu"),
    **dict.fromkeys(("memory", "mem", "ram", "memused"), "memory"),
    **dict.fromkeys(("misses", "miss", "missed"), "misses"),
    **dict.fromkeys(("network", "net", "ifutil"), "network"),
    "disk": "disk",
}
CPU_STATES = {
    "idle",
    "user",
    "system",
    "nice",
    "iowait",
    "wait",
    "steal",
    "guest",
    "irq",
    "softirq",
}
_PERCENT = ("%", "pct", "perc", "percent", "percentage")
# How strongly a word says that a metric is the share of its resource in use.
_MERITS = {
    **dict.fromkeys((*_PERCENT, "utilization", "utilisation"), 2),
    **dict.fromkeys(("util", "usage", "used", "busy", "load", "rate", "avg", "average"), 1),
    **dict.fromkeys(("user", "system", "sys", "max", "min", "maximum", "minimum"), -1),
    **dict.fromkeys(("idle", "free", "available", "steal", "iowait", "cores", "count"), -5),
    **dict.fromkeys(("capacity", "provisioned", "limit", "request", "credit", "temp"), -5),
    **dict.fromkeys(("read", "write", "in", "out", "received", "transmitted", "throughput"), 0),
    **dict.fromkeys(("total", "deadline", "time", "bytes", "kb", "mb", "gb", "mhz", "s"), 0),
}
METRIC_WORDS = {*RESOURCE_OF, *_MERITS}  # the rest of a name such as web_cpu_pct is its server
# A part of the load, its opposite, or something else about the resource:
_NOT_WHOLE = {word for word, merit in _MERITS.items() if merit < 0} - {"max", "maximum"} | {
    *(*CPU_STATES, "usr", "privileged", "interrupt", "dpc", "ready", "throttled", "queue", "swap"),
    *("balance", "credits", "requests", "limits", "temperature", "frequency", "sum", "cached"),
}
# Words that could as well name a server, if they came alone. The short ones are vmstat's.
_MEASURES = {
    *(*METRIC_WORDS, *_NOT_WHOLE, "latency", "errors", "rx", "tx", "sec", "ms", "buff", "swpd"),
    *("load1", "load5", "load15", "us", "sy", "id", "wa", "st", "idl", "wai", "stl"),
}
_LOAD = {"load", "usage", "util", "utilization", "utilisation", "busy"}
# Only these words, and numbers, leave a load a load.
_HARMLESS = {
    *(METRIC_WORDS - _NOT_WHOLE),
    *("value", "mean", "median", "peak", "smoothed", "active", "overall", "all", "ratio", "of"),
    *("host", "node", "server", "instance", "vm", "container", "pod", "fields", "metrics"),
    *("kubernetes", "kube", "docker", "aws", "ec2", "azure", "linux", "windows", "win"),
}
# In a title or a file's name, these words mostly mean something else than a metric.
_EVERYDAY = {"user", "system", "sys", "min", "minimum", "count", "sum", "limit", "ready", "temp"}
_INWARD = {"read", "in", "rx", "receive", "received"}
WORD = re.compile(r"%|[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+|[^\W\d_]+")
_UNIT = re.compile(  # at the end, in brackets or not
    r"[ _\[(]([kmgt]?i?(?:b|bytes|bits?|hz)(?:/s|ps)?|(?:milli)?cores|ms|°c)[\])]?$", re.I
)
_ONE_CORE = re.compile(r"\(\d+\)")  # of a Windows counter


def _words(name: str) -> list[str]:
    """A unit of cores is no count of them."""
    return [word.lower() for word in WORD.findall(re.sub(r"(?i)[\[(]cores[\])]", "", name))]


def without_net_domain(name: str) -> str:
    """The name without the ending of a host such as web.example.net, which is no metric."""
    return re.sub(r"(\.[\w-]+)\.net(?::\d+)?$", r"\1", name)


def resource_in(name: str) -> str | None:
    """The resource that `name` mentions: cpu, memory, misses, disk or network."""
    # sysstat and iostat call a disk's load "%util".
    words = ["disk"] if name == "%util" else _words(without_net_domain(name))
    return next((RESOURCE_OF[word] for word in words if word in RESOURCE_OF), None)


def unit_in_name(name: str) -> str:
    """Such as "%" or "MHZ"; "" if it names none."""
    if set(_words(name)).intersection(_PERCENT):
        return "%"
    return found[1] if (found := _UNIT.search(name)) else ""


def is_generic(name: str) -> bool:
    """Whether `name` says nothing but "value"."""
    return re.fullmatch(r"_?val(?:ue)?s?|y|wert", name, re.IGNORECASE) is not None


def is_unnamed(name: str) -> bool:
    """Whether a metric of this name could be any metric, as "value" and "column 2" could."""
    return is_generic(name) or name.startswith("column ")


def is_measure(name: str) -> bool:
    """Whether all its words are those of metrics. One that ends in a number, as cpu-01, is not."""
    words = _words(name)
    return (
        bool(words) and words[-1] in _MEASURES and all(w in _MEASURES or w.isdigit() for w in words)
    )


def is_whole_load(name: str) -> bool:
    """Whether it can be all the use of its resource. One that names none must say "load"."""
    words = _metric_words(name)
    if _NOT_WHOLE.intersection(words) or _ONE_CORE.search(name) or name.endswith("seconds_total"):
        return False
    return is_unnamed(name) or bool(_LOAD.intersection(words)) or resource_in(name) is not None


def is_known_load(name: str) -> bool:
    """Whether it surely is all the use of its resource. Any unknown word could say otherwise.

    Unknown words may only lead up to a plain statement, as in `libvirt_domain_cpu_usage`.
    """
    words = _metric_words(name)
    start = next((at for at, word in enumerate(words) if word in RESOURCE_OF), 0)
    if _LOAD.intersection(words[start:]):
        words = words[start:]
    return is_whole_load(name) and (is_unnamed(name) or all(map(_is_harmless, words)))


def fits_cpu_load(text: str) -> bool:
    """Whether `text` is known to name no other metric, as "CPU usage" and "Percent" are."""
    is_plain = is_known_load(text) or all(map(_is_harmless, _words(text)))
    return is_plain and resource_in(text) in (None, "cpu")


def names_no_load(text: str) -> bool:
    """Whether all of `text` is the name of a metric that is no whole load, as "CPU idle" is."""
    return is_measure(text) and bool(_NOT_WHOLE.intersection(_metric_words(text)))


def mentions_other_metric(text: str) -> bool:
    """Whether free text, such as a title, speaks of a metric other than a CPU's whole load."""
    words = set(_words(text))
    if resource_in(text) == "cpu":
        return not is_whole_load(text)
    if resource_in(text) or words & (_NOT_WHOLE - _EVERYDAY):
        return True
    return is_measure(text) and not fits_cpu_load(text)


def _metric_words(name: str) -> list[str]:
    """In `system.cpu.usage`, the first word is a namespace and no state of the CPU."""
    return _words(re.sub(r"^system[._]", "", name))


def _is_harmless(word: str) -> bool:
    """A percentile such as p95 is harmless too, and so is a window such as rate5m."""
    return word in _HARMLESS or re.fullmatch(r"(?:p|rate|irate|avg)?\d+|m", word) is not None


def merit(name: str) -> tuple[int, ...] | None:
    """As its resource's load: the larger the better, and None for a capacity or an idle share.

    No part of a load is better than another. A disk or a network stands for what comes in from it,
    and a name with further words is a variant, such as cpu_pct_smoothed.
    """
    words = _words(name)
    points = sum(_MERITS.get(word, 0) for word in words)
    if points < 0 or not is_whole_load(name):
        return None if points < 0 else (-1,)
    comes_in = bool(_INWARD.intersection(words))
    return points, comes_in, -sum(word not in METRIC_WORDS for word in words)
