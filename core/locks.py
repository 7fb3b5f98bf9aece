"""File locks between processes. The operating system releases a lock if its holder is killed."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path


@contextmanager
def try_lock(path: Path, wait_s: float = 0) -> Iterator[OSError | None]:
    """Hold a file lock during the block, if that is possible. The block runs in any case.

    Args:
        path: The lock file.
        wait_s: How many seconds to wait for another process to release the lock.

    Yields:
        None if the lock is held. A TimeoutError if another process still held it after `wait_s`.
        Any other OSError if the file cannot be locked at all, which happens on a full disk and on
        the file systems of many clusters.
    """
    from filelock import FileLock  # This import is slow, and most commands lock nothing.

    with ExitStack() as held:
        obstacle = None
        try:
            # A "soft" lock is only a marker file, which would stay locked after its holder is
            # killed. So filelock must not fall back on one.
            held.enter_context(FileLock(path, timeout=wait_s, fallback_to_soft=False))
        except OSError as error:
            obstacle = error
        yield obstacle
