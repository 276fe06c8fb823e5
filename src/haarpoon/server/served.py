"""An Index with the few extra answers that a long-running server needs."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from typing import Any

import numpy as np

from haarpoon.arrays import Bytes
from haarpoon.entries import Entry
from haarpoon.errors import StorageError
from haarpoon.index import Index
from haarpoon.indexing.scope import Members, signature_in
from haarpoon.matching.matcher import Hit, Pose, best_of_each
from haarpoon.matching.recipes import Signature
from haarpoon.places import CATALOG, PathLike
from haarpoon.postings.shelf import Shelf


class ServedIndex(Index):
    def __init__(self, path: PathLike | None = None, **options: Any) -> None:
        super().__init__(path, progress=self._stop_if_asked, **options)
        self.recipe, self.stopping = self._recipe, threading.Event()
        self._counted: tuple[object, int] = None, 0
        self.identity = self._identity_now()

    def require_identity(self, identity: object) -> None:
        """Fail if the folder no longer holds the index that had this `identity`."""
        if self._identity_now() != identity:
            raise StorageError(
                f"the index at {self.path} was deleted or replaced: restart the server"
            )

    def version(self) -> object:
        """Return a value that differs after any commit, by this process or another."""
        return self._store.catalog.version()

    def pose(self, stored: str, query: str) -> Pose | None:
        """Say where one member lies in another, if it is a copy."""
        first, second = self.signature_of(stored), self.signature_of(query)
        if not (first and second and self.recipe.judges_copies):
            return None
        hit = self.recipe.compare(first, second)
        return hit and hit.pose

    def ranked(self, query: Signature, count: int) -> Iterator[tuple[Entry, Hit, Bytes]]:
        """Yield every copy with its views, and then runners-up if copies are fewer than `count`.

        Those come straight from a short list, at a small part of the cost of `similar=True`.
        """
        shelves, track = self._store.shelves(), self.recipe.name
        hits = {hit.picture: hit for hit in self.recipe.search(query, shelves)}
        if len(hits) < count:
            for hit in _runners_up(query[track], shelves.get(track, []), count)[:count]:
                hits.setdefault(hit.picture, hit)
        entries = Members(self._store).entries(hits)
        for picture, hit in hits.items():
            for entry in entries.get(picture, ()):
                yield entry, hit, signature_in(shelves, picture)[track]

    def __len__(self) -> int:
        """Count only after a change: it reads every entry, and searches have to wait for that."""
        if (version := self.version()) != self._counted[0]:
            self._counted = version, super().__len__()
        return self._counted[1]

    def _identity_now(self) -> object:
        try:
            return self.path and (self.path / CATALOG).stat().st_ino
        except OSError:
            return None

    def _stop_if_asked(self, stage: str, done: int, total: int | None) -> None:
        if self.stopping.is_set():
            raise CancelledError


def _runners_up(query: Bytes, shelves: list[Shelf], count: int) -> list[Hit]:
    """Rank the whole frame's short lists by the GCL similarity of their coefficients."""
    from haarpoon.matching.copies.effort import Effort, window
    from haarpoon.matching.copies.listing import ROW, SCORE
    from haarpoon.matching.copies.matcher import short_lists
    from haarpoon.signature.layout import as_views

    # A picture may take up two places, with its frame and its inner box.
    effort, hits = Effort(np.array([window(turns=1, reach=0.1)]), 2 * count, need=1), []
    for shelf in shelves:
        [listed] = short_lists(as_views(query), np.arange(1), shelf, effort)
        for row, score in listed[:, (ROW, SCORE)].tolist():
            if row < 0:
                break
            hits.append(Hit(shelf.owners.item(int(row)), score, False, None))
    return best_of_each(hits)
