"""Scenarios that a page asks for. They come from text alone: no path is read, no code imported."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from pydantic import ValidationError

from qosdx.core.errors import InputError
from qosdx.formats.text import decode
from qosdx.lab import limits
from qosdx.scenarios import Scenario
from qosdx.scenarios.files.key_lines import key_lines
from qosdx.scenarios.files.parts import Parts
from qosdx.scenarios.files.scenario import bundled_text, parse_scenario, toml_in
from qosdx.scenarios.files.schema import ScenarioFile
from qosdx.scenarios.files.validation import refusal, validate

TOO_LARGE = f"A scenario can have {limits.UPLOAD_BYTES // 1024} kB at most. Choose another file."
BUNDLED_PARTS = Parts()
_NO_TRACE = (
    "this names a trace, and a page may not have the server read a file. Remove the key, or start "
    "the lab with this scenario: qosdx lab FILE."
)


def bundled(name: str, parts: Parts = BUNDLED_PARTS) -> Scenario:
    """The one that comes with qosdx, even if the server's folder has a file of that name."""
    return _bundled(name, parts)


@cache
def _bundled(name: str, parts: Parts) -> Scenario:
    return _from_text(bundled_text(name), name, parts)


def uploaded(data: bytes, file_name: str, parts: Parts = BUNDLED_PARTS) -> Scenario:
    """A TOML or SimSo file. Raises InputError if it is wrong or too large, or names a trace."""
    if len(data) > limits.UPLOAD_BYTES:
        raise InputError(TOO_LARGE)
    return _from_text(decode(data, Path(file_name)), file_name, parts)


def _from_text(text: str, file_name: str, parts: Parts) -> Scenario:
    data = parse_scenario(text, file_name)
    data.pop("limits", None)  # a page may not lift them
    with suppress(ValidationError):  # which `validate` words; but it is slow on what is huge
        limits.check_size(ScenarioFile.model_validate(data), file_name)
    file = validate(data, file_name, parts, toml_in(text))
    if any(workload.trace is not None for workload in file.workloads):
        path = next(path for path in key_lines(text) if path[-2:] == ("workload", "trace"))
        raise refusal(file_name, {_NO_TRACE: path}, text)
    return Scenario(Path(file_name).stem, file, traces={}, inputs={}, parts=parts)
