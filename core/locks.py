"""Locks between processes. The operating system lifts them when their holder is killed."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path


@contextmanager
def try_lock(path: Path, wait_s: float = 0) -> Iterator[OSError | None]:
    """Hold the lock in the file `path` during the block, if that is possible.

    The block always runs. It is given None if it holds the lock, a TimeoutError if another process
    still held it after `wait_s`, and any other OSError if the file cannot be locked at all. That
    happens on a full disk, and on many clusters' file systems.
    """
    from filelock import FileLock  # This import is slow, and most commands lock nothing.

    with ExitStack() as held:
        obstacle = None
        try:
            # A soft lock is a mere file, which would outlive a killed process.
            held.enter_context(FileLock(path, timeout=wait_s, fallback_to_soft=False))
        except OSError as error:
            obstacle = error
        yield obstacle
