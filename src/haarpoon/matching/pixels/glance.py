"""A first look at two JPEGs of one size, which finds most edits without decoding a pixel."""

import numpy as np

from haarpoon.arrays import Array, Floats
from haarpoon.matching.pixels import kernels
from haarpoon.matching.pixels.encoding import COARSEST_EARLIER, Encoding, standard_steps

_PLAIN = 15.0  # beyond the widest intervals; true copies stay under 10
_BAND_BLOCKS = 8000
_WITNESSES = 24  # of each band's worst blocks
_CHROMA_IN_RGB = np.array([[0, 1.402], [0.344, 0.714], [1.772, 0]], np.float32)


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
    sizes = np.zeros((3, len(down), 64), np.float32)
    for index, plane in enumerate(planes):
        wide, high = encoding.chroma if index else (1, 1)
        spectra = plane[down // high, :, across // wide] * encoding.steps[index]
        sizes[index] = np.abs(spectra @ kernels.DCT_2D.T)
    reaches = _CHROMA_IN_RGB @ sizes[1:].max(axis=2)
    beyond = np.maximum(sizes[0] + reaches[:, :, None] - 127, 0)
    return np.asarray(np.linalg.norm(beyond.transpose(1, 2, 0) @ kernels.LUMA, axis=1))
