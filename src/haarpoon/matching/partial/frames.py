"""How two pictures' frames lie under a map from the stored picture's points to the query's."""

import itertools

import cv2
import numpy as np

from haarpoon.arrays import Array
from haarpoon.matching.matcher import Pose
from haarpoon.matching.partial.overlay import slopes
from haarpoon.matching.partial.rows import Described

_CORNERS = np.array([[-0.5, -0.5], [0.5, -0.5], [0.5, 0.5], [-0.5, 0.5]])
_MOST_ZOOM = 5.0
_SQUARE = 0.008  # radians by which an edge may lean and still count as level or upright
_SKEW = 0.03  # radians by which a corner may differ from a right angle
_CONTAINED = 0.99
_VISIBLE = 4.0  # gray levels a pixel
_RIM = 5  # pixels


class Frames:
    """The overlap of two frames, as its corners in each picture."""

    def __init__(self, stored: Described, query: Described, matrix: Array) -> None:
        self._pictures = stored, query
        self._outline = _mapped(matrix, _CORNERS * stored.extent)
        self.share = 0.0  # of the picture that lies more inside the other
        zoom = np.sqrt(cv2.contourArea(self._outline))
        if cv2.isContourConvex(self._outline) and 1 / _MOST_ZOOM < zoom < _MOST_ZOOM:
            corners = _clipped(self._outline, query.extent / 2)
            if len(corners) > 2:
                self._corners = _mapped(np.linalg.inv(matrix), corners), corners
                self.share = max(map(cv2.contourArea, self._corners))

    def are_square(self) -> bool:
        """Are the frames' edges parallel, as cropping and pasting leave them?"""
        edges = np.abs(self._outline - np.roll(self._outline, 1, axis=0))
        return bool((edges.min(axis=1) <= _SQUARE * edges.max(axis=1)).all())

    def both_show_more(self) -> bool:
        """Does each picture show something beyond the other? A rotation's fill shows nothing."""
        edges = (self._outline - np.roll(self._outline, 1, axis=0)) @ (1, 1j)
        is_skewed = np.abs(np.cos(np.angle(edges / np.roll(edges, 1)))).max() > _SKEW
        if is_skewed and self.share < _CONTAINED:  # no rotation, so even a thin rim counts
            return True
        return all(map(_shows_more, self._pictures, self._corners))

    def feature_count(self) -> int:
        """Count the places with a feature in the overlap, in the picture that has fewer."""
        counts = []
        for picture, corners in zip(self._pictures, self._corners, strict=True):
            places = {(x, y) for x, y in picture.points[:, :2].tolist()}
            counts.append(sum(cv2.pointPolygonTest(corners, at, False) > 0 for at in places))
        return max(1, min(counts))

    def pose(self) -> Pose:
        """Return the affine map, in fractions of the sides, that best fits the corners."""
        source, target = (
            corners / picture.extent + 0.5
            for picture, corners in zip(self._pictures, self._corners, strict=True)
        )
        terms = np.linalg.lstsq(np.column_stack([source, np.ones(len(source))]), target)[0]
        a, b, c, d, e, f = terms.T.ravel().tolist()
        return a, b, c, d, e, f


def _shows_more(picture: Described, corners: Array) -> bool:
    covered = np.zeros(picture.thumbnail.shape, np.uint8)
    outline = np.rint(_mapped(picture.to_pixels, corners)).astype(np.int32)
    cv2.fillConvexPoly(covered, outline, [1])
    beyond = cv2.dilate(covered, np.ones((_RIM, _RIM), np.uint8)) == 0
    visible = np.hypot(*slopes(cv2.blur(picture.thumbnail, (3, 3))))[beyond] > _VISIBLE
    return bool(visible.sum() > 0.003 * covered.size and visible.mean() > 0.2)


def _clipped(outline: Array, reach: Array) -> Array:
    """Cut a convex outline to a centered box. OpenCV's intersection fails where edges coincide."""
    corners = outline.tolist()
    for axis, sign in itertools.product((0, 1), (1, -1)):
        edges, corners = zip(corners, corners[1:] + corners[:1], strict=True), []
        for a, b in edges:
            over_a, over_b = sign * a[axis] - reach[axis], sign * b[axis] - reach[axis]
            if over_a <= 0:
                corners.append(a)
            if over_a * over_b < 0:
                share = over_a / (over_a - over_b)
                corners.append([p + share * (q - p) for p, q in zip(a, b, strict=True)])
    return np.array(corners, np.float32)


def _mapped(matrix: Array, points: Array) -> Array:
    return np.asarray(cv2.perspectiveTransform(points[None].astype(np.float32), matrix)[0])
