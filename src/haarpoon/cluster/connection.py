"""A cluster as a lazy, ordered map. Scheduling and recovery are the executor's business."""

import logging
import os
import pickle
import secrets
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future
from contextlib import closing
from typing import Any, TypeAlias

from haarpoon import __version__
from haarpoon.cluster import envelope
from haarpoon.errors import ClusterError, InputError
from haarpoon.sources.locations import is_remote
from haarpoon.sources.problems import from_extra
from haarpoon.workers import Item, Result, in_order

# A Dask scheduler's address, a Dask client, or a concurrent.futures.Executor.
ClusterLike: TypeAlias = "str | Executor | Any"

CONNECT_SECONDS = 10
_AHEAD = 8  # tasks a slot, which keep it busy while the client commits and merges
_AGAIN = "What was done is kept: run the command again"
log = logging.getLogger("haarpoon")


class Cluster:
    def __init__(self, given: ClusterLike, workers: int) -> None:
        self._workers, self._owned = workers, isinstance(given, str)
        self._client: Any = None
        self._task = envelope.haarpoon_task
        if isinstance(given, Executor):
            self._executor = given
            return
        self._client = _connected(given) if self._owned else given
        if not hasattr(self._client, "get_executor"):
            raise InputError("a cluster is a scheduler's address, a Dask client or an executor")
        self._executor, self._task = self._client.get_executor(pure=False), envelope.opener()  # type: ignore[assignment]
        if not self._threads():
            log.warning("The cluster has no workers yet. Work starts when one joins.")

    def slots(self) -> int:
        """Return how many tasks can run at once. An executor does not say, so `workers` does."""
        return (self._client and self._threads()) or self._workers

    def map(self, function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """The function and the items are pickled. Keep them small: names, not data."""

        def submit(item: Item) -> Future[envelope.Reply]:
            task = pickle.dumps((function, item))
            try:  # The nonce keeps Dask from answering with an earlier, stale result.
                return self._executor.submit(self._task, __version__, task, secrets.token_hex(8))
            except Exception as error:
                raise _lost(error) from error

        with closing(in_order(submit, items, _AHEAD * self.slots())) as futures:
            yield from map(_result, futures)

    def close(self) -> None:
        if self._owned:
            self._client.close()

    def _threads(self) -> int:
        try:
            return sum(self._client.nthreads().values())
        except Exception as error:
            raise _lost(error) from error


def unseen(path: str | bytes | os.PathLike[str]) -> str:
    return f"cannot see {os.fsdecode(path)}: put it on storage that all workers mount at this path"


def absent(locations: Iterable[bytes]) -> list[bytes]:
    """On a worker: return the paths, among some that failed, which it does not see at all."""
    return [path for path in locations if not is_remote(path) and not os.path.exists(path)]


def require_gone(paths: Iterable[bytes]) -> None:
    """Workers did not find these. That is harmless only if they are really gone."""
    for path in paths:
        if os.path.exists(path):
            raise ClusterError(f"a worker {unseen(path)}")


def _result(future: Future[envelope.Reply]) -> Any:
    try:
        status, reply = future.result()
    except Exception as error:
        raise _lost(error) from error
    if status == "version":
        theirs = f"haarpoon {reply.decode()}" if reply else "no haarpoon"
        raise ClusterError(
            f"a worker has {theirs}, and this is haarpoon {__version__}: "
            "install the same version on every worker"
        )
    if status == "refused":
        raise ClusterError(f"a worker says: {pickle.loads(reply)}")
    return pickle.loads(reply)


def _connected(address: str) -> Any:
    # Given no address, Dask would start a cluster of its own, with a dashboard open to all.
    if not address.strip():
        raise InputError("the cluster's address is empty: give one like tcp://10.0.0.1:8786")
    distributed = from_extra("distributed", "cluster", "a Dask cluster needs")
    try:
        return distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError, AssertionError) as error:
        raise ClusterError(
            f"cannot reach a Dask scheduler at {address}: check that it runs there, and give the "
            "address that it prints, like tcp://10.0.0.1:8786"
        ) from error


def _lost(error: Exception) -> ClusterError:
    name = type(error).__name__
    if name == "KilledWorker" or isinstance(error, BrokenExecutor | MemoryError):
        return ClusterError(f"workers keep dying, perhaps for lack of memory. {_AGAIN}")
    if isinstance(error, CancelledError) or name in ("ClosedClientError", "CommClosedError"):
        return ClusterError(f"the connection to the cluster is lost. {_AGAIN}")
    first_line = str(error).partition("\n")[0]
    return ClusterError(f"the cluster failed ({name}: {first_line}). {_AGAIN}")
