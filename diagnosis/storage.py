"""The stored model: a zip archive of one JSON document and NumPy arrays. Never a pickle."""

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
_LARGEST = 500 * MB  # kNN on a million snapshots takes about half of it
_REMEDY = "Make a model with: qosdx train TABLE --out MODEL"
_DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, TokenError),
    *(ValueError, TypeError, LookupError, AttributeError, MemoryError),
)


def check_storable(diagnoser: object, method: str) -> None:
    """Refuse a classifier that is not ours: storing it would take a pickle."""
    if not isinstance(diagnoser, Diagnoser) or method_name(diagnoser) not in DIAGNOSERS:
        raise InputError(
            f"{method} cannot be stored: a model file holds data, never code. Use it without one: "
            "evaluate, latency, run, compare and sweep all take --method module:Class."
        )


def write(path: Path, fitted: Fitted, features: Sequence[str], novelty: Novelty | None) -> None:
    """Write a model. Equal models give equal bytes."""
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
    entry = zipfile.ZipInfo(name)  # dated 1980, not now
    entry.compress_type = zipfile.ZIP_DEFLATED
    return entry


@contextmanager
def reading(path: Path) -> Iterator[tuple[Fitted, list[str], Novelty | None]]:
    """The parts of a stored model. Any failure in the block is put down to a damaged file."""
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
        if isinstance(error, InputError) and str(error).startswith(str(path)):
            raise
        detail = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        detail = detail.replace("File is not a zip file", "its end is missing")
        raise InputError(
            f"{path} is cut short or damaged ({detail}). Copy it again, or train it again."
        ) from None


def _check_start(path: Path) -> None:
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
    """No more is inflated than the archive declares, even if that is a lie."""
    with archive.open(name) as file:
        return file.read(archive.getinfo(name).file_size)


def _header(path: Path, archive: zipfile.ZipFile) -> dict[str, Any]:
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
    # Read whole, so that the archive's checksum is verified before anything is parsed.
    return {
        Path(name).stem: np.load(io.BytesIO(_member(archive, name)), allow_pickle=False)
        for name in archive.namelist()
        if name.startswith(folder) and name.endswith(".npy")
    }
