"""Opens the scenarios that a page asks for, which are bundled or uploaded.

Anyone who can reach the lab can ask for one. So a scenario is built from its text alone, and
cannot make the server read a file or import code. It may name `Parts`, which are the managers,
faults, schedulers and detectors of qosdx and of the plug-ins that the lab was started with.
"""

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
    """Return the bundled scenario of this name, even if the server's folder has such a file.

    The same name and parts always give the same object, so callers can compare with `is`.

    Raises:
        InputError: If no bundled scenario has this name.
    """
    return _bundled(name, parts)


@cache
def _bundled(name: str, parts: Parts) -> Scenario:
    return _from_text(bundled_text(name), name, parts)


def uploaded(data: bytes, file_name: str, parts: Parts = BUNDLED_PARTS) -> Scenario:
    """Return the scenario in an uploaded TOML or SimSo file.

    Args:
        data: The content of the file.
        file_name: The file's name, which names the scenario. No file of this name is read.
        parts: The managers, faults, schedulers and detectors that the scenario may name.

    Raises:
        InputError: If the file is wrong or too large, or names a workload trace.
    """
    if len(data) > limits.UPLOAD_BYTES:
        raise InputError(TOO_LARGE)
    return _from_text(decode(data, Path(file_name)), file_name, parts)


def _from_text(text: str, file_name: str, parts: Parts) -> Scenario:
    data = parse_scenario(text, file_name)
    data.pop("limits", None)  # A page may not raise the limits on the size of a run.
    # The size is checked first, because `validate` is slow on a huge scenario. A mistake against
    # the schema is ignored here, since `validate` reports it in better words.
    with suppress(ValidationError):
        limits.check_size(ScenarioFile.model_validate(data), file_name)
    file = validate(data, file_name, parts, toml_in(text))
    if any(workload.trace is not None for workload in file.workloads):
        path = next(path for path in key_lines(text) if path[-2:] == ("workload", "trace"))
        raise refusal(file_name, {_NO_TRACE: path}, text)
    return Scenario(Path(file_name).stem, file, traces={}, inputs={}, parts=parts)
