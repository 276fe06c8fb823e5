"""What storage and the matchers agree on: tracks of rows, and shelves to search."""

from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import NamedTuple, Protocol

from haarpoon.arrays import Array, Bytes, Ints, Mask, frozen

Postings = Mapping[str, Array]


def frozen_postings(postings: Postings) -> Postings:
    return {name: frozen(array) for name, array in postings.items()}


class LatePostings(Postings):
    """Postings that are derived on first use, so a job that searches nothing loads no kernel."""

    def __init__(self, derive: Callable[[], Postings]) -> None:
        self._arrays = cache(lambda: frozen_postings(derive()))

    def __getitem__(self, name: str) -> Array:
        return self._arrays()[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays())

    def __len__(self) -> int:
        return len(self._arrays())


class Track(Protocol):
    """One kind of signature. A picture has one or more rows of `row_bytes` bytes in a track."""

    name: str
    row_bytes: int

    def postings(self, rows: Bytes, oldest: Postings | None) -> Postings:
        """Derive a segment's inverted index from its rows, which may be a huge memory map.

        `oldest` is the postings of the track's first and largest segment, for values that are
        fitted to the collection. It is None while that segment itself is built, which happens
        again whenever the track has grown by about an eighth.
        """
        ...


class Shelf(NamedTuple):
    """A segment as a search sees it. Its arrays may be read-only memory maps."""

    rows: Bytes  # [row, row_bytes]
    owners: Ints  # [row] the picture's id, ascending. An id is the head of the content digest.
    alive: Mask  # [row] False for what is removed or out of scope
    postings: Postings
