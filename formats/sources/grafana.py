"""Reading Grafana's data frames as JSON, from the panel inspector or from /api/ds/query.

A *frame* is a small table, and a *field* is one of its columns. Each numeric field is one series,
whose times are in the frame's first field of times.
"""

from pathlib import Path
from typing import Any

from qosdx.formats.names.hints import in_captions
from qosdx.formats.names.labels import label_names, tag_hints
from qosdx.formats.notes import numbered
from qosdx.formats.sheets.cells import clean_text
from qosdx.formats.sources.samples import ResponseSeries
from qosdx.formats.stated import Stated


def read(document: Any, path: Path, stated: Stated, notes: list[str]) -> list[ResponseSeries]:
    """Return a series for each numeric field of the frames. Grafana's messages go to `notes`.

    Raises:
        Question: If the fields' names could be either servers or metrics.
    """
    frames = document if isinstance(document, list) else [document]
    if "results" in document:
        queries = document["results"]
        failed = {name: query["error"] for name, query in queries.items() if query.get("error")}
        notes += [f"Grafana says that query {name} failed: {why}." for name, why in failed.items()]
        frames = [frame for query in queries.values() for frame in query.get("frames") or ()]
    names, samples = [], []
    for frame in frames:
        schema = frame["schema"]
        notices = (schema.get("meta") or {}).get("notices") or ()
        notes += [f"Grafana says: {notice['text']}" for notice in notices]
        fields = list(zip(schema["fields"], frame["data"]["values"], strict=False))
        times = [values for field, values in fields if field["type"] == "time"]
        for field, values in fields:
            if field["type"] == "number":
                names.append(clean_text(_field_name(field, schema.get("name"))))
                tags = field.get("labels") or {}
                hidden = (field["name"], tags.get("__name__"), schema.get("name"))
                hints = tag_hints(tags, stated.server) + in_captions(filter(None, hidden))
                samples.append((list(times[0]), list(values), hints))
    labels = label_names(numbered(names, notes), stated, path)
    return [ResponseSeries(label, *rest) for label, rest in zip(labels, samples, strict=True)]


def _field_name(field: Any, frame_name: str | None) -> str:
    """Return the name that Grafana's own CSV export would give to `field`."""
    config, tags = field.get("config") or {}, dict(field.get("labels") or {})
    if shown := config.get("displayName") or config.get("displayNameFromDS"):
        return shown
    own = "" if field["name"] == "Value" else field["name"]
    if not tags:
        return own or frame_name or "Value"
    metric = tags.pop("__name__", own)
    pairs = ", ".join(f'{key}="{value}"' for key, value in tags.items())
    return metric + "{" + pairs + "}"
