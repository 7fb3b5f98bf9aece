"""Reading the JSON responses of AWS CloudWatch's get-metric-data and get-metric-statistics.

Both readers take the parsed `document`, and append CloudWatch's own warnings and their assumptions
to `notes`.
"""

from collections import Counter
from pathlib import Path
from typing import Any

from qosdx.formats.block import Label
from qosdx.formats.names.hints import in_captions
from qosdx.formats.names.labels import label_names
from qosdx.formats.sheets.cells import clean_text
from qosdx.formats.sources.samples import ResponseSeries
from qosdx.formats.stated import Stated

# These statistics stand for the load itself. The others are named as metrics of their own.
_OF_THE_LOAD = ("Average", "Maximum")


def read_data(document: Any, path: Path, stated: Stated, notes: list[str]) -> list[ResponseSeries]:
    """Return a series for each result in a response of get-metric-data.

    Raises:
        Question: If the results' labels could be either servers or metrics.
    """
    results = document["MetricDataResults"]
    for message in (m for each in (document, *results) for m in each.get("Messages") or ()):
        notes.append(f"CloudWatch says: {message.get('Value')} ({message.get('Code')}).")
    # Each page of a long result repeats the id and the label.
    keys = []
    for result in results:
        caption = clean_text(result.get("Label") or result["Id"])
        keys.append((result.get("Id", ""), caption))
    statuses = {key: result.get("StatusCode") for key, result in zip(keys, results, strict=True)}
    if document.get("NextToken") or set(statuses.values()) - {"Complete", None}:
        notes.append("CloudWatch marks this response as incomplete, so samples may be missing.")
    # `statuses` has each pair of a query's id and its label once.
    uses = Counter(label for _, label in statuses)
    names = []
    for query, label in statuses:  # A label that several queries share gets the query's id too.
        names.append(label if uses[label] == 1 else f"{query} {label}")
    labels = dict(zip(statuses, label_names(names, stated, path, "Label"), strict=True))
    is_shared = len(uses) > 1 and min(uses.values()) > 1
    if is_shared and not stated.server and not any(each.metric for each in labels.values()):
        # CloudWatch labels a query with its metric's name, unless the query sets another label.
        labels = {(query, label): Label(query, label) for query, label in statuses}
    series = []
    for key, result in zip(keys, results, strict=True):
        times, values = list(result["Timestamps"]), list(result["Values"])
        hints = in_captions([key[0]])  # The query's id may name a metric.
        series.append(ResponseSeries(labels[key], times, values, hints))
    return series


def read_statistics(
    document: Any, path: Path, stated: Stated, notes: list[str]
) -> list[ResponseSeries]:
    """Return the series in a response of get-metric-statistics.

    Only the Average is read, or else only the Maximum. If the response has neither, each of its
    statistics becomes a series.
    """
    points = [{**point, **point.get("ExtendedStatistics", {})} for point in document["Datapoints"]]
    if not points:
        return []
    present = [key for key in points[0] if key not in ("Timestamp", "Unit", "ExtendedStatistics")]
    metric, times = clean_text(document["Label"]), [point["Timestamp"] for point in points]
    names = {statistic: f"{metric} {statistic}" for statistic in present}
    if usual := next((statistic for statistic in _OF_THE_LOAD if statistic in present), None):
        names = {usual: metric}
        notes.append(f"Read CloudWatch's {usual} of each period.")
    unit = "%" if points[0].get("Unit") == "Percent" else ""
    return [
        ResponseSeries(Label(None, names[s], unit), times, [p[s] for p in points]) for s in names
    ]
