"""A search for one picture in a scope: from its signature to matches under keys."""

from dataclasses import dataclass

from haarpoon.entries import FEATURES, picture_id
from haarpoon.errors import InputError
from haarpoon.imaging.inputs import Picture, content_of, resolve
from haarpoon.indexing.scope import Scope
from haarpoon.matching.matcher import Hit, region_of, rounded, transform_of
from haarpoon.matching.recipes import Recipe, Shelves, Signature
from haarpoon.results import Match

SIMILAR_LIMIT = 20


@dataclass(frozen=True, slots=True)
class Searcher:
    recipe: Recipe
    scope: Scope
    limit: int | None
    similar: bool
    min_score: float

    def __post_init__(self) -> None:
        if self.limit is not None and not (hasattr(self.limit, "__index__") and self.limit >= 1):
            raise InputError(f"limit is {self.limit!r}: give a whole number, 1 or more")

    @property
    def nearest(self) -> int:
        """How many hits to fill the list up to; 0 lists only copies."""
        ranks = self.similar or not self.recipe.judges_copies
        return (self.limit or SIMILAR_LIMIT) if ranks else 0

    def picture(self, picture: Picture, untrusted: bool = False) -> list[Match]:
        digest, shelves = None, self.scope.shelves()
        if self.recipe.judges_copies:
            content = content_of(picture)
        else:
            content, digest = resolve(picture)
        partial = bool(shelves.get(FEATURES))
        query, _ = self.recipe.sign(content, partial=partial, untrusted=untrusted)
        return self.signature(query, digest, shelves)

    def signature(self, query: Signature, digest: bytes | None, shelves: Shelves) -> list[Match]:
        return self.matches(self.recipe.search(query, shelves, self.nearest), digest)

    def matches(self, hits: list[Hit], digest: bytes | None) -> list[Match]:
        """Under a recipe that only ranks, the copy is the picture with the query's `digest`."""
        limit = self.limit
        if not limit and self.nearest and len(hits) <= SIMILAR_LIMIT:
            limit = SIMILAR_LIMIT  # More hits than that are all copies, and every copy is listed.
        if digest and not self.recipe.judges_copies:
            own = picture_id(digest)
            hits = [Hit(own, 1.0, True, None), *(hit for hit in hits if hit.picture != own)]
        hits = [hit for hit in map(rounded, hits) if hit.score >= self.min_score]
        entries = self.scope.entries([hit.picture for hit in hits]) if hits else {}
        matches: dict[str, Match] = {}
        for picture, score, is_copy, pose in hits:
            for entry in entries.get(picture, ()):
                transform = pose and transform_of(pose, entry.width / entry.height)
                match = Match(entry.key, score, is_copy, transform, pose and region_of(pose))
                matches.setdefault(entry.key, match)
        return list(matches.values())[:limit]
