"""A first look at two JPEGs of one size, which finds most edits without decoding a pixel."""

import numpy as np

from haarpoon.arrays import Array, Floats
from haarpoon.matching.pixels import kernels
from haarpoon.matching.pixels.encoding import COARSEST_EARLIER, Encoding, standard_steps

_PLAIN = 15.0  # beyond the widest intervals; true copies stay under 10
_BAND_BLOCKS = 8000
_WITNESSES = 24  # of each band's worst blocks
_CHROMA_GAIN, _CLIPPED_LUMA = 1.5, 0.7


def plainly_edited(a: Encoding, b: Encoding) -> bool:
    """Say whether some block differs in luma by far more than two saves and clipping explain.

    The two files must lie the same way, and give the same meaning to their colors.
    """
    first, second = a.coefficients, b.coefficients
    if not first or not second:
        return False
    rows, columns = (min(first[0].shape[axis], second[0].shape[axis]) - 2 for axis in (0, 2))
    if min(rows, columns) < 1:  # Encoders fill the blocks at the edge as they like.
        return False
    coarser = np.maximum(a.steps[0], b.steps[0])
    half = (coarser + np.maximum(coarser, standard_steps()[COARSEST_EARLIER - 1, 0])) / 2
    steps, band = np.array([b.steps[0], half, half]), _BAND_BLOCKS // columns + 1
    for top in range(0, rows, band):
        made = first[0][top : min(top + band, rows)] * a.steps[0][:, None]
        gaps = np.zeros((len(made), columns), np.float32)
        kernels.overshoots(made, second[0][top:], kernels.NO_SPECTRA, steps, 0.0, gaps)
        if gaps.max() > _PLAIN:
            worst = np.argsort(gaps, axis=None)[-_WITNESSES:]
            down, across = top + worst // columns, worst % columns
            clipped = _clipping(first, a, down, across) + _clipping(second, b, down, across)
            if (gaps.flat[worst] > _PLAIN + clipped).any():
                return True
    return False


def _clipping(planes: list[Array], encoding: Encoding, down: Array, across: Array) -> Floats:
    """Estimate from above how far clipping to the RGB cube moves these blocks' luma."""
    luma = (planes[0][down, :, across] * encoding.steps[0]) @ kernels.DCT_2D.T
    reach = np.zeros((len(luma), 1), np.float32)
    for plane, steps in zip(planes[1:], encoding.steps[1:], strict=False):
        sizes = np.abs(plane[down // encoding.chroma[1], :, across // encoding.chroma[0]]) * steps
        reach += sizes.sum(axis=1, keepdims=True) / 4 - sizes[:, :1] / 8
    beyond = np.abs(luma) - 127
    beyond = np.maximum(np.maximum(beyond, _CLIPPED_LUMA * (beyond + _CHROMA_GAIN * reach)), 0)
    return np.asarray(np.sqrt((beyond * beyond).sum(axis=1)))
