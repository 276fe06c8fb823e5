"""Tell a collage from the original of a crop. Both contain the other picture, but one has seams."""

import numpy as np
from PIL import Image

from haarpoon.arrays import Array, Bytes
from haarpoon.imaging.decode import decode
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
    size = [min(round(_SIDE / np.hypot(*row)), 16 * _SIDE) + 1 for row in ((a, b), (d, e))]
    around = _sampled(outer, size, places)
    within = _sampled(inner, [_SIDE, _SIDE], np.array([x, y]))
    shown = ((places > 0) & (places < 1)).all(axis=0)
    seams = [
        _has_seam(np.rot90(around, quarters), np.rot90(within, quarters))
        for quarters in range(4)
        if np.rot90(shown, quarters)[_MARGIN - _SLACK, len(along) // 2]
    ]
    return 2 * sum(seams) > len(seams)


def _sampled(data: bytes, size: list[int], places: Array) -> Array:
    """Reduce a picture to `size`, and read its colors at [x or y, row, column] fractions."""
    pixels: Bytes = decode(data, at_least=max(size)).pixels
    image = Image.fromarray(pixels[:, :, 0] if pixels.shape[2] == 1 else pixels)
    small = np.asarray(image.resize(size, Image.Resampling.BILINEAR).convert("RGB"), np.int16)
    columns, rows = (
        (place * side).astype(int).clip(0, side - 1)
        for place, side in zip(places, size, strict=True)
    )
    return np.asarray(small[rows, columns])


def _has_seam(around: Array, within: Array) -> bool:
    """Look near the top for a line that the inner picture lacks. A tile may be trimmed."""
    lines, own = _lines(around), _lines(within)
    return any(
        lines[row] > _STANDS_OUT * (np.median(lines[max(row - 6, 0) : row + 7]) + _GRAIN)
        and lines[row] > _STANDS_OUT * own[row - _SLACK : row + _SLACK + 1].max()
        for row in range(_MARGIN - 1 - _SLACK, _MARGIN + _SIDE // 4)
    )


def _lines(cells: Array) -> Array:
    """Return the usual contrast across each of the upper rows."""
    upper = cells[: len(cells) // 2, _MARGIN:-_MARGIN]
    return np.asarray(np.median(np.abs(upper[2:] - upper[:-2]).max(axis=2), axis=1))
