"""Threads for everything that would hold up the event loop, behind a bounded queue."""

import asyncio
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

from haarpoon.server.answers import busy

Result = TypeVar("Result")


class Lane:
    """Threads for one kind of job, so that a slow kind cannot starve a quick one."""

    def __init__(self, name: str, threads: int, queue: int) -> None:
        self.name = name
        self.jobs = 0  # waiting or running; only the event loop changes it
        self._queue = queue
        self._threads = ThreadPoolExecutor(threads, f"haarpoon-{name}")

    async def run(self, job: Callable[[], Result]) -> Result:
        with self.place():
            return await asyncio.get_running_loop().run_in_executor(self._threads, job)

    @contextmanager
    def place(self) -> Iterator[None]:
        """Hold a place in the queue."""
        if self.jobs >= self._queue:
            raise busy(f"the {self.name} queue is full")
        self.jobs += 1
        try:
            yield
        finally:
            self.jobs -= 1

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
