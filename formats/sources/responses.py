"""Recognising which system a JSON response comes from, and passing it to that system's reader.

A *response* is what the API of Prometheus, CloudWatch or Grafana returns for a query. If it holds
no series, the error tells the user what to do.
"""

import json
import re
from pathlib import Path

from qosdx.core.errors import InputError
from qosdx.formats.block import Block
from qosdx.formats.sources import cloudwatch, grafana, prometheus
from qosdx.formats.stated import Stated

# A response that was copied from a page may have Markdown fences and // comments around it.
_FENCE = re.compile(r"^(?:```\w*|\s*//.*)[ \t]*$", re.MULTILINE)
_START = re.compile(r'\s*(?:(?:```\w*|//.*)\s+)*(?:\{\s*["}]|\[\s*[\[{\]])')
# The reader is chosen by the first of these keys that the document has.
_READERS = {
    "MetricDataResults": cloudwatch.read_data,
    "Datapoints": cloudwatch.read_statistics,
    **dict.fromkeys(("results", "schema"), grafana.read),
    **dict.fromkeys(("data", "result"), prometheus.read),
}
_TWO_OBJECTS = re.compile(r"\s*(\{.*\})[ \t]*\n\s*\{")
_LIST_IN_A_RESPONSE = re.compile('"(?:' + "|".join(_READERS) + r')"\s*:[^\[]*\[')


def is_json(text: str) -> bool:
    """Return whether `text` starts as a JSON document does."""
    return _START.match(text) is not None


def is_json_lines(text: str) -> bool:
    """Return whether `text` starts with a record on each line, and not with several responses."""
    first = _TWO_OBJECTS.match(text) if is_json(text) else None
    return first is not None and not _LIST_IN_A_RESPONSE.search(first[1])


def read(text: str, path: Path, stated: Stated, notes: list[str]) -> list[Block]:
    """Return the series in a response of Prometheus, CloudWatch or Grafana, a block for each.

    Raises:
        InputError: If the text is not valid JSON, is in no known form, reports the server's error
            or holds no samples, or if the user stated a column of times or values.
    """
    if stated.time or stated.value:
        raise InputError(f"{path} is a response, which has no columns. Drop --time and --value.")
    try:
        document = json.loads(
            text if text.lstrip().startswith(("{", "[")) else _FENCE.sub("", text)
        )
        if "error" in document:
            raise InputError(
                f"{path} holds the server's error instead of samples: {document['error']!r}. "
                "Correct the query and export it again."
            )
        readers = [reader for key, reader in _READERS.items() if key in document]
        reader = grafana.read if isinstance(document, list) else readers[0]
        series = reader(document, path, stated, notes)
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg}). "
            "Export it again, one response to a file."
        ) from None
    except InputError:
        raise
    except (LookupError, TypeError, AttributeError, ValueError, RecursionError) as error:
        lacking = f": it lacks {error}" if isinstance(error, KeyError) else ""
        raise InputError(
            f"{path} is JSON, but not in a known form{lacking}. Give the unchanged response of "
            "Prometheus' query_range, of CloudWatch's get-metric-data or get-metric-statistics, "
            "or Grafana's data frames; or a record a line, or CSV."
        ) from None
    if not any(samples.times for samples in series):
        guess = "The query matched nothing. Check its metric, its labels and its range of time."
        raise InputError(f"{path} holds no samples. {' '.join(notes) or guess}")
    return [samples.block(path, stated.date_order) for samples in series]
