"""The inverted index on its own, for any items that are sets of labels."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from haarpoon.arguments import rectangular, whole_number
from haarpoon.arrays import Array, Ints, Mask
from haarpoon.errors import InputError
from haarpoon.postings.lists import build_lists, check_labels, most_shared, shared_counts


class InvertedIndex:
    """Maps each label to the items that hold it, and counts the labels shared with a query.

    This is Φ of the first paper's section III-B. Items are numbered from 0 in the order given:
    the rows of a 2-D array, or sequences of any lengths. Labels are integers from 0 to 2³² - 1.
    The index never changes, so threads can share it.

    >>> index = InvertedIndex([[1, 5, 9], [1, 6], [2, 7]])
    >>> index.counts([1, 5])
    array([2, 1, 0])
    >>> index.search([1, 6, 7], limit=2)
    (array([1, 0]), array([2, 1]))
    """

    def __init__(self, items: Iterable[ArrayLike]) -> None:
        if isinstance(items, np.ndarray) and items.ndim == 2:
            labels, lengths = items.ravel(), np.full(len(items), items.shape[1])
        else:
            rows = [_as_labels(item) for item in items]
            labels = np.concatenate([np.empty(0, np.uint32), *rows])
            lengths = np.array([len(row) for row in rows], np.int64)
        self._lists = build_lists([(labels, lengths)])
        self._everything = np.ones(len(lengths), np.bool_)

    def __len__(self) -> int:
        return len(self._everything)

    def counts(self, labels: ArrayLike) -> Ints:
        """Return how many of the labels each item holds."""
        return shared_counts(self._lists, _as_labels(labels), self._everything).astype(np.int64)

    def search(
        self, labels: ArrayLike, *, limit: int = 20, within: ArrayLike | None = None
    ) -> tuple[Ints, Ints]:
        """Return the items that share the most labels, best first, and how many each shares.

        Ties go to the lower item. Items that share nothing are left out, so there may be fewer
        than `limit`. `within` is a boolean for each item, false for those to pass over.
        """
        limit = whole_number(limit, "limit", 0)
        alive: Mask = self._everything if within is None else rectangular(within, "within")
        if alive.shape != (len(self),) or alive.dtype != np.bool_:
            raise InputError(f"within must hold {len(self)} booleans, one for each item")
        return most_shared(self._lists, _as_labels(labels), alive, limit)


def _as_labels(labels: ArrayLike) -> Array:
    array = rectangular(list(labels) if isinstance(labels, set | frozenset) else labels, "labels")
    return check_labels(array).astype(np.uint32, copy=False)
