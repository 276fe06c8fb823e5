"""Graded labels: the soft assignment that the first paper leaves as future work (Observation 4).

A coefficient of level k emits k labels, so two of equal sign share as many as the lower level,
where the paper's bins would share none. Levels are relative, so contrast does not matter.
"""

import numpy as np
from numpy.typing import ArrayLike

from haarpoon.arguments import finite_array, whole_number
from haarpoon.arrays import Array, Floats, Ints
from haarpoon.errors import InputError
from haarpoon.jit import kernel
from haarpoon.signature.kernels import bin_of, decompose, haar_basis, mark_largest
from haarpoon.signature.square import SIDE

KEEP = 100
# Where the levels part, in units of the kept coefficients' mean energy.
_STEPS = np.array([0.625, 1.0, 1.5]) ** 2
_LEVELS = len(_STEPS) + 1
# The pixels under each Haar function: a coefficient's energy is its square times this.
_WIDTHS = np.count_nonzero(haar_basis(SIDE, orthonormal=False), axis=1)
_AREAS = np.outer(_WIDTHS, _WIDTHS).ravel().astype(np.float64)
_WEIGHTS = np.sqrt(_AREAS).astype(np.float32)


def graded_labels(pictures: ArrayLike, *, keep: int = KEEP) -> list[Array]:
    """Map [n, 32, 32] gray pictures to n arrays of uint16 labels.

    Of the Haar coefficients other than the mean and exact zeros, the `keep` with the most energy
    get a level from 1 to 4. Coefficient j of level k emits 8j + 4·[negative] + 0 … k - 1.

    >>> graded_labels([np.tile(np.repeat([0, 9], 16), (32, 1))])
    [array([12, 13], dtype=uint16)]
    """
    values = finite_array(pictures, "pictures", axes=2)
    if values.shape[1:] != (SIDE, SIDE):
        raise InputError(f"pictures have shape {values.shape}; pass [n, {SIDE}, {SIDE}]")
    exponents = np.frexp(np.abs(values).max(axis=(1, 2), keepdims=True))[1]
    scaled = np.ldexp(values, -exponents).astype(np.float32)  # exactly, into float32's range
    labels, lengths = grade(scaled, whole_number(keep, "keep", 1, SIDE * SIDE))
    return np.split(labels, np.cumsum(lengths))[:-1]


@kernel
def grade(pictures: Floats, keep: int) -> tuple[Array, Ints]:
    """Use up [n, 32, 32] pictures; return their labels end to end, and how many each has."""
    labels = np.empty(len(pictures) * keep * _LEVELS, np.uint16)
    lengths = np.empty(len(pictures), np.int64)
    spare = np.empty((SIDE, SIDE), np.float32)
    magnitudes = np.empty(SIDE * SIDE, np.float32)
    kept = np.empty(SIDE * SIDE, np.bool_)
    positions = np.empty(keep + 1, np.int64)
    edges = np.empty(len(_STEPS))
    end = 0
    for i in range(len(pictures)):
        decompose(pictures[i], 0.5, spare)
        values = pictures[i].reshape(-1)
        values[0] = 0
        for j in range(len(values)):
            magnitudes[j] = abs(values[j]) * _WEIGHTS[j]
        mark_largest(magnitudes, keep, kept)
        count = 0
        for j in range(len(values)):
            positions[count] = j
            count += kept[j] & (values[j] != 0)
        total = 0.0
        for j in positions[:count]:
            total += np.float64(values[j]) ** 2 * _AREAS[j]
        for step in range(len(_STEPS)):
            edges[step] = _STEPS[step] * total
        start = end
        for j in positions[:count]:
            for level in range(_LEVELS):  # what is written past the level gets overwritten
                labels[end + level] = _LEVELS * (2 * j + (values[j] < 0)) + level
            end += 1 + bin_of(np.float64(values[j]) ** 2 * _AREAS[j] * count, edges)
        lengths[i] = end - start
    return labels[:end].copy(), lengths
