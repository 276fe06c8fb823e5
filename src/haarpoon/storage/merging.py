"""Merges segments, so that a search meets few of them and removals give their space back."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from haarpoon.arrays import Bytes, Ints, Mask, among, release
from haarpoon.storage.forking import RenewedLock
from haarpoon.storage.shelving import Live, Shelving, Snapshot, Stock

MOST_PENDING = 256  # pictures that wait in the catalog for a segment
# A segment is merged with all smaller ones unless it is this many times their size together.
# A long scan merges less eagerly until its end, or it would write each row dozens of times.
SETTLED, HURRIED = 8.0, 1 / 3
_MOST_DEAD = 1 / 8
_SPARE_REMOVALS = 1024
_CHUNK_BYTES = 1 << 24

Source = tuple[Ints, Bytes, Mask]


class Merger:
    def __init__(self, shelving: Shelving) -> None:
        self._shelving, self._catalog = shelving, shelving.catalog
        self._merging = RenewedLock()

    def tidy(self, ratio: float) -> None:
        """Merge what is due, unless another thread or process is at it."""
        with self._shelving.explained(), self.turn(wait=False) as mine:
            for snapshot, track, stock in self._tracks() if mine else ():
                first = first_to_merge(stock.parts, len(stock.pending), ratio)
                if first < len(stock.parts) or len(stock.pending) >= MOST_PENDING:
                    self._merge(snapshot, track, first)
            if mine and self._too_many_removals():
                self._forget_removals()

    def compact(self) -> None:
        with self._shelving.explained(), self.turn(wait=False) as mine:
            for snapshot, track, stock in self._tracks() if mine else ():
                if len(stock.parts) + bool(stock.pending) > 1:
                    self._merge(snapshot, track, 0)

    @contextmanager
    def turn(self, *, wait: bool) -> Iterator[bool]:
        """Yield whether this thread alone may now replace segments."""
        from filelock import FileLock, Timeout

        own = self._merging.lock
        if not own.acquire(blocking=wait):
            yield False
            return
        folder = self._catalog.folder
        lock = FileLock(folder / "merge.lock", timeout=-1 if wait else 0) if folder else None
        try:
            try:
                mine = lock is None or bool(lock.acquire())
            except Timeout:
                mine = False
            yield mine
        finally:
            if lock:
                lock.release()
            own.release()

    def sweep(self) -> None:
        sql = "SELECT name FROM segments"
        self._shelving.files.sweep(lambda: {name for (name,) in self._catalog.query(sql)})

    def _tracks(self) -> Iterator[tuple[Snapshot, str, Stock]]:
        """Yield each track in a snapshot of its own, since merging the one before commits."""
        for track in list(self._shelving.snapshot().stocks):
            snapshot = self._shelving.snapshot()
            if stock := snapshot.stocks.get(track):
                yield snapshot, track, stock

    def _merge(self, snapshot: Snapshot, track: str, first: int) -> None:
        stock, files = snapshot.stocks[track], self._shelving.files
        names = [part.segment.name for part in stock.parts[first:]]
        sources: list[Source] = []
        for part in stock.parts[first:]:
            # Verified again, or rot would come out of the merge with a fresh checksum.
            segment = files.open(part.segment.name, postings=False)
            sources.append((segment.owners, segment.rows, part.alive))
        if stock.pending:
            owners, rows = stock.waiting()
            sources.append((owners, rows, np.ones(len(owners), np.bool_)))
        owners, pieces = interleaved(sources)
        oldest = stock.oldest if first else None
        with files.claim() as claim:
            name = None
            if len(owners):
                name = files.write(
                    claim, owners, pieces, lambda r: stock.track().postings(r, oldest)
                )
            with self._catalog.transaction(write=True):
                query = self._catalog.query
                for old in names:
                    query("DELETE FROM segments WHERE name = ?", [old])
                query(
                    "DELETE FROM pending WHERE track = ? AND number <= ?", [track, snapshot.number]
                )
                if name:
                    values = name, track, snapshot.mark, files.stamp(name)
                    query("INSERT INTO segments VALUES (?, ?, ?, ?)", values)
        self._shelving.snapshot()
        for old in names:
            files.delete(old)
        self.sweep()

    def _too_many_removals(self) -> bool:
        stocks = self._shelving.snapshot().stocks.values()
        dead = sum(len(part.alive) - part.size for stock in stocks for part in stock.parts)
        return bool(
            self._catalog.query("SELECT count(*) FROM removals")[0][0] > dead + _SPARE_REMOVALS
        )

    def _forget_removals(self) -> None:
        """Drop the marks that strike no row. A later segment never needs an earlier mark."""
        snapshot, needed = self._shelving.snapshot(), []
        for track, stock in snapshot.stocks.items():
            for part in stock.parts:
                marks, pictures = self._shelving.removals(track, part.as_of).T
                pictures, first = np.unique(pictures, return_index=True)
                needed += marks[first][among(pictures, part.segment.owners)].tolist()
        self._catalog.query(
            "DELETE FROM removals WHERE mark <= ? AND mark NOT IN (SELECT value FROM json_each(?))",
            [snapshot.mark, json.dumps(needed)],
        )


def first_to_merge(parts: Sequence[Live], pending: int, ratio: float) -> int:
    """Return the place, among parts that are largest first, from which all should be merged."""
    rest = sum(part.size for part in parts) + (pending if pending >= MOST_PENDING else 0)
    for place, part in enumerate(parts):
        rest -= part.size
        if part.size < ratio * rest or part.size < (1 - _MOST_DEAD) * len(part.alive):
            return place
    return len(parts)


def interleaved(sources: Sequence[Source]) -> tuple[Ints, Iterator[Bytes]]:
    """Return the live owners of all sources in order, and their rows piece by piece."""
    places = [np.flatnonzero(alive) for _, _, alive in sources]
    owners = np.concatenate([source[0][at] for source, at in zip(sources, places, strict=True)])
    order = np.argsort(owners, kind="stable")
    origin = np.repeat(np.arange(len(sources), dtype=np.int32), list(map(len, places)))[order]
    place, width = np.concatenate(places)[order], sources[0][1].shape[1]

    def pieces() -> Iterator[Bytes]:
        step = _CHUNK_BYTES // width
        for start in range(0, len(place), step):
            which, at = origin[start : start + step], place[start : start + step]
            piece = np.empty((len(at), width), np.uint8)
            for number, (_, rows, _) in enumerate(sources):
                piece[which == number] = rows[at[which == number]]
                release(rows)
            yield piece

    return owners[order], pieces()
