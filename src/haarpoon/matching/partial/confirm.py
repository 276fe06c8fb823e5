"""The verdict on a map between two pictures: is one a copy of a part of the other?"""

import numpy as np

from haarpoon.arrays import Array
from haarpoon.matching.matcher import COPY_SCORE, Pose
from haarpoon.matching.partial.agreement import Agreement
from haarpoon.matching.partial.frames import Frames
from haarpoon.matching.partial.overlay import Overlay
from haarpoon.matching.partial.rows import Described

_LEAST_SHARE = 0.42  # of one of the pictures, that the other must show
_HOPELESS = 0.3  # a correlation that refining would not raise enough
_PERSPECTIVE_INLIERS = 8
_PLAIN, _PLAIN_INLIERS = 0.6, 6  # under this density, so many features should agree
_DENSE = 0.75  # the density of a part that can stand for a match while the rest does not


def confirm(
    stored: Described, query: Described, matrix: Array, inliers: int
) -> tuple[float, Pose] | None:
    """Refine a map from the stored picture's points to the query's, and score it if it holds."""
    if Frames(stored, query, matrix).share < _LEAST_SHARE:
        return None
    overlay = Overlay(stored, query, matrix)
    if overlay.correlation < _HOPELESS:
        return None
    overlay.refine(perspective=inliers >= _PERSPECTIVE_INLIERS)
    frames, agreement = Frames(stored, query, overlay.matrix), Agreement.of(overlay)
    if frames.share < _LEAST_SHARE:
        return None
    margin = _margin(agreement, frames, inliers)
    for part in (agreement.trimmed(), agreement.without_block(overlay)) if not margin else ():
        if part.density >= _DENSE and part.inside.sum() >= _LEAST_SHARE * overlay.smaller_area:
            margin = max(margin, _margin(part, frames, inliers))
    if not margin:
        return None
    likeness = margin * max(0.0, overlay.correlation)
    return COPY_SCORE + (1 - COPY_SCORE) * likeness, frames.pose()


def _margin(agreement: Agreement, frames: Frames, inliers: int) -> float:
    """Return up to 1 for a copy. Its pixels may differ the less, the less else speaks for it."""
    flaw, density, square = agreement.flaw(), agreement.density, frames.are_square()
    # A camera that moved tilts the frame, gains on one side and loses on the other.
    if flaw >= 1 or (not (square and density >= _DENSE) and frames.both_show_more()):
        return 0.0
    tolerance = 1.0 if square else 0.6
    # Text too small for the thumbnails still changes the features.
    tolerance *= float(np.interp(inliers / frames.feature_count(), (0.15, 0.4), (0.2, 1.0)))
    if inliers < _PLAIN_INLIERS and density < _PLAIN:  # simple shapes look alike by chance
        tolerance *= 0.6 if inliers >= _PLAIN_INLIERS - 2 else 0.0
    return 1 - flaw / tolerance if flaw < tolerance else 0.0
