"""The pictures that a search looks among: an index's members, or some paths as they are now."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Protocol

from haarpoon.entries import FEATURES, Entry, picture_id
from haarpoon.storage.records import Record
from haarpoon.storage.store import Store

if TYPE_CHECKING:
    from haarpoon.matching.recipes import Shelves, Signature
    from haarpoon.postings.shelf import Shelf


class Scope(Protocol):
    name: bytes  # the same from run to run, for caching
    stores: list[Store]  # where its segments are

    def shelves(self) -> Shelves:
        """Return the signatures, with each picture alive on one shelf of a track at most."""
        ...

    def entries(self, pictures: Iterable[int]) -> Mapping[int, list[Entry]]:
        """Return the entries of those pictures that have any, in order of key."""
        ...

    def records(self, pictures: Collection[int]) -> Iterable[Record]:
        """Return the records behind those entries, which say where the files are."""
        ...

    def repeated(self) -> list[int]:
        """Return the pictures that have several entries."""
        ...


class Members:
    name = b"members"

    def __init__(self, store: Store) -> None:
        self._records, self.stores = store.records, [store]
        self.shelves, self.repeated = store.shelves, store.records.repeated

    def entries(self, pictures: Iterable[int]) -> Mapping[int, list[Entry]]:
        return _by_picture(self._records.of_pictures(pictures))

    def records(self, pictures: Collection[int]) -> Iterable[Record]:
        return self._records.of_pictures(pictures)


class Gathered:
    """Records from several stores, with those stores' shelves masked to them."""

    def __init__(self, name: bytes, parts: Sequence[tuple[Store, list[Record]]]) -> None:
        import numpy as np

        from haarpoon.arrays import among

        self.name, self.parts, self.stores = name, parts, [store for store, _ in parts]
        self._records: dict[int, list[Record]] = defaultdict(list)
        self._shelves: dict[str, list[Shelf]] = defaultdict(list)
        placed: dict[str, set[int]] = defaultdict(set)
        for store, records in parts:
            pairs = [(picture_id(record.digest), record) for record in records if record.digest]
            for picture, record in pairs:
                self._records[picture].append(record)
            for track, shelves in store.shelves().items() if records else ():
                wanted = {picture for picture, r in pairs if r.partial or track != FEATURES}
                ids = np.sort(np.array(list(wanted - placed[track]), np.int64))
                placed[track] |= wanted
                for shelf in shelves:
                    alive = shelf.alive & among(shelf.owners, ids)
                    if alive.any():
                        self._shelves[track].append(shelf._replace(alive=alive))

    def shelves(self) -> Shelves:
        return dict(self._shelves)

    def entries(self, pictures: Iterable[int]) -> Mapping[int, list[Entry]]:
        return _by_picture(self.records(set(pictures)))

    def records(self, pictures: Collection[int]) -> Iterable[Record]:
        return (record for picture in pictures for record in self._records.get(picture, ()))

    def repeated(self) -> list[int]:
        return [picture for picture, records in self._records.items() if len(records) > 1]

    def pictures(self) -> list[int]:
        return sorted(self._records)


def signature_in(shelves: Shelves, picture: int) -> Signature:
    """Return a picture's stored rows, which are none if it is not there."""
    signature = {}
    for track, listed in shelves.items():
        for shelf in listed:
            start, end = shelf.owners.searchsorted((picture, picture + 1))
            if start < end and shelf.alive[start]:
                signature[track] = shelf.rows[start:end]
    return signature


def _by_picture(records: Iterable[Record]) -> dict[int, list[Entry]]:
    found = defaultdict(list)
    for entry in sorted(map(Record.entry, records)):
        found[entry.picture].append(entry)
    return dict(found)
