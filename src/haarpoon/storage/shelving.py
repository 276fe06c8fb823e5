"""The signatures of one committed state, as shelves. Unchanged parts carry over to the next."""

import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from typing import NamedTuple

import numpy as np

from haarpoon.arrays import Bytes, Ints, Mask, among, frozen
from haarpoon.entries import FEATURES
from haarpoon.errors import StorageError, cause
from haarpoon.postings.shelf import LatePostings, Postings, Shelf, Track
from haarpoon.storage.catalog import SEGMENTS, Catalog
from haarpoon.storage.forking import RenewedLock
from haarpoon.storage.segments import Segment, SegmentError, SegmentFolder, SegmentMemory


class Live(NamedTuple):
    """A segment, and which of its rows no removal has struck."""

    segment: Segment
    as_of: int  # removals up to this mark came before it
    alive: Mask
    size: int


class Stock:
    """All of one track: its segments, largest first, and the rows that wait for one."""

    def __init__(self, track: Callable[[], Track], parts: list[Live], pending: dict[int, bytes]):
        self.track, self.pending = track, pending
        self.parts = sorted(parts, key=lambda part: (-part.size, part.segment.name))
        self._shelves: list[Shelf] | None = None
        self._stacking = RenewedLock()

    @property
    def oldest(self) -> Postings | None:
        return self.parts[0].segment.postings if self.parts else None

    def waiting(self) -> tuple[Ints, Bytes]:
        size = self.track().row_bytes
        pending = self.pending.items()
        return stacked({k: np.frombuffer(v, np.uint8).reshape(-1, size) for k, v in pending})

    @property
    def shelves(self) -> list[Shelf]:
        # Not a cached_property, whose lock in Python 3.11 stays held in a forked child.
        with self._stacking.lock:
            if self._shelves is None:
                self._shelves = self._stacked()
            return self._shelves

    def _stacked(self) -> list[Shelf]:
        shelves = [
            Shelf(part.segment.rows, part.segment.owners, part.alive, part.segment.postings)
            for part in self.parts
            if part.size
        ]
        if self.pending:
            owners, rows = self.waiting()
            owners, rows = frozen(owners), frozen(rows)
            postings = LatePostings(partial(self.track().postings, rows, self.oldest))
            shelves.append(Shelf(rows, owners, np.ones(len(owners), np.bool_), postings))
        return shelves


class Snapshot(NamedTuple):
    stocks: dict[str, Stock]
    mark: int  # of the last removal
    number: int  # of the last pending row


def stacked(signatures: Mapping[int, Bytes]) -> tuple[Ints, Bytes]:
    """Lay pictures' rows end to end, in order of id."""
    ids = sorted(signatures)
    rows = [signatures[picture] for picture in ids]
    return np.repeat(np.array(ids, np.int64), list(map(len, rows))), np.concatenate(rows)


class Shelving:
    def __init__(self, catalog: Catalog, tracks: Callable[[str], Track]) -> None:
        self.catalog, self.tracks = catalog, tracks
        folder = catalog.folder
        self.files = SegmentMemory() if folder is None else SegmentFolder(folder / SEGMENTS)
        self._loading = RenewedLock()
        self._version: object = None
        self._snapshot = Snapshot({}, 0, 0)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn the failures of segment files into errors about the index."""
        try:
            yield
        except SegmentError as error:
            raise self.catalog.damaged(str(error)) from error
        except OSError as error:
            raise self.catalog.unwritable(cause(error)) from error

    def snapshot(self) -> Snapshot:
        version = self.catalog.version()
        if version != self._version:
            with self._loading.lock, self.explained():
                restamped: list[tuple[str, str]] = []
                # The transaction holds off a merge that would delete files about to be opened.
                with self.catalog.transaction():
                    self._snapshot = self._load(self._snapshot, restamped)
                self._version = version
                with suppress(StorageError):  # a read-only index is verified every time
                    for values in restamped:
                        self.catalog.query("UPDATE segments SET stamp = ? WHERE name = ?", values)
        return self._snapshot

    def forget(self) -> None:
        with self._loading.lock:
            self._version, self._snapshot = None, Snapshot({}, 0, 0)

    def counter(self, table: str) -> int:
        sql = "SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = ?"
        [(last,)] = self.catalog.query(sql, [table])
        if not isinstance(last, int):
            raise self.catalog.damaged("a counter in the catalog is garbled")
        return last

    def garbled(self) -> list[tuple[str, int]]:
        """Return table and row number of the signatures whose place damage has made unknown."""
        stray = "NOT coalesce(track IN (?1, ?2), false)"
        malformed = "typeof(name) != 'text' OR typeof(as_of) != 'integer'"
        sql = f"SELECT 'segments', rowid FROM segments WHERE {stray} OR {malformed} "
        sql += f"UNION ALL SELECT 'pending', rowid FROM pending WHERE {stray}"
        return self.catalog.query(sql, [self.catalog.recipe["name"], FEATURES])

    def removals(self, track: str, after: int) -> Ints:
        """Return [removal, (mark, picture)]."""
        sql = "SELECT mark, picture FROM removals WHERE mark > ? AND track = ?"
        sql += " AND typeof(picture) = 'integer'"  # a row that stays alive has no entry to show
        return np.array(self.catalog.query(sql, [after, track]), np.int64).reshape(-1, 2)

    def _load(self, old: Snapshot, restamped: list[tuple[str, str]]) -> Snapshot:
        if self.garbled():
            raise self.catalog.damaged("its list of signatures is garbled")
        names = self.catalog.query("SELECT track FROM segments UNION SELECT track FROM pending")
        stocks = {track: self._stock(track, old, restamped) for (track,) in names}
        return Snapshot(stocks, self.counter("removals"), self.counter("pending"))

    def _stock(self, track: str, old: Snapshot, restamped: list[tuple[str, str]]) -> Stock:
        before = old.stocks.get(track) or Stock(lambda: self.tracks(track), [], {})
        opened = {part.segment.name: part for part in before.parts}
        parts, changed = [], False
        sql = "SELECT name, as_of, stamp FROM segments WHERE track = ?"
        for name, as_of, stamp in self.catalog.query(sql, [track]):
            part, after = opened.get(name), max(as_of, old.mark)
            if part is None:
                segment, after = self.files.open(name, stamp), as_of
                size = len(segment.owners)
                part = Live(segment, as_of, np.ones(size, np.bool_), size)
                if (now := self.files.stamp(name)) != stamp:
                    restamped.append((now, name))
            parts.append(_struck(part, self.removals(track, after)[:, 1]))
            changed |= parts[-1] is not opened.get(name)
        pending = self._pending(track, before.pending, old.number)
        if changed or len(parts) != len(opened) or pending != before.pending:
            return Stock(before.track, parts, pending)
        return before

    def _pending(self, track: str, known: dict[int, bytes], last: int) -> dict[int, bytes]:
        sql = "SELECT picture, seal, iif(number > ?, rows, NULL) FROM pending WHERE track = ?"
        pending = {}
        for picture, seal, rows in self.catalog.query(sql, [last, track]):
            if rows is None and picture in known:
                pending[picture] = known[picture]
            elif isinstance(rows, bytes) and seal == pending_seal(picture, rows):
                pending[picture] = rows
            else:
                raise self.catalog.damaged("a signature in the catalog fails its checksum")
        return pending


def pending_seal(picture: int, rows: bytes) -> int:
    return zlib.crc32(rows, zlib.crc32(str(picture).encode()))


def _struck(part: Live, pictures: Ints) -> Live:
    owners = part.segment.owners
    pictures = pictures[among(pictures, owners)]
    if not len(pictures):
        return part
    alive, rows = part.alive.copy(), owners.searchsorted(pictures)
    while len(rows):  # a picture's rows lie together
        alive[rows] = False
        rows = rows[rows + 1 < len(owners)]
        rows = rows[owners[rows + 1] == owners[rows]] + 1
    return part._replace(alive=alive, size=int(np.count_nonzero(alive)))
