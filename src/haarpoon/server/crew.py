"""Processes that take searches off a busy server: a small one holds the GIL half the time."""

import asyncio
import logging
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

State = TypeVar("State")
Result = TypeVar("Result")
log = logging.getLogger("haarpoon")

_state: Any = None  # in a process of the crew


class Crew(Generic[State]):
    """Up to `size` processes, each with the state that `prepare` makes there."""

    def __init__(self, prepare: Callable[[], State], size: int) -> None:
        self._prepare, self._size = prepare, size
        self._pool: ProcessPoolExecutor | None = None
        self._first_start: Future[None] | None = None

    def is_ready(self) -> bool:
        """The first call starts a process. Nobody should wait for that, as it takes a second."""
        if self._first_start is None:
            self._first_start = Future()
            try:
                # A fork would copy the locks of running threads.
                context = multiprocessing.get_context("spawn")
                self._pool = ProcessPoolExecutor(self._size, context, _start, (self._prepare,))
                with _deaf_to_ctrl_c():
                    self._first_start = self._pool.submit(_nothing)
            except (OSError, NotImplementedError) as error:
                log.warning("All searches stay in one process: %s", error)
        return self._first_start.done() and self._first_start.exception() is None

    async def run(self, job: Callable[[State], Result]) -> Result:
        """Raises BrokenExecutor if a process has died. The crew then starts afresh on need."""
        assert self._pool
        pool = self._pool
        try:
            with _deaf_to_ctrl_c():
                future = pool.submit(_run, job)
            return await asyncio.wrap_future(future)
        except BrokenExecutor:
            if pool is self._pool:
                self._pool = self._first_start = None
            raise

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """A process that starts within this inherits it, so Ctrl-C cannot break into its imports."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _start(prepare: Callable[[], object]) -> None:
    global _state
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # The server ends its crew, after the last answer.
    threading.Thread(target=_follow_the_server, daemon=True).start()
    _state = prepare()


def _follow_the_server() -> None:
    """A killed server could tell nobody to stop."""
    if server := multiprocessing.parent_process():
        server.join()
        os._exit(0)


def _nothing() -> None:
    pass


def _run(job: Callable[[Any], Result]) -> Result:
    return job(_state)
