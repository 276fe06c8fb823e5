"""What every way of matching offers to the index."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, Protocol

from haarpoon.arrays import Bytes
from haarpoon.postings.shelf import Shelf, Track
from haarpoon.results import Region, Transform

# (a, b, c, d, e, f): the point (x, y) of the stored picture lies at (ax + by + c, dx + ey + f)
# in the query. Both are upright, with x and y in fractions of their own width and height.
Pose = tuple[float, float, float, float, float, float]
IN_PLACE: Pose = (1.0, 0.0, 0.0, 0.0, 1.0, 0.0)
COPY_SCORE = 0.25  # every copy scores at least this


class Hit(NamedTuple):
    """A stored picture that a matcher found."""

    picture: int
    score: float
    is_copy: bool
    pose: Pose | None


class Matcher(Track, Protocol):
    """Signs pictures and searches shelves of their signatures."""

    decode_side: int  # pictures may be decoded at a reduced size whose sides reach this

    def sign(self, pixels: Bytes) -> Bytes:
        """Map upright [height, width, 1, 3 or 4] pixels to [row, row_bytes] bytes."""
        ...

    def search(self, query: Bytes, shelves: Sequence[Shelf], nearest: int) -> list[Hit]:
        """Find every copy of a signature, and other pictures up to `nearest` hits, best first.

        Each picture is listed once. Ties go to the lower id.
        """
        ...


def best_of_each(hits: Iterable[Hit]) -> list[Hit]:
    """Keep each picture's best hit, and rank them."""
    best: dict[int, Hit] = {}
    for hit in sorted(hits, key=lambda hit: (-hit.score, hit.picture, hit.pose or ())):
        best.setdefault(hit.picture, hit)
    return list(best.values())


def rounded(hit: Hit) -> Hit:
    """Round a score as users see it, and as their `min_score` means it."""
    return hit._replace(score=round(hit.score, 3))


def reversed_hit(hit: Hit, query: int) -> Hit:
    """Return the hit that the found picture would have had on the query."""
    return Hit(query, hit.score, hit.is_copy, hit.pose and inverse(hit.pose))


def transform_of(pose: Pose, stored_aspect: float) -> Transform:
    """Say how a pose mirrors and turns a stored picture of this width over height."""
    a, b, _, d, e, _ = pose
    mirrored = a * e < b * d
    # The query's own aspect scales a and b alike, so they give the angle without it.
    degrees = math.degrees(math.atan2(b * stored_aspect, -a if mirrored else a))
    quarters = 90 * round(degrees / 90)
    return Transform(mirrored, round(degrees if abs(degrees - quarters) > 1.5 else quarters) % 360)


def region_of(pose: Pose) -> Region:
    """Return the box of the stored picture that the query shows."""
    a, b, c, d, e, f = inverse(pose)
    xs, ys = (c, a + c, b + c, a + b + c), (f, d + f, e + f, d + e + f)
    left, top, right, bottom = (
        round(min(max(edge, 0.0), 1.0), 2) + 0.0 for edge in (min(xs), min(ys), max(xs), max(ys))
    )
    return left, top, right, bottom


def area_of(pose: Pose) -> float:
    """Return the stored picture's area over the query's, where it lies."""
    return abs(pose[0] * pose[4] - pose[1] * pose[3])


def inverse(pose: Pose) -> Pose:
    a, b, c, d, e, f = pose
    area = a * e - b * d
    return e / area, -b / area, (b * f - c * e) / area, -d / area, a / area, (c * d - a * f) / area
