"""The first paper's two measures of a search (sections III-C and IV-B).

Both take `results`: for each query, the numbers of the items found, best first. The lists may
differ in length, as those of an inverted index do.
"""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from haarpoon.arguments import finite_array, rectangular, whole_number
from haarpoon.arrays import Ints
from haarpoon.errors import InputError


def precision_at(
    results: Iterable[ArrayLike], query_classes: ArrayLike, classes: ArrayLike, *, top: int = 20
) -> float:
    """Return PR20: the percentage of each query's first `top` places that hold its own class.

    `classes` has the class of every item. A place left empty counts as wrong.

    >>> precision_at([[0, 1], [2]], ["cat", "dog"], ["cat", "cat", "dog"], top=2)
    75.0
    """
    wanted, held = rectangular(query_classes, "query_classes"), rectangular(classes, "classes")
    if wanted.ndim != 1 or held.ndim != 1:
        raise InputError("classes are not flat; pass one class for each query and for each item")
    tops = _tops(results, len(wanted), len(held), top)
    right = sum(np.sum(held[found] == own) for found, own in zip(tops, wanted, strict=True))
    return float(100 * right / (top * len(wanted)))


def retrieval_error(
    results: Iterable[ArrayLike], queries: ArrayLike, items: ArrayLike, *, top: int = 20
) -> float:
    """Return E(θ) of equation (1): the mean squared distance from a query to its `top` results.

    `queries` and `items` hold untruncated coefficients, one vector or picture a row.

    >>> retrieval_error([[0, 1]], [[0, 0]], [[3, 4], [0, 1]])
    13.0
    """
    asked, held = finite_array(queries, "queries", axes=2), rectangular(items, "items")
    if asked.shape[1:] != held.shape[1:]:
        raise InputError(f"queries are {asked.shape} and items {held.shape}; pass equal row sizes")
    tops = _tops(results, len(asked), len(held), top)
    if not any(map(len, tops)):
        raise InputError("no query has a result; pass at least one")
    total = sum(
        np.square(finite_array(held[found], "items") - query, dtype=np.float64).sum()
        for found, query in zip(tops, asked, strict=True)
    )
    return float(total / sum(map(len, tops)))


def _tops(results: Iterable[ArrayLike], queries: int, items: int, top: int) -> list[Ints]:
    top = whole_number(top, "top", 1)
    lists = [rectangular(found, "a result") for found in results]
    if not queries or len(lists) != queries:
        raise InputError(f"{len(lists)} results for {queries} queries; pass a list for each query")
    for found in lists:
        numbered = found.dtype.kind in "iu" and ((found >= 0) & (found < items)).all()
        if found.ndim != 1 or (found.size and not numbered):
            raise InputError(f"a result is not usable; pass item numbers from 0 to {items - 1}")
    return [found[:top].astype(np.int64) for found in lists]
