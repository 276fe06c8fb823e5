"""From a query's features to the stored pictures that share the most of them.

The signs of a feature's first 14 coefficients are its label. The inverted index is that of
`postings.lists`, with features for rows, numbered row·FEATURES + slot. One more array, `checks`,
holds the next 32 signs of each member, so that a list is sifted without reading any row.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numba.extending import intrinsic

from haarpoon.arrays import Array, Bytes, Ints, Mask, frozen
from haarpoon.jit import kernel, subroutine
from haarpoon.matching.partial.rows import Described, records_of, words_of
from haarpoon.postings.lists import build_lists
from haarpoon.postings.shelf import Postings, Shelf
from haarpoon.signature.features import FEATURES, MIRROR_SIGNS

_LABEL_BITS = 14
_LABEL_MASK = (1 << _LABEL_BITS) - 1
_MIRROR = words_of(MIRROR_SIGNS < 0)
_BATCH = 4096  # rows
_STRONG_COST = 2  # added for a differing sign that the query is sure of
_MOST_COST = 9
_HALVING = 2.5  # cost that halves a vote
_LEAST_VOTES = 0.1
_RUN = 64  # members that are passed over together when none is near
u32 = np.uint32


class Candidate(NamedTuple):
    picture: int
    mirrored: bool
    row: Bytes


def feature_postings(rows: Bytes) -> Postings:
    """Invert rows a batch at a time, so that only the result must fit in memory."""
    firsts, sizes = range(0, len(rows), _BATCH), np.zeros(_LABEL_MASK + 1, np.int64)
    for first in firsts:
        lists = _lists(records_of(rows[first : first + _BATCH]))
        sizes[lists["labels"]] += np.diff(lists["starts"])
    cursors = np.cumsum(sizes) - sizes
    labels = np.flatnonzero(sizes).astype(np.uint16)
    starts = np.append(cursors[labels], sizes.sum())
    members, checks = np.empty((2, starts[-1]), np.uint32)
    for first in firsts:
        lists = _lists(records := records_of(rows[first : first + _BATCH]))
        lengths, listed = np.diff(lists["starts"]), lists["members"]
        shifts = cursors[lists["labels"]] - lists["starts"][:-1]
        places = np.repeat(shifts, lengths) + np.arange(len(listed))
        members[places] = listed + first * FEATURES
        checks[places] = records["signs"].ravel()[listed] >> _LABEL_BITS
        cursors[lists["labels"]] += lengths
    return {"labels": labels, "starts": starts, "members": members, "checks": checks}


def _lists(records: Array) -> Postings:
    """A label that one feature in 64 has, as on graph paper, gets a bitmap here, and is dropped."""
    used = np.arange(FEATURES) < records["count"][:, None]
    return build_lists([((records["signs"][used] & _LABEL_MASK).astype(np.uint16), used.ravel())])


def candidates(query: Described, shelves: Sequence[Shelf]) -> Iterator[Candidate]:
    """List living pictures by their votes, most first. Each may come twice, once mirrored."""
    if not query.count or not shelves:
        return
    signs, strong = np.concatenate([query.signs, query.signs ^ _MIRROR]), np.tile(query.strong, 2)
    parts = []
    for shelf in shelves:
        arrays = (shelf.postings[name] for name in ("labels", "starts", "members", "checks"))
        parts.append(_neighbors(signs, strong, *map(frozen, (shelf.alive, *arrays))))
    firsts = np.cumsum([0] + [len(shelf.alive) for shelf in shelves])
    asking, rows, costs = np.concatenate(parts).T
    rows = rows + np.repeat(firsts[:-1], [len(part) for part in parts])
    votes = 0.5 ** (costs / _HALVING)
    # A feature that many pictures have, such as one of a watermark, says little about each.
    votes /= np.sqrt(1 + np.bincount(asking, votes))[asking]
    keys, slots = np.unique(2 * rows + (asking >= query.count), return_inverse=True)
    totals = np.bincount(slots, votes).round(9)  # the order of a sum must not break a tie
    keys, totals = keys[totals >= _LEAST_VOTES], totals[totals >= _LEAST_VOTES]
    rows, mirrors = np.divmod(keys, 2)
    homes = np.searchsorted(firsts, rows, side="right") - 1
    rows, owners = rows - firsts[homes], np.empty(len(keys), np.int64)
    for number, shelf in enumerate(shelves):
        owners[homes == number] = np.asarray(shelf.owners)[rows[homes == number]]
    for at in np.lexsort((mirrors, owners, -totals)):
        yield Candidate(int(owners[at]), bool(mirrors[at]), shelves[homes[at]].rows[rows[at]])


@kernel
def _neighbors(
    signs: Array,
    strong: Array,
    alive: Mask,
    labels: Array,
    starts: Ints,
    members: Array,
    checks: Array,
) -> Ints:
    """List (query feature, row, cost) for the stored features near each of the query's.

    A feature probes its own label, and each that differs from it in one weak sign.
    """
    found, size = np.empty((4096, 3), np.int64), 0
    costs = np.empty(_RUN, np.uint32)
    for asking in range(len(signs)):
        word, sure = np.int64(signs[asking]), np.int64(strong[asking])
        check, sure_check = u32(word >> _LABEL_BITS), u32(sure >> _LABEL_BITS)
        for bit in range(_LABEL_BITS + 1):
            flip = (1 << bit) & _LABEL_MASK
            if flip & sure:
                continue
            label = (word & _LABEL_MASK) ^ flip
            at = np.searchsorted(labels, label)
            if at == len(labels) or labels[at] != label:
                continue
            first = size
            for start in range(starts[at], starts[at + 1], _RUN):
                run = checks[start : min(start + _RUN, starts[at + 1])]
                if _costs(run, check, sure_check, costs) + (flip > 0) > _MOST_COST:
                    continue
                if size + _RUN > len(found):
                    found = np.concatenate((found, np.empty_like(found)))
                for k in range(len(run)):
                    cost = np.int64(costs[k]) + (flip > 0)
                    if cost > _MOST_COST:
                        continue
                    row = members[start + k] // FEATURES
                    if size > first and found[size - 1, 1] == row:
                        found[size - 1, 2] = min(found[size - 1, 2], cost)  # a pattern votes once
                    elif alive[row]:
                        found[size, 0], found[size, 1], found[size, 2] = asking, row, cost
                        size += 1
    return found[:size]


@subroutine
def _costs(run: Array, check: np.uint32, sure: np.uint32, costs: Array) -> np.uint32:
    """Weigh the differing signs of each check, on vector instructions. Return the least."""
    least = u32(255)
    for k in range(len(run)):
        differing = u32(run[k] ^ check)
        costs[k] = u32(_ones(differing) + u32(_STRONG_COST) * _ones(u32(differing & sure)))
        least = min(least, costs[k])
    return least


def _count_ones(context: Any, word: Any) -> Any:
    return word(word), lambda context, builder, signature, words: builder.ctpop(words[0])


_ones: Any = intrinsic(_count_ones)
