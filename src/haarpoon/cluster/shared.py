"""Segments on storage that the client and its workers all see."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np

from haarpoon.cluster.connection import unseen
from haarpoon.errors import ClusterError, cause
from haarpoon.postings.shelf import Shelf
from haarpoon.storage.segments import SegmentError, SegmentFolder
from haarpoon.storage.store import Store

Shelves = Mapping[str, list[Shelf]]


class Claim(NamedTuple):
    """A place where workers may write. What the catalog does not name later is swept away."""

    folder: Path
    prefix: str

    @contextmanager
    def files(self) -> Iterator[SegmentFolder]:
        """Give a worker the folder, if it is the client's and not just one of that name."""
        if not (self.folder / f"{self.prefix}.lock").exists():
            raise ClusterError(unseen(self.folder.parent))
        try:
            yield SegmentFolder(self.folder)
        except OSError as error:
            message = f"cannot write in {self.folder} ({cause(error)}): mend that"
            raise ClusterError(message) from error


@contextmanager
def claimed(store: Store) -> Iterator[Claim]:
    files = store.shelving.files
    if not isinstance(files, SegmentFolder):
        raise ClusterError(
            "a cluster needs an index in a folder that can be written, and that workers see: "
            "name one with --index"
        )
    try:
        with ExitStack() as stack:
            with store.shelving.explained():
                prefix = stack.enter_context(files.claim())
            yield Claim(files.folder, prefix)
    finally:
        store.merger.sweep()


class _Named(NamedTuple):
    """A shelf by the names of its files."""

    scope: int
    track: str
    folder: Path
    name: str
    stamp: str
    mask: str | None  # None if all rows are alive


class Published(NamedTuple):
    """The shelves of some scopes, small enough to go with every task."""

    claim: Claim
    scopes: int
    shelves: tuple[_Named, ...]


def publish(scopes: Sequence[Shelves], stores: Iterable[Store], claim: Claim) -> Published:
    """Name the shelves' segments. Only masks, and rows that are in no file yet, get written."""
    on_disk = {
        id(part.segment.rows): (store.shelving.files, part.segment)
        for store in stores
        for stock in store.shelving.snapshot().stocks.values()
        for part in stock.parts
    }

    def named(scope: int, track: str, shelf: Shelf, scratch: SegmentFolder) -> _Named:
        files, segment = on_disk.get(id(shelf.rows), (None, None))
        if segment and isinstance(files, SegmentFolder):
            name = segment.name
        else:
            files = scratch
            name = files.write(claim.prefix, shelf.owners, [shelf.rows], lambda _: shelf.postings)
        mask = None
        if not shelf.alive.all():
            bits = np.packbits(shelf.alive)[:, None]
            mask = scratch.write(claim.prefix, shelf.owners[:0], [bits], lambda _: {})
        return _Named(scope, track, files.folder, name, files.stamp(name), mask)

    with claim.files() as scratch:
        listed = [
            named(scope, track, shelf, scratch)
            for scope, shelves in enumerate(scopes)
            for track in shelves
            for shelf in shelves[track]
        ]
    return Published(claim, len(scopes), tuple(listed))


@functools.lru_cache(2)
def mapped(published: Published) -> list[Shelves]:
    """Map the shelves on a worker, once for all the tasks of a run."""
    scopes: list[dict[str, list[Shelf]]] = [{} for _ in range(published.scopes)]
    with published.claim.files() as scratch:
        for scope, track, folder, name, stamp, mask in published.shelves:
            try:
                _, owners, rows, postings = SegmentFolder(folder).open(name, stamp)
                alive = np.ones(len(owners), np.bool_)
                if mask:
                    alive[:] = np.unpackbits(scratch.open(mask).rows, count=len(owners))
            except SegmentError as error:
                changed = "or run again if another program has just changed the index"
                raise ClusterError(f"{unseen(folder / name)}, {changed}") from error
            scopes[scope].setdefault(track, []).append(Shelf(rows, owners, alive, postings))
    return list(scopes)
