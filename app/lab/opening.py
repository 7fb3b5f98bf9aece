"""Scenarios that a page asks for. They come from text alone: no path is read, no code imported."""

from contextlib import suppress
from functools import cache
from pathlib import Path

from pydantic import ValidationError

from qosdx.core.errors import InputError
from qosdx.formats.text import decode
from qosdx.lab import limits
from qosdx.scenarios import Scenario
from qosdx.scenarios.files.parts import Parts
from qosdx.scenarios.files.scenario import bundled_text, parse_scenario
from qosdx.scenarios.files.schema import ScenarioFile
from qosdx.scenarios.files.validation import validate

TOO_LARGE = f"A scenario can have {limits.UPLOAD_BYTES // 1024} kB at most. Choose another file."


@cache
def bundled(name: str) -> Scenario:
    """The one that comes with qosdx, even if the server's folder has a file of that name."""
    return _from_text(bundled_text(name), name)


def uploaded(data: bytes, file_name: str) -> Scenario:
    """A TOML or SimSo file. Raises InputError if it is wrong or too large, or names a trace."""
    if len(data) > limits.UPLOAD_BYTES:
        raise InputError(TOO_LARGE)
    return _from_text(decode(data, Path(file_name)), file_name)


def _from_text(text: str, file_name: str) -> Scenario:
    data = parse_scenario(text, file_name)
    data.pop("limits", None)  # a page may not lift them
    with suppress(ValidationError):  # which `validate` words; but it is slow on what is huge
        limits.check_size(ScenarioFile.model_validate(data), file_name)
    file = validate(data, file_name, Parts())
    if any(workload.trace is not None for workload in file.workloads):
        raise InputError(
            f"{file_name} names a trace, and a page may not have the server read a file. Remove "
            "the key, or start the lab with this scenario: qosdx lab FILE."
        )
    return Scenario(Path(file_name).stem, file, traces={}, inputs={})
