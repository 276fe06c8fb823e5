"""From links to stars: the largest picture takes all that match it, then the next largest."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

import numpy as np

from haarpoon.arrays import Array, among
from haarpoon.dupes.collection import Member, Star
from haarpoon.dupes.links import Links
from haarpoon.entries import Entry
from haarpoon.matching.matcher import IN_PLACE, Hit, best_of_each, reversed_hit, rounded
from haarpoon.postings.shelf import Shelf

Allows = Callable[[Entry, Entry, Hit], bool]
Search = Callable[[int, list[Shelf]], list[Hit]]


def itself(picture: int) -> Hit:
    return Hit(picture, 1.0, True, IN_PLACE)


def linked(links: Iterable[Links]) -> set[int]:
    ends = [found.links[end] for found in links for end in ("query", "stored")]
    return set(np.unique(np.concatenate(ends)).tolist())


def stars(
    entries: Mapping[int, list[Entry]],
    links: Sequence[Links],
    shelves: Sequence[Shelf],
    search: Search,
    allows: Allows,
) -> Iterator[Star]:
    """Group the linked and repeated pictures, which are the keys of `entries`.

    A center in a crowd has too few links, so it searches again among the pictures still free.
    """
    neighbors, free = _Neighbors(np.concatenate([found.links for found in links])), set(entries)
    crowded = {picture for found in links for picture in found.crowded.tolist()}
    ids = np.array(sorted(free), np.int64)
    open_shelves = [s._replace(alive=s.alive & among(s.owners, ids)) for s in shelves if crowded]

    def take(picture: int) -> None:
        free.remove(picture)
        for shelf in open_shelves:
            shelf.alive[slice(*shelf.owners.searchsorted((picture, picture + 1)))] = False

    def rank(picture: int) -> tuple[int, int, int]:
        entry = entries[picture][0]
        return -entry.width * entry.height, -entry.size, picture

    for center in sorted(entries, key=rank):
        if center not in free:
            continue
        take(center)
        hits = neighbors.of(center, free)
        if center in crowded:
            hits += [reversed_hit(hit, hit.picture) for hit in search(center, open_shelves)]
        star = [Member(entries[center], itself(center))]
        for hit in best_of_each(hits):
            if allows(entries[center][0], entries[hit.picture][0], hit):
                take(hit.picture)
                star.append(Member(entries[hit.picture], rounded(hit)._replace(picture=center)))
        if len(star) > 1 or len(entries[center]) > 1:
            yield star


class _Neighbors:
    def __init__(self, links: Array) -> None:
        self._links = links
        self._places: dict[int, list[tuple[int, int]]] = defaultdict(list)
        ends = zip(links["query"].tolist(), links["stored"].tolist(), strict=True)
        for place, (query, stored) in enumerate(ends):
            self._places[query].append((stored, place))
            self._places[stored].append((query, place))

    def of(self, center: int, free: set[int]) -> list[Hit]:
        """Return the free pictures linked to a center, each posed as a query of it."""
        hits = []
        for other, place in self._places.get(center, ()):
            if other in free:
                link = self._links[place]
                hit = Hit(other, float(link["score"]), True, tuple(link["pose"].tolist()))
                hits.append(hit if link["stored"] == center else reversed_hit(hit, other))
        return hits
