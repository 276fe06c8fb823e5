"""A star's contents, and what their signatures say about them."""

from dataclasses import dataclass
from typing import NamedTuple

from haarpoon.dupes.collection import Collection
from haarpoon.dupes.keeper import Name
from haarpoon.entries import Entry
from haarpoon.matching.matcher import Hit, Pose, area_of, region_of, reversed_hit
from haarpoon.matching.pixels import Check

_SMALL_PART, _NO_SMALL_PART = 0.6, 0.75  # of the area; poses are not exact
_SHRUNK = 1.15  # times the area
_OVERLAP = 0.1  # of a side, by which the frames of trimmed tiles may overlap
_SKIPPED = Check("unchecked", None, "the pixel check was skipped (--quick)")


@dataclass(frozen=True, eq=False, slots=True)
class Version:
    """One content of a star."""

    names: list[Name]  # the best first
    hit: Hit
    is_center: bool

    @property
    def entry(self) -> Entry:
        return self.names[0].entry

    @property
    def standing(self) -> tuple[bool, ...]:
        return self.names[0].standing

    @property
    def area(self) -> int:
        return self.entry.width * self.entry.height


class Finding(NamedTuple):
    """How a copy compares with a keeper. `stays` is None if its content is redundant."""

    hit: Hit
    check: Check
    stays: str | None


class Signatures:
    """The evidence under `quick`, which reads no file."""

    def __init__(self, collection: Collection) -> None:
        self.collection = collection
        self._findings: dict[Version, dict[Version, Finding | None]] = {}
        self._tiled: dict[Version, bool] = {}

    def finding(self, keeper: Version, copy: Version) -> Finding | None:
        """Return None unless the two match directly."""
        known = self._findings.setdefault(keeper, {})
        if copy not in known:
            known[copy] = self._find(keeper, copy)
        return known[copy]

    def _find(self, keeper: Version, copy: Version) -> Finding | None:
        hit: Hit | None = copy.hit
        if copy.is_center:
            hit = reversed_hit(keeper.hit, keeper.entry.picture)
        elif not keeper.is_center:
            hit = self.collection.relate(keeper.entry, copy.entry)
        return hit and self._examined(keeper, copy, hit)

    def _examined(self, keeper: Version, copy: Version, hit: Hit) -> Finding | None:
        return Finding(hit, _SKIPPED, _SKIPPED.reason)

    def surrounds(self, outer: Version, inner: Version) -> str | None:
        """Give the reason to keep the inner picture, if the outer was built around it."""
        if self._frames(outer, inner):
            return "no added border"
        back = self._findings.get(inner, {}).get(outer)
        if back and back.hit.pose and _share(back.hit.pose) < 1 / _NO_SMALL_PART:
            return None  # which spares matching the two the other way round
        found = self.finding(outer, inner)
        if not found or not (pose := found.hit.pose) or _share(pose) > _SMALL_PART:
            return None
        return "the source of a collage" if self._pasted(outer, inner, pose) else None

    def _pasted(self, outer: Version, inner: Version, pose: Pose) -> bool:
        """Without pixels, take for a collage only what shows larger pictures side by side."""
        if outer not in self._tiled:
            tiles = [
                region_of(found.hit.pose)
                for other, found in self._findings[outer].items()
                if found and found.hit.pose and _is_shrunk(outer, other, found.hit.pose)
            ]
            self._tiled[outer] = len(tiles) > 1 and any(
                min(tile[axis + 2] for tile in tiles) - max(tile[axis] for tile in tiles) < _OVERLAP
                for axis in (0, 1)
            )
        return self._tiled[outer] and _is_shrunk(outer, inner, pose)

    def _frames(self, outer: Version, inner: Version) -> bool:
        """Is one just the other, at no larger a size, with a border or a caption bar added?"""
        if inner.area >= outer.area or not (box := self.collection.inner_box(outer.entry)):
            return False
        share = (box[2] - box[0]) * (box[3] - box[1])
        if inner.area <= 0.85 * share * outer.area:
            return False
        found = self.finding(outer, inner)
        if not found or not found.hit.pose or found.check.verdict not in ("edited", "unchecked"):
            return False
        edges = zip(region_of(found.hit.pose), box, strict=True)
        return all(abs(shown - edge) < 0.03 for shown, edge in edges)

    def richness(self, version: Version) -> tuple[int, int]:
        return 0, 0

    def damaged(self, version: Version) -> bool:
        return False


def _is_shrunk(outer: Version, inner: Version, pose: Pose) -> bool:
    """Is the inner picture a small part of the outer, with more pixels than its place there?"""
    return _share(pose) <= _SMALL_PART and inner.area > _SHRUNK * _share(pose) * outer.area


def _share(pose: Pose) -> float:
    """Return the query's area over the stored picture's, where it lies."""
    return 1 / area_of(pose)
