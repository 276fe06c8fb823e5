"""How a long job runs: on the pool, or on a cluster."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING, Self

from haarpoon.workers import Item, Progress, Result, batched, no_progress, ordered_map

if TYPE_CHECKING:
    from haarpoon.cluster.connection import Cluster, ClusterLike
    from haarpoon.cluster.shared import Published
    from haarpoon.indexing.scope import Scope
    from haarpoon.matching.recipes import Shelves
    from haarpoon.storage.store import Store

_RESIDENT_BYTES = 1 << 29  # of mapped rows, before their pages are let go of
_TASKS_PER_SLOT = 24  # so that no worker idles for long at the end


@dataclass(frozen=True)
class Work:
    workers: int
    progress: Progress = no_progress
    cluster: Cluster | None = None

    def on(self, cluster: ClusterLike | None) -> Work:
        if cluster is None:
            return self
        from haarpoon.cluster.connection import Cluster

        return replace(self, cluster=Cluster(cluster, self.workers))

    def close(self) -> None:
        if self.cluster:
            self.cluster.close()

    def slots(self) -> int:
        return self.cluster.slots() if self.cluster else self.workers

    def task_size(self, total: int, most: int) -> int:
        return min(most, total // (_TASKS_PER_SLOT * self.slots()) + 1)


class Spread:
    """Maps functions that search the shelves of some scopes. Workers map the same segments."""

    def __init__(self, work: Work, scopes: Sequence[Scope], scratch: Callable[[], Store]) -> None:
        self.work, self.shelves = work, [scope.shelves() for scope in scopes]
        self._stores = [store for scope in scopes for store in scope.stores]
        self._scratch, self._stack = scratch, ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @functools.cached_property
    def published(self) -> Published:
        from haarpoon.cluster.shared import claimed, publish

        claim = self._stack.enter_context(claimed(self._scratch()))
        return publish(self.shelves, self._stores, claim)

    def map(
        self,
        function: Callable[[Sequence[Shelves], Item], Result],
        items: Sequence[Item],
        together: int = 1,
    ) -> Iterator[Result]:
        """Map in order. A cluster's task takes up to `together` items."""
        work = self.work
        if work.cluster and items:
            task = functools.partial(_on_worker, function, self.published)
            tasks = batched(items, work.task_size(len(items), together))
            return chain.from_iterable(work.cluster.map(task, tasks))
        results = ordered_map(functools.partial(function, self.shelves), items, work.workers)
        return releasing(results, self.shelves)


def _on_worker(
    function: Callable[[Sequence[Shelves], Item], Result], published: Published, items: list[Item]
) -> list[Result]:
    from haarpoon.cluster.shared import mapped

    scopes = mapped(published)
    return list(releasing((function(scopes, item) for item in items), scopes))


def releasing(items: Iterable[Item], scopes: Sequence[Shelves], every: int = 1) -> Iterator[Item]:
    """Let go of large shelves' rows as items pass. Reading one may map megabytes around it."""
    from haarpoon.arrays import release

    listed = (shelf for shelves in scopes for track in shelves.values() for shelf in track)
    large = [shelf.rows for shelf in listed if shelf.rows.nbytes > _RESIDENT_BYTES]
    for count, item in enumerate(items):
        for rows in () if count % every else large:
            release(rows)
        yield item
