"""Hidden folders in which files are written before they get their real names.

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

STAGING = ".partial-"
_STAGING_NAME = re.compile(rf"{re.escape(STAGING)}\w{{8}}")
# Where no lock can tell, a folder counts as abandoned after a week, longer than a command runs.
_ABANDONED_AFTER_S = 7 * 86_400


@contextmanager
def staging_folder(parent: Path) -> Iterator[Path]:
    """A new, empty folder in `parent`, which is removed with its content after the block."""
    for other in parent.glob(f"{STAGING}*"):
        with suppress(OSError):  # Its command may be removing it at this moment.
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
    """The name depends on the machine, since on some shared disks no other one sees the lock."""
    machine = zlib.crc32(platform.node().encode())
    return staging.with_name(f"{staging.name}.{machine:08x}.lock")


def _is_abandoned(staging: Path) -> bool:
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
