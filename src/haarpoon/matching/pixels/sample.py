"""A few busy 8x8 blocks of a copy, on which a claim is tried before the whole picture is."""

from copy import copy as shallow_copy

import numpy as np
from numpy.lib.stride_tricks import as_strided

from haarpoon.arrays import Array, Bytes, Floats, Ints
from haarpoon.matching.pixels.encoding import Encoding
from haarpoon.matching.pixels.kernels import DCT_2D, LUMA

_LUMA = {1: np.ones(1, np.float32), 3: LUMA}
_CANDIDATES = 20  # blocks a side, at least, among which the busy ones are sought
# How far rounding to whole levels commonly moves a coefficient. Ties all go up, which adds up.
_ROUNDING = np.array([3] + [0.9] * 63, np.float32)


def luma_patches(pixels: Bytes, tops: Ints, lefts: Ints, shape: tuple[int, int]) -> Floats:
    """Cut out [patch, height, width] luma."""
    height, width, channels = pixels.shape
    windows = as_strided(
        pixels,
        (height - shape[0] + 1, width - shape[1] + 1, *shape, channels),
        pixels.strides[:2] + pixels.strides,
    )
    patches = windows[tops, lefts].reshape(-1, channels).astype(np.float32)
    return np.asarray(patches @ _LUMA[channels]).reshape(-1, *shape)


def spectra(blocks: Floats) -> Floats:
    """Map [..., 8, 8] blocks to their [..., 64] orthonormal DCT, as JPEG takes it."""
    return np.asarray(blocks.reshape(*blocks.shape[:-2], 64) @ DCT_2D)


def busy_blocks(pixels: Bytes, count: int, margin: int) -> tuple[Ints, Ints]:
    """Pick the corners of blocks on the JPEG grid. The first few already span the picture."""
    lines = []
    for side in pixels.shape[:2]:
        blocks = side // 8 - 2 * margin
        kept = min(blocks, max(_CANDIDATES, blocks // 4))
        lines.append(8 * (margin + (2 * np.arange(kept) + 1) * blocks // (2 * kept)))
    rows, columns = np.divmod(np.arange(len(lines[0]) * len(lines[1])), len(lines[1]))
    tops, lefts = lines[0][rows], lines[1][columns]
    blocks = luma_patches(pixels, tops, lefts, (8, 8)).reshape(-1, 64)
    detail = np.abs(blocks[:, 9:] - blocks[:, :-9]).sum(axis=1)
    # Clipping to black or white breaks the bounds of the quantization.
    detail[(blocks.max(axis=1) > 252) | (blocks.min(axis=1) < 2)] /= 8
    sector = rows * 3 // len(lines[0]) * 3 + columns * 3 // len(lines[1])
    order = np.lexsort((-detail, sector))
    rank = np.arange(len(order)) - np.searchsorted(sector[order], sector[order])
    chosen = order[np.argsort(-detail[order] / (1 + rank), kind="stable")[:count]]
    return tops[chosen], lefts[chosen]


def median(values: Array) -> float:
    return float(np.sort(values)[len(values) // 2])  # np.median takes ten times as long


class Blocks:
    """Busy blocks of a copy: their corners, their luma spectra and the steps that made those."""

    def __init__(self, copy: Bytes, encoding: Encoding, count: int, margin: int) -> None:
        self.corners = tops, lefts = busy_blocks(copy, count, margin)
        self.steps = encoding.steps[0] if encoding.bounded else np.full(64, 6, np.float32)
        if stored := encoding.coefficients:
            self.seen = stored[0][tops // 8, :, lefts // 8] * self.steps
            self.seen[:, 0] += 1024
        else:
            self.seen = spectra(luma_patches(copy, tops, lefts, (8, 8)))

    def first(self, count: int) -> "Blocks":
        part = shallow_copy(self)
        part.corners = self.corners[0][:count], self.corners[1][:count]
        part.seen = self.seen[:count]
        return part


def overshoot(errors: Floats, steps: Floats) -> Floats:
    """Return how far each block's [..., 64] errors lie outside the quantization intervals."""
    beyond = np.maximum(np.abs(errors) - (steps / 2 + _ROUNDING), 0)
    return np.asarray(np.sqrt(np.einsum("...k,...k->...", beyond, beyond)))
