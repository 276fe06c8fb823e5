"""Truncation, the quantizers and the labels of the first paper (sections II-B to III-B)."""

import numpy as np
from numpy.typing import ArrayLike

from haarpoon.arguments import finite_array, non_negative, whole_number
from haarpoon.arrays import Array, Floats, Mask
from haarpoon.errors import InputError
from haarpoon.jit import kernel
from haarpoon.signature.kernels import bin_of, mark_largest

MAX_BITS = 8


def largest(vectors: ArrayLike, keep: int) -> Mask:
    """Mark the `keep` largest magnitudes in each of [..., N] vectors: the paper's M of N.

    Magnitudes are compared at float32 precision, and ties keep the lower position.

    >>> largest([1, -5, 2, -2], 2)
    array([False,  True,  True, False])
    """
    return _largest(finite_array(vectors, "vectors", axes=1), keep)


def truncate(vectors: ArrayLike, keep: int) -> Array:
    """Zero all but the `keep` largest magnitudes in each of [..., N] vectors.

    >>> truncate([1, -5, 2, -2], 2)
    array([ 0., -5.,  2.,  0.])
    """
    values = finite_array(vectors, "vectors", axes=1)
    values[~_largest(values, keep)] = 0
    return values


def bin_edges(theta: float | ArrayLike = 0.0, *, bits: int = 2) -> Array:
    """Return the 2^bits - 1 edges between a quantizer's bins.

    One bit has the edge 0, and two bits have -θ, 0 and θ. The paper stops there. Each further
    bit halves the step, which keeps every earlier edge. For other spacings, pass the
    2^(bits - 1) - 1 positive edges as `theta`.

    >>> bin_edges(4, bits=3)
    array([-6., -4., -2.,  0.,  2.,  4.,  6.])
    """
    steps = 2 ** (whole_number(bits, "bits", 1, MAX_BITS) - 1)
    given = finite_array(theta, "theta").astype(np.float64)
    if given.ndim == 0:
        upper = non_negative(given.item(), "theta") * np.arange(1, steps) * 2 / steps
    elif given.shape == (steps - 1,) and (np.diff(given, prepend=0) >= 0).all():
        upper = given
    else:
        raise InputError(
            f"theta does not fit {bits} bits; pass a number, or {steps - 1} edges rising from zero"
        )
    return np.concatenate([-upper[::-1], [0.0], upper])


def quantize(values: ArrayLike, theta: float | ArrayLike, *, bits: int = 2) -> Array:
    """Map values to the paper's levels, as int16: ±1 for one bit, ±1 and ±2 for two, and so on.

    Bins are closed on the right, so 0 is negative. `theta` is as in `bin_edges`; one bit does not
    use it, and θ = 0 makes any quantizer split by sign alone.

    >>> quantize([-3, -1, 0, 0.5, 1, 3], 1)
    array([-2, -2, -1,  1,  1,  2], dtype=int16)
    """
    edges = bin_edges(theta, bits=bits)
    levels = _codes(finite_array(values, "values"), edges).astype(np.int16)
    levels -= 2 ** (bits - 1)
    levels += levels >= 0
    return levels


def labels(
    vectors: ArrayLike, theta: float | ArrayLike, *, keep: int | None = None, bits: int = 2
) -> Array:
    """Truncate and quantize [..., N] vectors into [..., keep] uint32 labels; by default keep all.

    A label is position * 2^bits + bin, with bins numbered upward from 0.

    >>> labels([0.1, -5, 2, 0.7], 1, keep=3)
    array([ 4, 11, 14], dtype=uint32)
    """
    edges = bin_edges(theta, bits=bits)
    values = finite_array(vectors, "vectors", axes=1)
    size = values.shape[-1]
    if size << bits > 2**32:
        raise InputError(f"{size} positions of {bits} bits pass 2³² labels; pass shorter vectors")
    kept = np.flatnonzero(_largest(values, size if keep is None else keep))
    found = (kept % size).astype(np.uint32) << np.uint32(bits) | _codes(values.take(kept), edges)
    return np.asarray(found.reshape(*values.shape[:-1], size if keep is None else keep))


def labels_without_zeros(
    vectors: ArrayLike, theta: float | ArrayLike, *, keep: int | None = None, bits: int = 2
) -> list[Array]:
    """Like `labels` on [n, N] vectors, but exact zeros emit nothing, so lengths differ.

    >>> labels_without_zeros([[0, -5, 2, 0]], 1)
    [array([ 4, 11], dtype=uint32)]
    """
    values = finite_array(vectors, "vectors", axes=1)
    if values.ndim != 2:
        raise InputError(f"vectors have shape {values.shape}; pass one vector a row")
    found = labels(values, theta, keep=keep, bits=bits)
    return [row[vector[row >> bits] != 0] for row, vector in zip(found, values, strict=True)]


def _largest(values: Array, keep: int) -> Mask:
    keep = whole_number(keep, "keep", 1, values.shape[-1])
    magnitudes = np.abs(values).reshape(-1, values.shape[-1])
    if magnitudes.dtype != np.float32:  # scale each row, exactly, into float32's range
        exponents = np.frexp(magnitudes.max(axis=1, keepdims=True))[1]
        magnitudes = np.ldexp(magnitudes, 127 - exponents).astype(np.float32)
    kept = np.empty(values.shape, np.bool_)
    _mark_each(magnitudes, keep, kept.reshape(magnitudes.shape))
    return kept


def _codes(values: Array, edges: Array) -> Array:
    codes = np.empty(values.shape, np.uint8)
    _bin_each(values.reshape(-1), edges, codes.reshape(-1))
    return codes


@kernel
def _mark_each(magnitudes: Floats, count: int, kept: Mask) -> None:
    for i in range(len(magnitudes)):
        mark_largest(magnitudes[i], count, kept[i])


@kernel
def _bin_each(values: Array, edges: Array, codes: Array) -> None:
    for i in range(len(values)):
        codes[i] = bin_of(values[i], edges)
