"""Reading the JSON response of Prometheus' /api/v1/query_range."""

from pathlib import Path
from typing import Any

from qosdx.core.errors import InputError
from qosdx.core.wording import listed
from qosdx.formats.names.labels import label_tagged, tag_hints
from qosdx.formats.sheets.cells import clean_text
from qosdx.formats.sources.samples import ResponseSeries
from qosdx.formats.stated import Stated


def read(document: Any, path: Path, stated: Stated, notes: list[str]) -> list[ResponseSeries]:
    """Return the series of a range query, without its histograms.

    Raises:
        InputError: If the response is that of an instant query, which holds only one moment, or if
            no series has the label that the user stated for the servers.
    """
    remarks = [*(document.get("warnings") or ()), *(document.get("infos") or ())]
    notes += [f"Prometheus says: {remark}" for remark in remarks]
    data = document.get("data", document)
    if data.get("resultType") in ("vector", "scalar", "string"):
        raise InputError(
            f"{path} holds an instant {data['resultType']}: one moment, not series over time. "
            "Ask /api/v1/query_range instead, with start, end and step."
        )
    tags = []
    for series in data["result"]:
        tags.append({key: clean_text(value) for key, value in series["metric"].items()})
    found, histograms = [], []
    for label, series in zip(label_tagged(tags, stated.server, path), data["result"], strict=True):
        if "histograms" in series and "values" not in series:
            histograms.append(label.server or path.stem)
        else:
            points, hints = series["values"], tag_hints(series["metric"], stated.server)
            found.append(
                ResponseSeries(label, [t for t, _ in points], [v for _, v in points], hints)
            )
    if histograms:
        notes.append(f"Left out the histograms of {listed(histograms)}. Query histogram_avg(...).")
    return found
