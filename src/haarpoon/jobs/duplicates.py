"""A duplicate search from end to end: links, stars, and their judging, with what is cached."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

from haarpoon.dupes import links
from haarpoon.dupes.collection import Member, Star
from haarpoon.dupes.stars import itself, linked, stars
from haarpoon.entries import FEATURES, Entry
from haarpoon.errors import InputError
from haarpoon.indexing.scan import require_present
from haarpoon.indexing.scope import Gathered, Members, Scope, signature_in
from haarpoon.indexing.survey import Surveyor
from haarpoon.indexing.upkeep import add_missing_features
from haarpoon.indexing.work import Spread, Work
from haarpoon.jobs.judging import Rules, judged
from haarpoon.matching.matcher import Hit, rounded
from haarpoon.matching.recipes import Recipe, Shelves
from haarpoon.postings.shelf import Shelf
from haarpoon.results import Group
from haarpoon.sources.folders import below, inside, within
from haarpoon.sources.listing import Listing
from haarpoon.sources.locations import is_remote, real
from haarpoon.storage.store import Store
from haarpoon.workers import batched

_BATCH, _TASK_BATCHES = 32, 64
_RECIPE = Recipe()


def sides(
    surveyor: Surveyor, recipe: Recipe, listing: Listing, against: Listing, partial: bool
) -> tuple[Scope, Scope | None]:
    """Return what to search, and the reference if there is one. No roots mean the whole index."""
    if listing.roots:
        scope = surveyor.look_at(listing, partial)
        if not against.roots:
            return scope, None
        both = _apart(scope, listing.roots, surveyor.look_at(against, partial), against.roots)
        # "No copies" would pass a leak check that has compared nothing.
        for side, roots in zip(both, (listing.roots, against.roots), strict=True):
            if not any(records for _, records in side.parts):
                raise InputError(
                    f"there is no picture to compare in {', '.join(map(os.fsdecode, roots))}: "
                    "check the path, or pass --archives if it holds archives"
                )
        return both
    if against.roots:
        raise InputError("--against needs a path to compare: haarpoon dupes TEST --against TRAIN")
    recipe.require_copies("a duplicate search of the whole index needs")
    if partial:
        add_missing_features(surveyor.index, recipe, surveyor.work, surveyor.on_skip)
    return Members(surveyor.index), None


def find_groups(
    scope: Scope, reference: Scope | None, rules: Rules, cache: Store, work: Work
) -> list[Group]:
    """Group the copies in a scope, or put each with its best match in the reference."""
    scopes = [scope, reference] if reference else [scope]
    with Spread(work, scopes, lambda: cache) as spread:
        if reference:
            listed = _stars_against(scope, reference, rules, spread)
        else:
            listed = _stars(scope, rules, spread, cache)
        return list(judged(listed, scopes, rules, spread, cache))


def _stars(scope: Scope, rules: Rules, spread: Spread, cache: Store) -> list[Star]:
    shelves, name = spread.shelves[0], _RECIPE.name
    found = [_links(track, scope.name, spread, cache) for track in (name, FEATURES)]
    entries = {
        # Equal files that are marked as no duplicates count as one.
        picture: named[:1] if (named[0].digest,) * 2 in rules.distinct else named
        for picture, named in scope.entries(linked(found).union(scope.repeated())).items()
    }

    def search_crowd(center: int, free: list[Shelf]) -> list[Hit]:
        query = signature_in(shelves, center)
        return _RECIPE.search(query, {name: free}) if query else []

    return list(stars(entries, found, shelves.get(name, []), search_crowd, rules.allows))


def _links(track: str, scope: bytes, spread: Spread, cache: Store) -> links.Links:
    if track not in spread.shelves[0]:
        return links.NO_LINKS
    question = b"links %d %b %b" % (links.VERSION, track.encode(), scope)
    cached = cache.recall(question)
    known = links.Links.unpacked(cached) if cached else links.NO_LINKS
    found = links.find_links(track, known, spread)
    if found is not known:
        cache.remember({question: found.packed()})
    return found


def _stars_against(scope: Scope, reference: Scope, rules: Rules, spread: Spread) -> list[Star]:
    assert isinstance(scope, Gathered)
    pictures, done = scope.pictures(), 0
    entries = scope.entries(pictures)
    members: dict[Entry, list[Member]] = defaultdict(list)
    for found in spread.map(_matches, list(batched(pictures, _BATCH)), _TASK_BATCHES):
        for picture, hits in found:
            hits = [itself(picture), *hits]
            keepers = reference.entries(hit.picture for hit in hits)
            for hit in hits:
                keeper = keepers[hit.picture][0] if hit.picture in keepers else None
                if keeper and rules.allows(keeper, entries[picture][0], hit):
                    members[keeper].append(Member(entries[picture], rounded(hit)))
                    break
        done += len(found)
        spread.work.progress("Matching", done, len(pictures))
    return [[Member([k], itself(k.picture)), *members[k]] for k in sorted(members)]


def _matches(scopes: Sequence[Shelves], pictures: list[int]) -> list[tuple[int, list[Hit]]]:
    queries = ((picture, signature_in(scopes[0], picture)) for picture in pictures)
    return [(picture, _RECIPE.search(query, scopes[1])) for picture, query in queries if query]


def narrowed(groups: Iterable[Group], only: str | None) -> list[Group]:
    """Keep the copies that are identical, or at least the same, and order the groups by keeper."""
    if only:
        verdicts = {"identical", only}
        groups = (
            replace(group, copies=tuple(copy for copy in group.copies if copy.verdict in verdicts))
            for group in groups
        )
    return sorted((group for group in groups if group.copies), key=lambda group: group.keep)


def kept_folders(roots: list[bytes]) -> set[bytes]:
    """Return the names by which the files under `--keep` may be reached."""
    if any(map(is_remote, roots)):
        raise InputError("--keep takes folders and files: use --against to keep a whole data set")
    require_present(roots)
    return {*roots, *map(os.path.realpath, roots)}


def _apart(
    first: Gathered, first_roots: list[bytes], second: Gathered, second_roots: list[bytes]
) -> tuple[Gathered, Gathered]:
    """Where one side's path lies in the other's, leave its pictures to the inner one."""
    if {*map(real, first_roots)} & {*map(real, second_roots)}:
        raise InputError("a path is on both sides of --against: give two different ones")

    def without(scope: Gathered, roots: list[bytes], others: list[bytes]) -> Gathered:
        theirs, named = {*map(real, others)}, set(roots)
        inner = {
            below(root) + other.removeprefix(below(true))
            for root, true in zip(roots, map(real, roots), strict=True)
            for other in theirs
            if inside(other, true)
        }
        if not inner:
            return scope
        parts = [
            (
                s,
                [
                    r
                    for r in held
                    if r.container in named or not within(r.container or r.key, inner)
                ],
            )
            for s, held in scope.parts
        ]
        return Gathered(scope.name, parts)

    return without(first, first_roots, second_roots), without(second, second_roots, first_roots)
