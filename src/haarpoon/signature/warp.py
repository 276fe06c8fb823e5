"""Affine resampling of views. Coordinates run from -1 to 1 across a view."""

import numpy as np

from haarpoon.arrays import Array, Bytes, Floats
from haarpoon.jit import subroutine
from haarpoon.signature.layout import SIDE

HALF = SIDE // 2
# (a, b, c, d, e, f) maps (x, y) to (ax + by + c, dx + ey + f).
Affine = tuple[float, float, float, float, float, float]
f32 = np.float32


def _centers(side: int) -> Floats:
    ticks = (2 * np.arange(side, dtype=f32) + 1) / side - 1
    return np.array([np.tile(ticks, side), np.repeat(ticks, side)])


_CENTERS = np.ascontiguousarray(np.hstack([_centers(HALF), _centers(SIDE)]))


@subroutine
def centers(side: int) -> tuple[Floats, Floats]:
    """Return the x and y of each pixel of a view at half or full size."""
    first = 0 if side == HALF else HALF * HALF
    return _CENTERS[0][first : first + side * side], _CENTERS[1][first : first + side * side]


@subroutine
def compose(outer: Affine, inner: Affine) -> Affine:
    a, b, c, d, e, f = outer
    g, h, i, j, k, m = inner
    return (
        a * g + b * j,
        a * h + b * k,
        a * i + b * m + c,
        d * g + e * j,
        d * h + e * k,
        d * i + e * m + f,
    )


@subroutine
def affine_at(table: Array, row: int) -> Affine:
    terms = table[row]
    return terms[0], terms[1], terms[2], terms[3], terms[4], terms[5]


@subroutine
def pack_corners(levels: Bytes, side: int, corners: Array) -> None:
    """Pack each pixel with its right, lower and diagonal neighbors, so a sample is one load."""
    right, below, across = levels[1:], levels[side:], levels[side + 1 :]
    for k in range(side * side - side - 1):
        corners[k] = levels[k] | right[k] << 8 | below[k] << 16 | across[k] << 24


@subroutine
def warp(corners: Array, source: int, pose: Affine, side: int, spare: Floats, out: Floats) -> None:
    """Sample packed pixels bilinearly at pose(center) of each of side x side pixels.

    Edges repeat outward. Afterwards `spare[0]` is 1 where a sample fell inside, and else 0.
    """
    xs, ys = centers(side)
    inside, across, down, picks = spare[0], spare[1], spare[2], spare[3].view(np.uint32)
    # Three simple loops vectorize where one would not.
    _locate(xs, ys, pose[0], pose[1], pose[2], source, across)
    _locate(xs, ys, pose[3], pose[4], pose[5], source, down)
    low, high, last = f32(-0.5), f32(source - 0.5), f32(source - 1.001)
    for k in range(side * side):
        x, y = across[k], down[k]
        inside[k] = f32(1) if (x >= low) & (x <= high) & (y >= low) & (y <= high) else f32(0)
        x, y = x if x > 0 else f32(0), y if y > 0 else f32(0)  # also catches NaN
        x, y = x if x < last else last, y if y < last else last
        left, top = f32(np.int32(x)), f32(np.int32(y))
        across[k], down[k], picks[k] = x - left, y - top, np.int32(top * f32(source) + left)
    for k in range(side * side):
        picks[k] = corners[picks[k]]
    for k in range(side * side):
        four = picks[k]
        a, b = f32(np.int32(four & 255)), f32(np.int32(four >> 8 & 255))
        c, d = f32(np.int32(four >> 16 & 255)), f32(np.int32(four >> 24))
        upper = a + across[k] * (b - a)
        out[k] = upper + down[k] * (c + across[k] * (d - c) - upper)


@subroutine
def _locate(xs: Floats, ys: Floats, a: float, b: float, c: float, side: int, out: Floats) -> None:
    per_x, per_y, shift = f32(a * side / 2), f32(b * side / 2), f32((c + 1) * side / 2 - 0.5)
    for k in range(len(xs)):
        out[k] = per_x * xs[k] + per_y * ys[k] + shift


@subroutine
def halve(luma: Bytes, half: Floats) -> None:
    """Average a view to 16x16."""
    for k in range(HALF * HALF):
        at = np.uint64(2 * SIDE * (k // HALF) + 2 * (k % HALF))
        below, one = at + np.uint64(SIDE), np.uint64(1)
        half[k] = f32(luma[at] + luma[at + one] + luma[below] + luma[below + one]) / f32(4)
