"""The `copies` recipe as a matcher."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from haarpoon.arrays import Array, Bytes, Ints, frozen
from haarpoon.jit import compile_aside
from haarpoon.matching.copies.effort import NEAREST, THOROUGH, Effort, for_all_pairs, for_search
from haarpoon.matching.copies.listing import (
    FIELDS,
    POSTINGS,
    ROW,
    SCORE,
    build_postings,
    list_candidates,
)
from haarpoon.matching.copies.verify import verify_candidates
from haarpoon.matching.matcher import COPY_SCORE, Hit, best_of_each, reversed_hit
from haarpoon.postings.shelf import Postings, Shelf, frozen_postings
from haarpoon.signature.labels import COEFFICIENTS, upright
from haarpoon.signature.layout import COLOR_SIDE, FLAT, SIDE, VIEW, as_views
from haarpoon.signature.views import views_of

_GROWTH = 6  # of a short list that turns out to be crowded with copies
_NOBODY = -1
_NO_CODES = np.empty((0, COEFFICIENTS), np.int8)

compile_aside(verify_candidates, views_of, "haarpoon.matching.warming")


class Found(NamedTuple):
    """The copies that a batch of query views found on one shelf."""

    queries: Ints  # place in the batch
    pictures: Ints
    scores: Array
    poses: Array
    crowded: Ints  # places whose short list may have had no room for all their copies


class CopiesMatcher:
    name = "copies"
    row_bytes = VIEW.itemsize
    decode_side = 128

    def sign(self, pixels: Bytes) -> Bytes:
        return views_of(pixels).view(np.uint8).reshape(-1, self.row_bytes)

    def postings(self, rows: Bytes, oldest: Postings | None) -> Postings:
        return build_postings(as_views(rows))

    def search(self, query: Bytes, shelves: Sequence[Shelf], nearest: int) -> list[Hit]:
        hits = self.copies(query, shelves, for_search(live_rows(shelves)))
        if len(hits) < nearest:
            known = {hit.picture for hit in hits}
            others = (hit for hit in _nearest(query, shelves, nearest) if hit.picture not in known)
            hits += best_of_each(others)[: nearest - len(hits)]
        return hits

    def copies(self, query: Bytes, shelves: Sequence[Shelf], effort: Effort) -> list[Hit]:
        """Find every copy, however many: a short list grows while copies crowd it."""
        views, hits, total = as_views(query), [], rows_of(shelves)
        for shelf in shelves:
            picks, length = np.arange(len(views)), effort.length
            while len(picks):
                own = np.full(len(picks), _NOBODY)
                found = find(views, picks, own, shelf, effort._replace(length=length), total)
                columns = found.pictures.tolist(), found.scores.tolist(), found.poses.tolist()
                hits += [Hit(i, s, True, tuple(p)) for i, s, p in zip(*columns, strict=True)]
                # An entry may be listed in each of eight turns.
                picks = picks[found.crowded] if length < 8 * len(shelf.owners) else picks[:0]
                length *= _GROWTH
        return best_of_each(hits)

    def compare(self, stored: Bytes, query: Bytes) -> Hit | None:
        """Match two signatures, both ways round."""
        for first, second in (stored, query), (query, stored):
            for hit in self.copies(second, [self.shelf_of(first)], THOROUGH):
                return hit if first is stored else reversed_hit(hit, 0)
        return None

    def shelf_of(self, rows: Bytes) -> Shelf:
        postings = frozen_postings(self.postings(rows, None))
        return Shelf(
            rows, frozen(np.zeros(len(rows), np.int64)), np.ones(len(rows), bool), postings
        )


def rows_of(shelves: Sequence[Shelf]) -> int:
    return sum(len(shelf.owners) for shelf in shelves)


def live_rows(shelves: Sequence[Shelf]) -> int:
    """Estimate them. Rows lie in order of digest, so the first few thousand are a fair sample."""
    heads = [(shelf.alive[:4096], len(shelf.alive)) for shelf in shelves]
    return sum(int(np.count_nonzero(head)) * size // len(head) for head, size in heads)


def short_lists(
    views: Array, picks: Ints, shelf: Shelf, effort: Effort, known: Array = _NO_CODES
) -> Array:
    """Return [pick, candidate, FIELDS], best first. A row of -1 ends a list early."""
    candidates = np.empty((len(picks), effort.length * len(effort.windows), FIELDS))
    postings = tuple(shelf.postings[name] for name in POSTINGS)
    list_candidates(
        views, picks, known, postings, shelf.alive, effort.windows, effort.need, candidates
    )
    return candidates


def links_of(asking: Shelf, entries: Ints, shelves: Sequence[Shelf]) -> list[Found]:
    """Search each shelf with some entries of one's postings. `queries` and `crowded` are ids.

    Entries of one cell probe the same bitmaps, and their codes spare a read of their views.
    """
    rows, postings = asking.postings["rows"][entries].astype(np.int64), asking.postings
    known = upright(postings["codes"][entries], postings["turns"][entries])
    own, effort, total = asking.owners[rows], for_all_pairs(live_rows(shelves)), rows_of(shelves)
    found = [find(as_views(asking.rows), rows, own, s, effort, total, known) for s in shelves]
    return [each._replace(queries=own[each.queries], crowded=own[each.crowded]) for each in found]


def find(
    views: Array,
    picks: Ints,
    own: Ints,
    shelf: Shelf,
    effort: Effort,
    total: int,
    known: Array = _NO_CODES,
) -> Found:
    """Search one shelf, of `total` rows in all, for copies of the picked views but their `own`.

    Stored views, whose codes are `known`, only want links: each stops once it counts as crowded.
    """
    candidates, counts = (
        short_lists(views, picks, shelf, effort, known),
        np.empty(len(picks), np.int64),
    )
    crowd = effort.length // 2
    # A small shelf holds fewer false candidates for a true one to hide behind.
    misses = min(effort.misses, 2 + 2 * effort.misses * len(shelf.owners) // total)
    stops = effort.least_rank, misses, crowd if len(known) else candidates.shape[1], COPY_SCORE
    verify_candidates(
        views, picks, own, as_views(shelf.rows), shelf.owners, *stops, candidates, counts
    )
    queries, places = np.nonzero(np.arange(counts.max(initial=0)) < counts[:, None])
    copies = candidates[queries, places]
    pictures = shelf.owners[copies[:, ROW].astype(np.intp)]
    return Found(
        queries, pictures, copies[:, SCORE], copies[:, :6], np.flatnonzero(counts >= crowd)
    )


def _nearest(query: Bytes, shelves: Sequence[Shelf], count: int) -> list[Hit]:
    """Rank look-alikes of the whole frame as the `similar` recipe does, below every copy."""
    from haarpoon.signature.outline import resemblance

    views, hits = as_views(query), []
    asked = _outlines(views[:1])[0]
    for shelf in shelves:
        effort = NEAREST._replace(length=max(NEAREST.length, 2 * count))
        if effort.length >= len(shelf.owners):
            rows = np.flatnonzero(shelf.alive)
        else:
            listed = short_lists(views, np.arange(1), shelf, effort)[0, :, ROW]
            rows = listed[: np.argmax(np.append(listed, -1) == -1)].astype(np.intp)
        scores = resemblance(asked, _outlines(as_views(shelf.rows)[rows])) if len(rows) else rows
        pairs = zip(shelf.owners[rows].tolist(), scores.tolist(), strict=True)
        hits += [Hit(picture, 0.96 * COPY_SCORE * score, False, None) for picture, score in pairs]
    return hits


def _outlines(views: Array) -> Bytes:
    from haarpoon.signature.outline import outlines

    luma = np.where(views["backdrop"][:, None] == FLAT, np.uint8(128), views["luma"])
    chroma = views["chroma"].reshape(-1, 2, COLOR_SIDE, COLOR_SIDE)
    return outlines(luma.reshape(-1, SIDE, SIDE), chroma)
