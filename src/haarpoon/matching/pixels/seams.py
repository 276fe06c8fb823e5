"""Tell a collage from the original of a crop. Both contain the other picture, but one has seams."""

import numpy as np
from PIL import Image

from haarpoon.arrays import Array
from haarpoon.imaging.decode import decode
from haarpoon.imaging.pixels import image_of
from haarpoon.matching.matcher import Pose, inverse

_SIDE, _MARGIN = 96, 8  # cells across the inner picture, and around it
_SLACK = 3  # cells by which a pose may be off
_STANDS_OUT, _GRAIN = 1.8, 3  # times the nearby lines' contrast, with that many levels added


def pasted(outer: bytes, inner: bytes, pose: Pose) -> bool:
    """Say whether the outer picture breaks off around the inner one, instead of going on.

    `pose` leads from the outer picture to the inner. Raises PictureError.
    """
    a, b, c, d, e, f = inverse(pose)
    along = (np.arange(-_MARGIN, _SIDE + _MARGIN) + 0.5) / _SIDE
    x, y = np.meshgrid(along, along)
    places = np.array([a * x + b * y + c, d * x + e * y + f])
    beyond = ((places > 0) & (places < 1)).all(axis=0)
    # A side that lies along the outer picture's own edge tells nothing.
    sides = [side for side in range(4) if np.rot90(beyond, side)[_MARGIN - _SLACK, len(x) // 2]]
    size = [min(round(_SIDE / np.hypot(*row)), 16 * _SIDE) + 1 for row in ((a, b), (d, e))]
    lines = _lines(_sampled(outer, size, places))[sides]
    # A tile may be trimmed, so its seams may lie well inside the inner picture's frame.
    rows = np.arange(_MARGIN - 1 - _SLACK, _MARGIN + _SIDE // 4)
    usual = _median(lines[:, _near(rows, 2 * _SLACK)])
    seams = lines[:, rows] > _STANDS_OUT * (usual + _GRAIN)
    if 2 * seams.any(axis=1).sum() <= len(sides):
        return False
    own = _lines(_sampled(inner, [_SIDE, _SIDE], np.array([x, y])))[sides]
    seams &= lines[:, rows] > _STANDS_OUT * own[:, _near(rows, _SLACK)].max(axis=2)
    return bool(2 * seams.any(axis=1).sum() > len(sides))


def _sampled(data: bytes, size: list[int], places: Array) -> Array:
    """Reduce a picture to `size`, and read [channel, row, column] at these x and y fractions."""
    image = image_of(decode(data, at_least=min(size)).pixels)
    small = np.asarray(image.resize(size, Image.Resampling.BILINEAR).convert("RGB"), np.int16)
    columns, rows = (
        (place * side).astype(int).clip(0, side - 1)
        for place, side in zip(places, size, strict=True)
    )
    return np.asarray(small.reshape(-1, 3).T.take(rows * size[0] + columns, axis=1))


def _lines(cells: Array) -> Array:
    """Return [side, row]: the usual contrast across the lines that run along each side."""
    halves = np.array(
        [np.rot90(cells, side, (1, 2))[:, : _SIDE // 2, _MARGIN:-_MARGIN] for side in range(4)]
    )
    return _median(np.abs(halves[:, :, 2:] - halves[:, :, :-2]).max(axis=1))


def _near(rows: Array, reach: int) -> Array:
    return np.asarray(np.maximum(rows[:, None] + np.arange(-reach, reach + 1), 0))


def _median(values: Array) -> Array:
    return np.sort(values)[..., values.shape[-1] // 2]
