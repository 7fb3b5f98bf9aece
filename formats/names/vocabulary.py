"""What the words of a metric's name tell: its resource, its unit, and whether it is a whole load.

A *resource* is the CPU, the memory, the disk, the network or the missed deadlines. Its *whole load*
is all of its use, as opposed to a part, such as the CPU's user time, or the opposite, such as its
idle time.
"""

import re

# This maps each word that mentions a resource to that resource.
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
# A word's merit is how strongly it says that a metric is the share of its resource that is in use.
_MERITS = {
    **dict.fromkeys((*_PERCENT, "utilization", "utilisation"), 2),
    **dict.fromkeys(("util", "usage", "used", "busy", "load", "rate", "avg", "average"), 1),
    **dict.fromkeys(("user", "system", "sys", "max", "min", "maximum", "minimum"), -1),
    **dict.fromkeys(("idle", "free", "available", "steal", "iowait", "cores", "count"), -5),
    **dict.fromkeys(("capacity", "provisioned", "limit", "request", "credit", "temp"), -5),
    **dict.fromkeys(("read", "write", "in", "out", "received", "transmitted", "throughput"), 0),
    **dict.fromkeys(("total", "deadline", "time", "bytes", "kb", "mb", "gb", "mhz", "s"), 0),
}
# In a name such as web_cpu_pct, whatever is not one of these words names the server.
METRIC_WORDS = {*RESOURCE_OF, *_MERITS}
# These words name a part of the load, its opposite, or some other property of the resource.
_NOT_WHOLE = {word for word, merit in _MERITS.items() if merit < 0} - {"max", "maximum"} | {
    *(*CPU_STATES, "usr", "privileged", "interrupt", "dpc", "ready", "throttled", "queue", "swap"),
    *("balance", "credits", "requests", "limits", "temperature", "frequency", "sum", "cached"),
}
# These words occur in the names of metrics, although each could also name a server if it came
# alone. The short ones are vmstat's.
_MEASURES = {
    *(*METRIC_WORDS, *_NOT_WHOLE, "latency", "errors", "rx", "tx", "sec", "ms", "buff", "swpd"),
    *("load1", "load5", "load15", "us", "sy", "id", "wa", "st", "idl", "wai", "stl"),
}
_LOAD = {"load", "usage", "util", "utilization", "utilisation", "busy"}
# A load is still known to be a load only if the rest of its name is these words or numbers.
_HARMLESS = {
    *(METRIC_WORDS - _NOT_WHOLE),
    *("value", "mean", "median", "peak", "smoothed", "active", "overall", "all", "ratio", "of"),
    *("host", "node", "server", "instance", "vm", "container", "pod", "fields", "metrics"),
    *("kubernetes", "kube", "docker", "aws", "ec2", "azure", "linux", "windows", "win"),
}
# In a title or a file's name, these words usually mean something other than a metric.
_EVERYDAY = {"user", "system", "sys", "min", "minimum", "count", "sum", "limit", "ready", "temp"}
# These words mark incoming traffic, which is preferred as the load of a disk or a network.
_INWARD = {"read", "in", "rx", "receive", "received"}
# This matches one word of a name in snake_case, camelCase or free text, or a percent sign.
WORD = re.compile(r"%|[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+|[^\W\d_]+")
# This matches a unit at the end of a name, with or without brackets.
_UNIT = re.compile(
    r"[ _\[(]([kmgt]?i?(?:b|bytes|bits?|hz)(?:/s|ps)?|(?:milli)?cores|ms|°c)[\])]?$", re.I
)
# A Windows counter for a single core has that core's number in parentheses.
_ONE_CORE = re.compile(r"\(\d+\)")


def _words(name: str) -> list[str]:
    """Return the words of `name`, in lower case.

    A bracketed "(cores)" is dropped, because it is a unit and does not mean a count of cores.
    """
    return [word.lower() for word in WORD.findall(re.sub(r"(?i)[\[(]cores[\])]", "", name))]


def without_net_domain(name: str) -> str:
    """Return a host name such as web.example.net without ".net", which does not mean "network"."""
    return re.sub(r"(\.[\w-]+)\.net(?::\d+)?$", r"\1", name)


def resource_in(name: str) -> str | None:
    """Return the resource that `name` mentions (cpu, memory, misses, disk or network), or None."""
    # sysstat and iostat call a disk's load "%util".
    words = ["disk"] if name == "%util" else _words(without_net_domain(name))
    return next((RESOURCE_OF[word] for word in words if word in RESOURCE_OF), None)


def unit_in_name(name: str) -> str:
    """Return the unit that `name` states, such as "%" or "MHZ", or "" if it states none."""
    if set(_words(name)).intersection(_PERCENT):
        return "%"
    found = _UNIT.search(name)
    return found[1] if found else ""


def is_generic(name: str) -> bool:
    """Return whether `name` says nothing but "value"."""
    return re.fullmatch(r"_?val(?:ue)?s?|y|wert", name, re.IGNORECASE) is not None


def is_unnamed(name: str) -> bool:
    """Return whether `name` could stand for any metric, as "value" and "column 2" could."""
    return is_generic(name) or name.startswith("column ")


def is_measure(name: str) -> bool:
    """Return whether `name` consists only of numbers and of words that are used for metrics.

    A name that ends in a number, such as cpu-01, does not count.
    """
    words = _words(name)
    if not words or words[-1] not in _MEASURES:
        return False
    return all(word in _MEASURES or word.isdigit() for word in words)


def is_whole_load(name: str) -> bool:
    """Return whether the metric `name` could be the whole load of its resource.

    A name that mentions no resource must have a word such as "load", or be generic like "value".
    """
    words = _metric_words(name)
    if _NOT_WHOLE.intersection(words) or _ONE_CORE.search(name) or name.endswith("seconds_total"):
        return False
    return is_unnamed(name) or bool(_LOAD.intersection(words)) or resource_in(name) is not None


def is_known_load(name: str) -> bool:
    """Return whether the metric `name` is certainly the whole load of its resource.

    Any unknown word could change the meaning, so unknown words are allowed only as a prefix to a
    plain statement of the load, as in `libvirt_domain_cpu_usage`.
    """
    words = _metric_words(name)
    start = next((at for at, word in enumerate(words) if word in RESOURCE_OF), 0)
    if _LOAD.intersection(words[start:]):
        words = words[start:]
    return is_whole_load(name) and (is_unnamed(name) or all(map(_is_harmless, words)))


def fits_cpu_load(text: str) -> bool:
    """Return whether `text` is known to fit a CPU's load, as "CPU usage" and "Percent" are."""
    is_plain = is_known_load(text) or all(map(_is_harmless, _words(text)))
    return is_plain and resource_in(text) in (None, "cpu")


def names_no_load(text: str) -> bool:
    """Return whether all of `text` names a metric that is not a whole load, as "CPU idle" does."""
    return is_measure(text) and bool(_NOT_WHOLE.intersection(_metric_words(text)))


def mentions_other_metric(text: str) -> bool:
    """Return whether free text, such as a title, mentions any metric but a CPU's whole load."""
    words = set(_words(text))
    if resource_in(text) == "cpu":
        return not is_whole_load(text)
    if resource_in(text) or words & (_NOT_WHOLE - _EVERYDAY):
        return True
    return is_measure(text) and not fits_cpu_load(text)


def _metric_words(name: str) -> list[str]:
    """Return the words of `name`, without a leading "system".

    In `system.cpu.usage`, the first word is a namespace and not a state of the CPU.
    """
    return _words(re.sub(r"^system[._]", "", name))


def _is_harmless(word: str) -> bool:
    """Return whether `word` can be in the name of a load without making it another metric.

    Besides the listed words, a percentile such as p95 and a window such as rate5m are harmless.
    """
    return word in _HARMLESS or re.fullmatch(r"(?:p|rate|irate|avg)?\d+|m", word) is not None


def merit(name: str) -> tuple[int, ...] | None:
    """Return a sort key that is larger the better the metric `name` stands for its resource's load.

    The result is None for a metric such as a capacity or an idle share. The parts of a load that
    remain all rank equally, below any whole load. For a disk or a network, incoming traffic is
    preferred. A name with further words, such as cpu_pct_smoothed, is a variant and ranks lower.
    """
    words = _words(name)
    points = sum(_MERITS.get(word, 0) for word in words)
    if points < 0:
        return None
    if not is_whole_load(name):
        return (-1,)
    comes_in = bool(_INWARD.intersection(words))
    return points, comes_in, -sum(word not in METRIC_WORDS for word in words)
