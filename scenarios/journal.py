"""A sweep's finished runs, kept on disk so that even a kill loses none and repeats none."""

import json
import os
from pathlib import Path
from typing import Any

from qosdx.formats.errors import InputError
from qosdx.formats.files import check_writable, holds_files, write_text

FORMAT = 1


class Journal:
    """`sweep.json` says what is being swept; `journal.jsonl` gains a line for each run."""

    def __init__(self, folder: Path, design: dict[str, Any], force: bool) -> None:
        design = json.loads(json.dumps({"format": FORMAT, **design}, default=str))
        header, self._path = folder / "sweep.json", folder / "journal.jsonl"
        stored = _stored_design(header)
        if stored != design and holds_files(folder) and not force:
            changed = [key for key in design if stored.get(key) != design[key]]
            held = f"a sweep with another {changed[0]}" if stored and changed else "other files"
            raise InputError(
                f"{folder} holds {held}. To resume a sweep, repeat its command; otherwise choose "
                "another --out, or start afresh with --force."
            )
        check_writable(folder)
        if stored != design or force:
            self._path.unlink(missing_ok=True)
            write_text(header, json.dumps(design, indent=2))
        self.done = self._read()

    def add(self, key: str, totals: dict[str, Any]) -> None:
        with self._path.open("ab") as file:
            file.write(json.dumps({"run": key, "totals": totals}).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())
        self.done[key] = totals

    def _read(self) -> dict[str, dict[str, Any]]:
        data = self._path.read_bytes() if self._path.exists() else b""
        whole = data[: data.rfind(b"\n") + 1]
        if whole != data:
            os.truncate(self._path, len(whole))  # the line that a kill cut short
        done = {}
        for number, line in enumerate(whole.splitlines(), 1):
            try:
                entry = json.loads(line)
                done[entry["run"]] = entry["totals"]
            except (ValueError, KeyError, TypeError):
                raise InputError(
                    f"{self._path}, line {number} is damaged. Delete it to have that run repeated."
                ) from None
        return done


def _stored_design(header: Path) -> dict[str, Any]:
    try:
        stored = json.loads(header.read_bytes())
    except (OSError, ValueError):
        return {}
    return stored if isinstance(stored, dict) else {}
