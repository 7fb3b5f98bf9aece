"""The finished runs of a sweep or a suite, kept on disk so that even a kill loses none."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from qosdx.core.errors import InputError
from qosdx.core.files import holds_files, locked, write_text
from qosdx.scenarios.versions import exact_version

FORMAT = 1
_UNRECORDED = "qosdx 0.1.0"  # the only release whose lines name no version
_HEADERS = {"sweep": "sweep.json", "benchmark": "design.json"}

PartRecords = dict[str, dict[str, Any]]  # by names such as "manager mine"


class FinishedRun(NamedTuple):
    """A finished run, and the version that ran it."""

    totals: dict[str, Any]
    version: str


class Journal:
    """A header such as `sweep.json` says what is run; `journal.jsonl` gains a line for each run.

    Get one from `open_journal`, which holds the folder's lock.
    """

    def __init__(self, header: Path, design: dict[str, Any], parts: PartRecords | None) -> None:
        """`parts` are those of the finished runs; None starts afresh, when `begin` is called."""
        self._header, self._path = header, header.with_name("journal.jsonl")
        self._design = design
        self._afresh = parts is None
        self._parts = parts or {}
        self.done = {} if self._afresh else self._read()

    def begin(self) -> None:
        """Call when the runs are ready to start. Until then, an earlier sweep is left whole."""
        if self._afresh:
            self._path.unlink(missing_ok=True)
            self._write_header()

    def add(self, key: str, totals: dict[str, Any], parts: PartRecords | None = None) -> None:
        """Record a finished run, and the parts that it used. On return, they are on the disk."""
        if parts and parts.keys() - self._parts.keys():
            self._parts |= parts
            self._write_header()
        entry = FinishedRun(totals, exact_version())
        with self._path.open("ab") as file:
            file.write(json.dumps({"run": key, **entry._asdict()}).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
        self.done[key] = entry

    def _write_header(self) -> None:
        write_text(self._header, json.dumps(self._design | {"parts": self._parts}, indent=2))

    def _read(self) -> dict[str, FinishedRun]:
        data = self._path.read_bytes() if self._path.exists() else b""
        whole = data[: data.rfind(b"\n") + 1]
        if whole != data:
            os.truncate(self._path, len(whole))  # the line that a kill cut short
        done = {}
        for number, line in enumerate(whole.splitlines(), 1):
            try:
                entry = json.loads(line)
                done[entry["run"]] = FinishedRun(
                    dict(entry["totals"]), entry.get("version", _UNRECORDED)
                )
            except (ValueError, KeyError, TypeError, RecursionError):
                raise InputError(
                    f"{self._path}, line {number} is damaged. Delete it to have that run repeated."
                ) from None
        return done


@contextmanager
def open_journal(
    folder: Path, design: dict[str, Any], parts: PartRecords, force: bool, work: str = "sweep"
) -> Iterator[Journal]:
    """The journal of the `work` with this design and these parts, with the folder locked meanwhile.

    Raises InputError if the folder is in use or, without `force`, holds anything else.
    """
    design = {"format": FORMAT, **design}
    header = folder / _HEADERS[work]
    if holds_files(folder) and not header.exists() and not force:
        raise _occupied(folder, "other files", work)  # before a lock file is left among them
    with locked(folder, work):
        stored = _stored_design(header)
        stored_parts = stored.pop("parts", {})
        if force or not holds_files(folder):
            yield Journal(header, design, parts=None)
        elif difference := _difference(stored, design, work) or _changed_part(stored_parts, parts):
            raise _occupied(folder, difference, work)
        else:
            yield Journal(header, design, stored_parts)


def _difference(stored: dict[str, Any], design: dict[str, Any], work: str) -> str:
    """What the folder holds instead of this work, in words; or nothing."""
    if not stored:
        return "other files"
    stored, design = _without_limits(stored), _without_limits(design)
    changed = [key for key in design | stored if stored.get(key) != design.get(key)]
    return f"a {work} with another {changed[0]}" if changed else ""


def _without_limits(design: dict[str, Any]) -> dict[str, Any]:
    """The design without its scenario's last table, `[limits]`, which changes no result."""
    return design | {"scenario": str(design.get("scenario")).partition("\n[limits]\n")[0]}


def _changed_part(stored: PartRecords, parts: PartRecords) -> str:
    """The same for the parts. One that no finished run has used may change."""
    for part, now in parts.items():
        then = stored.get(part, now)
        if then.get("sha256") != now.get("sha256"):
            return f"a sweep with another {part}: the plug-in {then.get('plugin')} has changed"
        if any(then.get(key) != now.get(key) for key in ("is", "has_model")):
            return f"a sweep with another {part}"
    return ""


def _occupied(folder: Path, held: str, work: str) -> InputError:
    return InputError(
        f"{folder} holds {held}. Only the same {work} can be resumed. Choose "
        "another --out, or start afresh with --force."
    )


def _stored_design(header: Path) -> dict[str, Any]:
    try:
        stored = json.loads(header.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return stored if isinstance(stored, dict) else {}
