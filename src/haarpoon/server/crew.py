"""Processes that take searches off a busy server: a small one holds the GIL half the time.

Each has pipes of its own. ProcessPoolExecutor shares one, and hangs for good if a process dies
in the middle of an answer.
"""

import asyncio
import logging
import os
import pickle
import signal
import struct
import sys
import traceback
from asyncio.subprocess import PIPE
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any, Generic, TypeVar, cast

from haarpoon.errors import HaarpoonError

State = TypeVar("State")
Result = TypeVar("Result")
log = logging.getLogger("haarpoon")

_LENGTH = struct.Struct("<Q")
_MOST_FALSE_STARTS = 3  # in a row


class Crew(Generic[State]):
    """Up to `size` processes, each with the state that `prepare` makes there."""

    def __init__(self, prepare: Callable[[], State], size: int) -> None:
        self._prepare, self._size = prepare, size
        self._members: dict[_Member, asyncio.Task[None]] = {}
        self._false_starts = 0

    def is_ready(self) -> bool:
        """Start a process if all are busy. Nobody should wait for that, as it takes a second."""
        has_room = len(self._members) < self._size and self._false_starts < _MOST_FALSE_STARTS
        if has_room and all(member.waiting for member in self._members):
            member = _Member()
            self._members[member] = asyncio.create_task(self._employ(member))
        return any(member.is_ready for member in self._members)

    async def run(self, job: Callable[[State], Result]) -> Result:
        """Call this straight after `is_ready`. Raises BrokenPipeError if the process dies."""
        ready = (member for member in self._members if member.is_ready)
        answer = await min(ready, key=lambda member: len(member.waiting)).ask(job)
        if isinstance(answer, Exception):
            raise answer
        return cast(Result, answer)

    async def close(self) -> None:
        for task in (tasks := list(self._members.values())):
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _employ(self, member: "_Member") -> None:
        try:
            with suppress(OSError, NotImplementedError):  # not every event loop has subprocesses
                await member.live(self._prepare)
        finally:
            del self._members[member]
        self._false_starts = 0 if member.jobs else self._false_starts + 1
        if self._false_starts == _MOST_FALSE_STARTS:
            log.warning("Searches get no more processes: new ones end as they start.")


class _Member:
    """One process, which answers in the order in which it is asked."""

    def __init__(self) -> None:
        self.waiting = deque[asyncio.Future[bytes | None]]()
        self.jobs: asyncio.StreamWriter | None = None  # once it has started

    @property
    def is_ready(self) -> bool:
        return self.jobs is not None and not self.jobs.is_closing()

    async def ask(self, job: object) -> Any:
        assert self.jobs
        self.jobs.write(_framed(job))
        self.waiting.append(future := asyncio.get_running_loop().create_future())
        if (answer := await future) is None:
            raise BrokenPipeError
        return pickle.loads(answer)

    async def live(self, prepare: object) -> None:
        """Run the process until it dies, or until this is cancelled."""
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", __name__),
            stdin=PIPE,
            stdout=PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
            start_new_session=True,  # Ctrl-C is for the server, which first finishes its answers.
        )
        assert process.stdin
        assert process.stdout
        try:
            process.stdin.write(_framed(prepare))
            await _next_frame(process.stdout)
            self.jobs = process.stdin
            while True:
                self._settle(await _next_frame(process.stdout))
        except asyncio.IncompleteReadError:
            pass
        except asyncio.CancelledError:
            with suppress(ProcessLookupError):
                process.kill()  # It only reads the index.
            raise
        finally:
            process.stdin.close()
            while self.waiting:
                self._settle(None)
            await process.stdout.read()
            await process.wait()

    def _settle(self, answer: bytes | None) -> None:
        if not (future := self.waiting.popleft()).cancelled():
            future.set_result(answer)


def _framed(message: object) -> bytes:
    data = pickle.dumps(message)
    return _LENGTH.pack(len(data)) + data


async def _next_frame(stream: asyncio.StreamReader) -> bytes:
    return await stream.readexactly(*_LENGTH.unpack(await stream.readexactly(_LENGTH.size)))


def _work() -> None:
    """Be a process of the crew until the pipes close, as they do even if the server is killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows has no sessions.
    jobs, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # Nothing that is printed may pass for an answer.

    def next_job() -> Any:
        return pickle.loads(jobs.read(*_LENGTH.unpack(jobs.read(_LENGTH.size))))

    with suppress(HaarpoonError, OSError, EOFError, struct.error, pickle.UnpicklingError):
        state, answer = next_job()(), None
        while True:
            answers.write(_framed(answer))
            answers.flush()
            job = next_job()
            try:
                answer = job(state)
            except Exception as error:
                error.add_note(traceback.format_exc())  # Pickling drops the traceback.
                answer = error.with_traceback(None)
    os._exit(0)


if __name__ == "__main__":
    _work()
