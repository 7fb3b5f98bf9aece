"""Staging folders: hidden folders in which files are written before they get their real names.

A command that is killed cannot remove its staging folder. So each such folder has a lock file
beside it, and the next command that writes there removes the folders whose locks nobody holds.
"""

import platform
import re
import shutil
import time
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from qosdx.core.locks import try_lock

STAGING = ".partial-"  # The name of every staging folder starts with this.
_STAGING_NAME = re.compile(rf"{re.escape(STAGING)}\w{{8}}")
# A folder whose lock cannot be tested counts as abandoned after a week. No command runs so long.
_ABANDONED_AFTER_S = 7 * 86_400


@contextmanager
def staging_folder(parent: Path) -> Iterator[Path]:
    """Make a staging folder in `parent`, and remove it with its content after the block.

    Staging folders that killed commands have left in `parent` are removed first.

    Yields:
        The new, empty folder.
    """
    for other in parent.glob(f"{STAGING}*"):
        with suppress(OSError):  # The folder's own command may be removing it at this moment.
            if _STAGING_NAME.fullmatch(other.name) and _is_abandoned(other):
                _remove(other)
    staging = parent / f"{STAGING}{uuid.uuid4().hex[:8]}"
    try:
        with try_lock(_lock_file(staging)):
            staging.mkdir()
            yield staging
    finally:
        _remove(staging)


def _lock_file(staging: Path) -> Path:
    """Return the path of a staging folder's lock file on this machine.

    On some shared disks, one machine does not see the locks of another. So the name includes a hash
    of the machine's name, which keeps a machine from taking another's live folder for abandoned.
    """
    machine = zlib.crc32(platform.node().encode())
    return staging.with_name(f"{staging.name}.{machine:08x}.lock")


def _is_abandoned(staging: Path) -> bool:
    """Return whether a staging folder's command has ended, by its lock or else by its age."""
    if _lock_file(staging).exists():
        with try_lock(_lock_file(staging)) as obstacle:
            if obstacle is None:
                return True
            if isinstance(obstacle, TimeoutError):
                return False
    return staging.is_dir() and time.time() - staging.stat().st_mtime > _ABANDONED_AFTER_S


def _remove(staging: Path) -> None:
    shutil.rmtree(staging, ignore_errors=True)
    for lock_file in staging.parent.glob(f"{staging.name}.*.lock"):
        with suppress(OSError):
            lock_file.unlink()
