"""The JSON that Prometheus, CloudWatch and Grafana export."""

import json
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from qosdx.core.errors import InputError
from qosdx.core.wording import quoted
from qosdx.formats.block import Block, Clock, Label
from qosdx.formats.cells import clean_text, parse_number
from qosdx.formats.metrics import label_columns, label_tagged
from qosdx.formats.times import BadTime, parse_times

_FENCE = re.compile(r"^(?:```\w*|\s*//.*)[ \t]*$", re.MULTILINE)
_START = re.compile(r'\s*(?:(?:```\w*|//.*)\s+)*(?:\{\s*["}]|\[\s*[\[{\]])')
_STATISTICS = ("Average", "Maximum", "Sum", "Minimum", "SampleCount")


@dataclass(frozen=True)
class _Samples:
    label: Label
    times: list[Any]
    values: list[Any]


def is_json(text: str) -> bool:
    """Whether `text` starts as a JSON document does."""
    return _START.match(text) is not None


def read_json(text: str, path: Path, date_order: str | None, notes: list[str]) -> list[Block]:
    """The series in a Prometheus range query, CloudWatch metric data, or Grafana data frames."""
    if not text.lstrip().startswith(("{", "[")):
        text = _FENCE.sub("", text)
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}). "
            "Export it again, one response to a file."
        ) from None
    except (RecursionError, ValueError):
        raise _unknown(path) from None
    try:
        series = _series_in(document, path, notes)
    except InputError:
        raise
    except (KeyError, IndexError, TypeError, AttributeError, ValueError) as error:
        lacking = f": it lacks {error}" if isinstance(error, KeyError) else ""
        raise _unknown(path, lacking) from None
    if not any(samples.times for samples in series):
        raise InputError(
            f"{path} holds no samples: the query matched nothing. "
            "Check its metric name, its labels and its range of time."
        )
    return [_block(samples, path, date_order) for samples in series]


def _unknown(path: Path, detail: str = "") -> InputError:
    return InputError(
        f"{path} is JSON, but not in a known form{detail}. Give the unchanged response of "
        "Prometheus' query_range, of CloudWatch's get-metric-data or get-metric-statistics, "
        "or Grafana's data frames; or export CSV."
    )


def _series_in(document: Any, path: Path, notes: list[str]) -> list[_Samples]:
    if isinstance(document, list):
        return _grafana(document)
    if "MetricDataResults" in document:
        return _metric_data(document, notes)
    if "Datapoints" in document:
        return _metric_statistics(document, notes)
    if "results" in document:
        return _grafana([f for query in document["results"].values() for f in query["frames"]])
    if "schema" in document:
        return _grafana([document])
    if "error" in document:
        raise InputError(
            f"{path} holds the server's error instead of samples: {document['error']!r}. "
            "Correct the query and export it again."
        )
    if "data" in document or "result" in document:
        notes += [f"Prometheus warned: {warning}" for warning in document.get("warnings") or []]
        return _prometheus(document.get("data", document), path)
    raise _unknown(path)


def _prometheus(data: Any, path: Path) -> list[_Samples]:
    if data.get("resultType") in ("vector", "scalar", "string"):
        raise InputError(
            f"{path} holds an instant {data['resultType']}: one moment, not series over time. "
            "Ask /api/v1/query_range instead, with start, end and step."
        )
    tags = [{k: clean_text(v) for k, v in series["metric"].items()} for series in data["result"]]
    return [
        _Samples(label, [t for t, _ in series["values"]], [v for _, v in series["values"]])
        for label, series in zip(label_tagged(tags), data["result"], strict=True)
    ]


def _metric_data(document: Any, notes: list[str]) -> list[_Samples]:
    results = document["MetricDataResults"]
    # Each page of a long result repeats the id and the label.
    keys = [
        (result.get("Id"), clean_text(result.get("Label") or result["Id"])) for result in results
    ]
    statuses = {key: result.get("StatusCode") for key, result in zip(keys, results, strict=True)}
    if document.get("NextToken") or set(statuses.values()) - {"Complete", None}:
        notes.append("CloudWatch marks this response as incomplete, so samples may be missing.")
    uses = Counter(label for _, label in statuses)
    names = [label if uses[label] == 1 else f"{query} {label}" for query, label in statuses]
    labels = dict(zip(statuses, label_columns(names), strict=True))
    return [
        _Samples(labels[key], list(result["Timestamps"]), list(result["Values"]))
        for key, result in zip(keys, results, strict=True)
    ]


def _metric_statistics(document: Any, notes: list[str]) -> list[_Samples]:
    points = document["Datapoints"]
    if not points:
        return []
    statistic = next((name for name in _STATISTICS if name in points[0]), _STATISTICS[0])
    notes.append(f"Read CloudWatch's {statistic} of each period.")
    label = Label(None, clean_text(document["Label"]))
    return [_Samples(label, [p["Timestamp"] for p in points], [p[statistic] for p in points])]


def _grafana(frames: Any) -> list[_Samples]:
    names, samples = [], []
    for frame in frames:
        fields = list(zip(frame["schema"]["fields"], frame["data"]["values"], strict=False))
        times = [values for field, values in fields if field["type"] == "time"]
        for field, values in fields:
            if field["type"] == "number":
                names.append(clean_text(_field_name(field, frame["schema"].get("name"))))
                samples.append((list(times[0]), list(values)))
    names = [
        f"{name} ({names[:at].count(name) + 1})" if name in names[:at] else name
        for at, name in enumerate(names)
    ]
    return [
        _Samples(label, *pair) for label, pair in zip(label_columns(names), samples, strict=True)
    ]


def _field_name(field: Any, frame_name: str | None) -> str:
    """The name that Grafana's own CSV export would give."""
    config, tags = field.get("config") or {}, dict(field.get("labels") or {})
    if shown := config.get("displayName") or config.get("displayNameFromDS"):
        return shown
    own = "" if field["name"] == "Value" else field["name"]
    if not tags:
        return own or frame_name or "Value"
    metric = tags.pop("__name__", own)
    return metric + "{" + ", ".join(f'{key}="{value}"' for key, value in tags.items()) + "}"


def _block(samples: _Samples, path: Path, date_order: str | None) -> Block:
    where = f"{path}, series {quoted(samples.label.server or samples.label.metric or path.stem)}"
    if len(samples.times) != len(samples.values):
        raise InputError(
            f"{where} has {len(samples.times)} times but {len(samples.values)} values. "
            "Export it again."
        )
    if not samples.times:
        return Block(path, Clock.UTC, np.empty(0), [samples.label], np.empty((0, 1)))
    try:
        times = parse_times(_time_cells(samples.times), "", date_order)
    except BadTime as bad:
        raise InputError(f"{where}, sample {bad.row + 1}: {bad.problem}") from None
    numbers = [parse_number("" if v is None else str(v), ".") for v in samples.values]
    if None in numbers:
        row = numbers.index(None)
        raise InputError(
            f"{where}, sample {row + 1}: {quoted(str(samples.values[row]))} is not a number. "
            "Correct it, or write null."
        )
    return Block(path, times.clock, times.seconds, [samples.label], np.array(numbers)[:, None])


def _time_cells(times: list[Any]) -> np.ndarray:
    try:
        return np.fromiter(times, float)
    except (TypeError, ValueError, OverflowError):
        return np.array(["" if time is None else str(time).strip() for time in times], object)
