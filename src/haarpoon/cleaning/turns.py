"""Runs and undos wait for each other: an undo would remove a journal that is still in use."""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress


@contextmanager
def turn(lock_path: str) -> Iterator[None]:
    """Hold a lock, which dies with its process. Go on without it where none can be had."""
    from filelock import FileLock, Timeout

    with ExitStack() as held:
        with suppress(OSError, NotImplementedError):
            lock = FileLock(lock_path)
            try:
                held.enter_context(lock.acquire(blocking=False))
            except Timeout:
                logging.getLogger("haarpoon").info("Waiting for another clean or undo to end.")
                held.enter_context(lock)
        yield
