"""The journal of a sweep or a suite, which keeps each finished run on disk so that work can resume.

The folder has a *header*, such as `sweep.json`, and the file `journal.jsonl`, which gains one line
for each finished run. The header holds the *design*, which is what all runs share, and the *parts*,
which are the user's managers and plug-ins that finished runs have used. Work resumes only if both
still match. Each line is flushed to the disk, so even a kill loses no finished run.
"""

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
_UNRECORDED = "qosdx 0.1.0"  # This is the only release whose lines name no version.
# This is the name of the header file for each kind of work.
_HEADERS = {"sweep": "sweep.json", "benchmark": "design.json"}

PartRecords = dict[str, dict[str, Any]]  # The keys are names such as "manager mine".


class FinishedRun(NamedTuple):
    """The totals of a finished run, and the exact version of qosdx that made them."""

    totals: dict[str, Any]
    version: str


class Journal:
    """The finished runs of one sweep or suite. Get one from `open_journal`, which locks its folder.

    Args:
        header: The path of the header file. The file of runs lies beside it.
        design: What all runs share.
        parts: The parts that the finished runs have used. None means to start afresh, which
            discards those runs when `begin` is called.

    Attributes:
        done: The finished runs, by their keys.
    """

    def __init__(self, header: Path, design: dict[str, Any], parts: PartRecords | None) -> None:
        self._header, self._path = header, header.with_name("journal.jsonl")
        self._design = design
        self._afresh = parts is None
        self._parts = parts or {}
        self.done = {} if self._afresh else self._read()

    def begin(self) -> None:
        """Discard an earlier journal and write the header, if the work starts afresh.

        Call this only when the runs are ready to start, so that a failure before then, such as in
        training, leaves the earlier work whole.
        """
        if self._afresh:
            self._path.unlink(missing_ok=True)
            self._write_header()

    def add(self, key: str, totals: dict[str, Any], parts: PartRecords | None = None) -> None:
        """Record a finished run. When this returns, the record is on the disk.

        Args:
            key: The text that identifies the run among all of this work.
            totals: The run's row in the results.
            parts: The user's managers and plug-in parts that the run used.
        """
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
        """Return the finished runs in the file, by their keys.

        Raises:
            InputError: If a complete line is damaged.
        """
        data = self._path.read_bytes() if self._path.exists() else b""
        whole = data[: data.rfind(b"\n") + 1]
        if whole != data:
            os.truncate(self._path, len(whole))  # A kill has cut the last line short.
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
    """Open the journal in a folder, and keep the folder locked meanwhile.

    Args:
        folder: The folder of the sweep or the suite.
        design: What all runs share. To resume, it must equal the stored design.
        parts: The user's managers and plug-in parts. To resume, those that a finished run has used
            must be unchanged.
        force: Whether to start afresh, whatever the folder holds.
        work: "sweep" or "benchmark", which selects the header file and the word in messages.

    Yields:
        The journal, with the finished runs if the work is resumed.

    Raises:
        InputError: If the folder is in use or, without `force`, holds anything but this work.
    """
    design = {"format": FORMAT, **design}
    header = folder / _HEADERS[work]
    if holds_files(folder) and not header.exists() and not force:
        # This is refused before locking, which would leave a lock file among the user's files.
        raise InputError(_occupied(folder, "other files", work))
    with locked(folder, work):
        stored = _stored_design(header)
        stored_parts = stored.pop("parts", {})
        if force or not holds_files(folder):
            yield Journal(header, design, parts=None)
            return
        difference = _difference(stored, design, work) or _changed_part(stored_parts, parts)
        if difference:
            raise InputError(_occupied(folder, difference, work))
        yield Journal(header, design, stored_parts)


def _difference(stored: dict[str, Any], design: dict[str, Any], work: str) -> str:
    """Return words for what the folder holds in place of this work, or "" if the designs match."""
    if not stored:
        return "other files"
    stored, design = _without_limits(stored), _without_limits(design)
    changed = [key for key in design | stored if stored.get(key) != design.get(key)]
    return f"a {work} with another {changed[0]}" if changed else ""


def _without_limits(design: dict[str, Any]) -> dict[str, Any]:
    """Return the design without its scenario's last table, `[limits]`, which changes no result."""
    return design | {"scenario": str(design.get("scenario")).partition("\n[limits]\n")[0]}


def _changed_part(stored: PartRecords, parts: PartRecords) -> str:
    """Return words for the first part that differs from its stored record, or "" if none does.

    Only the parts of finished runs are stored, so any other part may change.
    """
    for part, now in parts.items():
        then = stored.get(part, now)
        if then.get("sha256") != now.get("sha256"):
            return f"a sweep with another {part}: the plug-in {then.get('plugin')} has changed"
        if any(then.get(key) != now.get(key) for key in ("is", "has_model")):
            return f"a sweep with another {part}"
    return ""


def _occupied(folder: Path, held: str, work: str) -> str:
    """Return the message for a folder that holds something else, which `held` describes."""
    return (
        f"{folder} holds {held}. Only the same {work} can be resumed. Choose "
        "another --out, or start afresh with --force."
    )


def _stored_design(header: Path) -> dict[str, Any]:
    """Return the content of a header file, or an empty design if it is missing or damaged."""
    try:
        stored = json.loads(header.read_bytes())
    except (OSError, ValueError, RecursionError):
        return {}
    return stored if isinstance(stored, dict) else {}
