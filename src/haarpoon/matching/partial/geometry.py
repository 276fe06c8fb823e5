"""From two pictures' features to the maps that may carry one onto the other."""

import math
from collections.abc import Iterator

import numpy as np

from haarpoon.arrays import Array, Floats, Ints, Mask
from haarpoon.distances.metrics import GCL
from haarpoon.jit import kernel, subroutine

_DISTANCE = GCL(alpha=1, beta=32)
RATIO = 0.9  # of the distances to the nearest neighbor and the next

_LEAST_INLIERS = 2
_GUESSES = 2  # a watermark's features may outnumber the picture's own
_MOST_TURN = 0.45  # radians by which a pair may differ from a map
_MOST_ZOOM = 1.5
_AFFINE_INLIERS = 8


def correspondences(stored: Floats, query: Floats) -> Ints:
    """Pair vectors by the ratio test. Returns [pair, (stored, query)], the clearest first."""
    if len(stored) < 2 or not len(query):
        return np.empty((0, 2), np.int64)
    distances, rows = _DISTANCE.nearest(query, stored, k=2)
    ratios = distances[:, 0] / np.maximum(distances[:, 1], 1e-9)
    asking = np.argsort(ratios, kind="stable")[: np.count_nonzero(ratios <= RATIO)]
    return np.stack([rows[asking, 0], asking], axis=1)


def guesses(stored: Floats, query: Floats) -> Iterator[tuple[Array, int]]:
    """Yield 3x3 maps from paired [n, 4] points of `stored` to `query`, and their inlier counts.

    This is RANSAC with nothing left to chance: one pair fixes a similarity, so all are tried.
    """
    source, target = (points[:, 0] + 1j * points[:, 1].astype(float) for points in (stored, query))
    zooms = query[:, 2] / stored[:, 2] * np.exp(1j * (query[:, 3] - stored[:, 3]).astype(float))
    left = _distinct(source, target)
    for _ in range(_GUESSES):
        inliers, zoom, shift = _consensus(source, target, zooms, left)
        count = np.count_nonzero(inliers)
        if count < _LEAST_INLIERS:
            return
        matrix = np.array(
            [[zoom.real, -zoom.imag, shift.real], [zoom.imag, zoom.real, shift.imag], [0, 0, 1]]
        )
        if count >= _AFFINE_INLIERS:
            # Least squares on what the similarity leaves, damped for points along a line.
            places = np.column_stack([stored[inliers, :2], np.ones(count)])
            errors = query[inliers, :2] - places @ matrix[:2].T
            normal = places.T @ places + np.diag([0.003, 0.003, 0])
            matrix[:2] += np.linalg.solve(normal, places.T @ errors).T
        yield matrix, int(count)
        left &= ~inliers


@kernel
def _distinct(source: Array, target: Array) -> Mask:
    """Keep the first pair at each place. SIFT repeats a point for each of its directions."""
    kept = np.ones(len(source), np.bool_)
    for i in range(len(source)):
        for j in range(i):
            if kept[j] and (source[i] == source[j] or target[i] == target[j]):
                kept[i] = False
    return kept


@kernel
def _consensus(
    source: Array, target: Array, zooms: Array, usable: Mask
) -> tuple[Mask, complex, complex]:
    """Find the most pairs with target ≈ zoom·source + shift, all as complex numbers."""
    best, inliers = np.zeros(len(source), np.bool_), np.zeros(len(source), np.bool_)
    most, best_zoom, best_shift = 0, 1 + 0j, 0j
    for seed in range(len(source)):
        if not usable[seed] or best[seed]:
            continue
        zoom, origin, image, count = zooms[seed], source[seed], target[seed], 0
        # One pair's size and angle are rough, so the slack first grows quickly with distance.
        for slack in (0.3, 0.15, 0.1):
            near, count = 0.02 * max(1.0, abs(zoom)), 0
            for k in range(len(source)):
                reach = zoom * (source[k] - origin)
                miss = _square(target[k] - image - reach)
                close = miss < near * near + slack * slack * _square(reach)
                inliers[k] = usable[k] and close and _alike(zooms[k] / zoom)
                count += inliers[k]
            if count < 2:
                break
            zoom, origin, image = _fit(source, target, zooms, inliers, count)
        if count > most:
            most, best_zoom, best_shift = count, zoom, image - zoom * origin
            best, inliers = inliers, best
    return best, best_zoom, best_shift


@subroutine
def _fit(
    source: Array, target: Array, zooms: Array, inliers: Mask, count: int
) -> tuple[complex, complex, complex]:
    """Return the least-squares zoom and both centers. Close points lean on their own zooms."""
    origin = image = 0j
    for k in range(len(source)):
        if inliers[k]:
            origin, image = origin + source[k] / count, image + target[k] / count
    product, spread, lean = 0j, 0.0, 0.001
    for k in range(len(source)):
        if inliers[k]:
            product += (target[k] - image) * (source[k] - origin).conjugate() + lean * zooms[k]
            spread += _square(source[k] - origin) + lean
    return product / spread, origin, image


@subroutine
def _alike(ratio: complex) -> bool:
    length = math.sqrt(_square(ratio))
    return 1 / _MOST_ZOOM < length < _MOST_ZOOM and ratio.real > length * math.cos(_MOST_TURN)


@subroutine
def _square(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag
