"""Goes back from an entry to the bytes that it was made from."""

from __future__ import annotations

import functools
import hashlib
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self

from haarpoon.entries import Entry, Kind
from haarpoon.errors import PictureError
from haarpoon.sources.problems import BrokenArchiveError
from haarpoon.storage.records import Record
from haarpoon.storage.store import Store

if TYPE_CHECKING:
    from haarpoon.indexing.spool import Spool

_CHANGED = "the file has changed since it was indexed"


def read_original(record: Record, spool: Spool) -> bytes:
    """Raises PictureError unless the bytes still have the record's digest."""
    from haarpoon.imaging.inputs import unreadable
    from haarpoon.indexing.contents import loose_content

    if record.kind == Kind.ADDED:
        raise PictureError("only a preview is kept of a picture that was added through the API")
    try:
        data = spool.read(record) if record.kind == Kind.MEMBER else loose_content(record)
    except OSError as error:
        raise unreadable(error) from error
    except BrokenArchiveError as error:
        raise PictureError(_CHANGED) from error
    if hashlib.sha256(data).digest() != record.digest:
        raise PictureError(_CHANGED)
    return data


class Originals:
    """Finds entries by key in the first of several stores that has them, and reads them."""

    def __init__(self, *stores: Store) -> None:
        self._stores = stores

    @functools.cached_property
    def spool(self) -> Spool:
        from haarpoon.indexing.spool import Spool

        return Spool()

    def entry(self, key: str) -> Entry | None:
        record = self._record(key)
        return record and record.entry()

    def expecting(self, keys: Iterable[str]) -> Self:
        """Announce what will be read, so that one pass through an archive serves for all."""
        self.spool.expect(filter(None, map(self._record, keys)))
        return self

    def read(self, key: str) -> bytes:
        if (record := self._record(key)) is None:
            raise PictureError("the index has no picture under this key")
        return self.of_record(record)

    def of_record(self, record: Record) -> bytes:
        """Return the best that there is of an entry: its original, or an added one's preview."""
        added = record.kind == Kind.ADDED and self._stores[-1].preview(record.entry().picture)
        return added or read_original(record, self.spool)

    def _record(self, key: str) -> Record | None:
        return next((record for store in self._stores for record in store.records.named(key)), None)
