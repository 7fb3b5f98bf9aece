"""Writing and reading a model file: a zip archive of one JSON document and NumPy arrays.

The file never holds a pickle, so loading a stranger's model runs none of their code. The document,
model.json, names the method, the features and the causes. The arrays lie in the folders diagnoser/,
calibration/ and novelty/.
"""

import io
import json
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tokenize import TokenError
from typing import Any

import numpy as np

from qosdx.core.errors import InputError
from qosdx.core.files import atomic_path
from qosdx.diagnosis.calibration import Calibration
from qosdx.diagnosis.learners.diagnoser import Diagnoser, State, require
from qosdx.diagnosis.methods import DIAGNOSERS, Fitted, method_name
from qosdx.diagnosis.novelty import Novelty
from qosdx.formats.text import MB, size_limit_bytes, too_large

FORMAT, VERSION = "qosdx-model", 1
_HEADER = "model.json"
_LARGEST = 500 * MB  # A kNN model of a million snapshots takes about half of this limit.
_REMEDY = "Make a model with: qosdx train TABLE --out MODEL"
# Unpacking a damaged file, or using its arrays, can raise any of these errors.
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, TokenError),
    *(ValueError, TypeError, LookupError, AttributeError, MemoryError),
)


def check_storable(diagnoser: object, method: str) -> None:
    """Refuse a classifier that is not one of qosdx's own, since storing it would take a pickle.

    Args:
        diagnoser: The classifier, fitted or not.
        method: What the message calls it.

    Raises:
        InputError: If the classifier cannot be stored.
    """
    if not isinstance(diagnoser, Diagnoser) or method_name(diagnoser) not in DIAGNOSERS:
        raise InputError(
            f"{method} cannot be stored: a model file holds data, never code. Use it without one: "
            "evaluate, latency, run, compare and sweep all take --method module:Class."
        )


def write(path: Path, fitted: Fitted, features: Sequence[str], novelty: Novelty | None) -> None:
    """Write the parts of a model to a file, atomically. Equal models give equal bytes.

    Raises:
        InputError: If the classifier cannot be stored.
        OSError: If the file cannot be written.
    """
    diagnoser = fitted.diagnoser
    check_storable(diagnoser, fitted.method)
    assert isinstance(diagnoser, Diagnoser)
    header = {
        "format": FORMAT,
        "version": VERSION,
        "method": method_name(diagnoser),
        "parameters": diagnoser.get_params(),
        "features": list(features),
        "causes": diagnoser.classes_.tolist(),
        "selection": fitted.selection,
    }
    states = {"diagnoser": diagnoser.state_, "novelty": novelty.state if novelty else {}}
    states["calibration"] = fitted.calibration._asdict() if fitted.calibration else {}
    with atomic_path(path) as temporary, zipfile.ZipFile(temporary, "w") as archive:
        text = json.dumps(header, indent=2, default=lambda scalar: scalar.item())
        archive.writestr(_entry(_HEADER), text)
        for folder, state in states.items():
            for name, array in state.items():
                with archive.open(_entry(f"{folder}/{name}.npy"), "w", force_zip64=True) as file:
                    np.lib.format.write_array(file, array, allow_pickle=False)


def _entry(name: str) -> zipfile.ZipInfo:
    entry = zipfile.ZipInfo(name)  # Its date is always 1980, so the bytes do not depend on the day.
    entry.compress_type = zipfile.ZIP_DEFLATED
    return entry


@contextmanager
def reading(path: Path) -> Iterator[tuple[Fitted, list[str], Novelty | None]]:
    """Read a model file, and report any failure inside the `with` block as damage to that file.

    Yields:
        The fitted classifier, the names of its features, and the check for unknown causes or None.

    Raises:
        InputError: If the file cannot be read, is no qosdx model, is damaged or too large, or has
            another format version.
    """
    _check_start(path)
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(path, archive)
            header = _header(path, archive)
            state, novelty = _arrays(archive, "diagnoser/"), _arrays(archive, "novelty/")
            calibrated = _arrays(archive, "calibration/")
        features, causes = header["features"], header["causes"]
        require([isinstance(name, str) for name in features + causes], "names")
        require(len(features) == len(state["median"]), "features")
        require(sorted(state["precedence"]) == list(range(len(causes))), "causes")
        diagnoser = DIAGNOSERS[header["method"]]().set_params(**header["parameters"])
        diagnoser.feature_names_in_ = np.array(features, dtype=object)
        diagnoser.restore(np.array(causes), state)
        calibration = Calibration.stored(calibrated, len(causes)) if calibrated else None
        fitted = Fitted(diagnoser, header["method"], header["selection"], calibration)
        yield fitted, features, Novelty(novelty) if novelty else None
    except _DAMAGE as error:
        # An error that already names the file has a better message than the general one below.
        if isinstance(error, InputError) and str(error).startswith(str(path)):
            raise
        detail = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        detail = detail.replace("File is not a zip file", "its end is missing")
        raise InputError(
            f"{path} is cut short or damaged ({detail}). Copy it again, or train it again."
        ) from None


def _check_start(path: Path) -> None:
    """Check that the file starts as a zip archive does.

    Raises:
        InputError: If the file cannot be read, or is empty, a pickle or anything else.
    """
    try:
        with path.open("rb") as file:
            start = file.read(2)
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}. {_REMEDY}") from None
    if start != b"PK":
        what = {b"": "is empty", b"\x80": "is a pickle, which could run code and is never loaded"}
        raise InputError(f"{path} {what.get(start[:1], 'is not a qosdx model')}. {_REMEDY}")


def _check_size(path: Path, archive: zipfile.ZipFile) -> None:
    limit = size_limit_bytes(_LARGEST)
    if sum(entry.file_size for entry in archive.infolist()) > limit:
        raise too_large(f"{path} when decompressed", limit, "Train it on fewer rows")


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    """Return a member's bytes, but no more than its declared size.

    `_check_size` trusts the declared sizes, so a false one must not be able to fill the memory.
    """
    with archive.open(name) as file:
        return file.read(archive.getinfo(name).file_size)


def _header(path: Path, archive: zipfile.ZipFile) -> dict[str, Any]:
    """Return the archive's JSON document.

    Raises:
        InputError: If the document is missing, or is of another format or version.
    """
    header = json.loads(_member(archive, _HEADER)) if _HEADER in archive.namelist() else None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise InputError(f"{path} is not a qosdx model. {_REMEDY}")
    if header["version"] != VERSION:
        raise InputError(
            f"{path} is a model of version {header['version']}, and this qosdx reads version "
            f"{VERSION}. Upgrade qosdx, or train the model again."
        )
    return header


def _arrays(archive: zipfile.ZipFile, folder: str) -> State:
    """Return the arrays in one folder of the archive, by name."""
    # Each member is read whole, so that its checksum is verified before anything is parsed.
    return {
        Path(name).stem: np.load(io.BytesIO(_member(archive, name)), allow_pickle=False)
        for name in archive.namelist()
        if name.startswith(folder) and name.endswith(".npy")
    }
