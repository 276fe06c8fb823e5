"""The Haar transform and its inverse on batches (first paper, section II-A).

Results are float32 for float32, 8-bit and 16-bit input, and float64 otherwise. For 8-bit pictures
of up to 256x256 the paper's averages are exact, so zeros and ties are the same on every machine.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from haarpoon.arguments import finite_array
from haarpoon.arrays import Array
from haarpoon.errors import InputError
from haarpoon.jit import kernel
from haarpoon.signature.kernels import decompose


def haar(vectors: ArrayLike, *, orthonormal: bool = False) -> Array:
    """Transform [..., N] vectors, N a power of two, into coefficients, coarsest first.

    A step maps (a, b) to the paper's averages (a + b) / 2 and (a - b) / 2. With `orthonormal`
    it divides by √2 instead, which preserves distances.

    >>> haar([9, 7, 3, 5])
    array([ 6.,  2.,  1., -1.])
    """
    values = _dyadic(vectors, "vectors", 1)
    _decompose_each(values.reshape(-1, 1, values.shape[-1]), _factor(orthonormal))
    return values


def haar2(pictures: ArrayLike, *, orthonormal: bool = False) -> Array:
    """Give [..., height, width] pictures the standard decomposition: all rows, then all columns.

    >>> haar2([[1, 2], [3, 5]])
    array([[ 2.75, -0.75],
           [-1.25,  0.25]])
    """
    values = _dyadic(pictures, "pictures", 2)
    _decompose_each(values.reshape(-1, *values.shape[-2:]), _factor(orthonormal))
    return values


def inverse_haar(coefficients: ArrayLike, *, orthonormal: bool = False) -> Array:
    """Undo `haar`.

    >>> inverse_haar([6, 2, 1, -1])
    array([9., 7., 3., 5.])
    """
    values = _dyadic(coefficients, "coefficients", 1)
    _compose(values, orthonormal)
    return values


def inverse_haar2(coefficients: ArrayLike, *, orthonormal: bool = False) -> Array:
    """Undo `haar2`."""
    values = _dyadic(coefficients, "coefficients", 2)
    _compose(values.swapaxes(-1, -2), orthonormal)
    _compose(values, orthonormal)
    return values


def _dyadic(values: ArrayLike, name: str, axes: int) -> Array:
    array = finite_array(values, name, axes=axes)
    if any(side & (side - 1) for side in array.shape[-axes:]):
        sides = "x".join(map(str, array.shape[-axes:]))
        raise InputError(f"{name} have size {sides}; pad or resize them to a power of two")
    return array


def _factor(orthonormal: bool) -> float:
    return math.sqrt(0.5) if orthonormal else 0.5


def _compose(values: Array, orthonormal: bool) -> None:
    """Undo the steps along the last axis, in place."""
    factor = 0.5 / _factor(orthonormal)
    for level in range(values.shape[-1].bit_length() - 1):
        half = 1 << level
        means, details = values[..., :half] * factor, values[..., half : 2 * half] * factor
        values[..., 0 : 2 * half : 2] = means + details
        values[..., 1 : 2 * half : 2] = means - details


@kernel
def _decompose_each(pictures: Array, factor: float) -> None:
    spare = np.empty((pictures.shape[2], pictures.shape[1]), pictures.dtype)
    for i in range(len(pictures)):
        decompose(pictures[i], factor, spare)
