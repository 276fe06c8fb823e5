"""Tell apart drawings that only look alike from afar: flags, or stars with 50 and 51 points."""

import numpy as np
from PIL import Image

from haarpoon.arrays import Array, Bytes
from haarpoon.imaging.decode import decode
from haarpoon.imaging.pixels import image_of

_SIDE = 640  # strokes are compared at no more than this
_ALIKE_FROM_AFAR = 0.7  # correlations
_SHARED_STROKES = 0.6
_MOST_SOLID = 0.02
_FIELD_SIDE, _FIELDS, _MOST_EDGES = 96, 5, 0.12
_OTHER_COLOR = 48  # levels
_MOST_RECOLORED = 0.2


def drawn_apart(a: Bytes, b: Bytes) -> bool:
    """Say whether two RGBA pictures of one size lie in the same place but share few strokes.

    An edit leaves most of a drawing's strokes as they were.
    """
    import cv2

    scale = min(_SIDE / max(a.shape[:2]), 1)
    size = [max(round(side * scale), 1) for side in a.shape[1::-1]]
    if min(size) < 32:
        return False
    inks = [_reduced(np.ascontiguousarray(each[:, :, 3]), size) for each in (a, b)]
    solids = (cv2.erode((ink > 250).view(np.uint8), np.ones((7, 7), np.uint8)) for ink in inks)
    if any(np.count_nonzero(solid) > _MOST_SOLID * solid.size for solid in solids):
        return False  # There is more to them than strokes.
    if _correlation(*(_reduced(ink, [12, 12]) for ink in inks)) < _ALIKE_FROM_AFAR:
        return False  # They may be turned or moved, which this cannot judge.
    first, second = (ink - cv2.blur(ink, (5, 5)) for ink in inks)
    if _correlation(first, second) >= _SHARED_STROKES:
        return False
    (across, down), _ = cv2.phaseCorrelate(first, second)
    moved = np.roll(first, (round(down), round(across)), axis=(0, 1))
    return _correlation(moved, second) < _SHARED_STROKES


def _reduced(ink: Array, size: list[int]) -> Array:
    import cv2

    return np.asarray(cv2.resize(ink, size, interpolation=cv2.INTER_AREA), np.float32)


def _correlation(a: Array, b: Array) -> float:
    a, b = a - a.mean(), b - b.mean()
    return float(np.vdot(a, b) / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-6))


def palette(data: bytes) -> list[tuple[list[int], float]]:
    """Return the colors and shares of a picture that is a few large fields, or else nothing."""
    image = image_of(decode(data, at_least=_FIELD_SIDE).pixels).convert("RGBA")
    small = np.asarray(image.resize((_FIELD_SIDE,) * 2, Image.Resampling.NEAREST))
    codes = small.view(np.uint32)[:, :, 0] * (small[:, :, 3] > 0)
    edges = (codes[1:, 1:] != codes[:-1, :-1]).mean()
    values, counts = np.unique(codes, return_counts=True)
    largest = np.argsort(-counts, kind="stable")[:_FIELDS]
    if edges > _MOST_EDGES or counts[largest].sum() < 0.85 * codes.size:
        return []
    colors = values[largest, None].view(np.uint8).tolist()
    return list(zip(colors, (counts[largest] / codes.size).tolist(), strict=True))


def colored_apart(a: list[tuple[list[int], float]], b: list[tuple[list[int], float]]) -> bool:
    """Say whether either palette has much of a color that the other lacks, as two flags do."""
    return bool(a and b) and any(
        sum(
            share
            for color, share in mine
            if all(np.abs(np.subtract(color, other)).max() > _OTHER_COLOR for other, _ in theirs)
        )
        > _MOST_RECOLORED
        for mine, theirs in ((a, b), (b, a))
    )
