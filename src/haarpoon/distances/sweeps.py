"""Kernels that take one of the five sums over pairs of rows, all pairs, or the nearest."""

import math

import numpy as np

from haarpoon.arguments import peak
from haarpoon.arrays import Array, Ints
from haarpoon.distances.kernels import gcl_sum
from haarpoon.distances.lanes import GROUP, LANES, multiply_group
from haarpoon.jit import kernel, subroutine

SQUARES, ABSOLUTE, KL, CHI2, GCL = range(5)

_CACHED_VALUES = 32768  # of y, which every row of x visits before the next block is read
_LONGEST_PRODUCT = 256  # longer ones tend to overflow, and gcl_sum's logarithm is cheap beside them


@subroutine
def _fill(kind: int, scale: float, x: Array, rows: Array, sums: Array) -> None:
    """Take the sum between x and each row. For KL, a row is p followed by log p."""
    zero = x[0] - x[0]  # keeps a sum in the rows' own precision
    if kind == SQUARES:
        for j in range(len(rows)):
            total = zero
            for d in range(len(x)):
                total += (x[d] - rows[j, d]) * (x[d] - rows[j, d])
            sums[j] = total
    elif kind == ABSOLUTE:
        for j in range(len(rows)):
            total = zero
            for d in range(len(x)):
                total += abs(x[d] - rows[j, d])
            sums[j] = total
    elif kind == KL:
        half = len(x) // 2
        for j in range(len(rows)):
            total = zero
            for d in range(half):
                log = np.uint64(half + d)
                total += (x[d] - rows[j, d]) * (x[log] - rows[j, log])
            sums[j] = total
    elif kind == CHI2:
        for j in range(len(rows)):
            total = zero
            for d in range(len(x)):
                gap, both = x[d] - rows[j, d], x[d] + rows[j, d]
                total += gap * gap / (both if both else np.float32(1))
            sums[j] = total
    else:
        for j in range(len(rows)):
            sums[j] = gcl_sum(x, rows[j], scale)


@subroutine
def _insert(total: float, row: int, sums: Array, rows: Ints) -> None:
    """Enter a row in an ascending list, after its equals. The last entry drops out."""
    at = len(sums) - 1
    while at and sums[at - 1] > total:
        sums[at], rows[at] = sums[at - 1], rows[at - 1]
        at -= 1
    sums[at], rows[at] = total, row


@kernel
def paired_sums(kind: int, scale: float, x: Array, y: Array, sums: Array) -> None:
    for i in range(len(x)):
        _fill(kind, scale, x[i], y[i : i + 1], sums[i:])


@kernel
def all_sums(kind: int, scale: float, x: Array, y: Array, sums: Array) -> None:
    step = max(1, _CACHED_VALUES // y.shape[1])
    for start in range(0, len(y), step):
        for i in range(len(x)):
            _fill(kind, scale, x[i], y[start : start + step], sums[i, start:])


def least_sums(kind: int, scale: float, x: Array, y: Array, k: int) -> tuple[Array, Ints]:
    """Return the k least sums between each x and the rows of y, ascending, and those rows."""
    sums, rows = np.full((len(x), k), np.inf), np.zeros((len(x), k), np.int64)
    if kind == GCL and x.shape[1] <= _LONGEST_PRODUCT:
        padded = -(-x.shape[1] // GROUP) * GROUP
        query, columns = np.zeros(padded, np.float32), _aligned_zeros(padded * LANES)
        products = _aligned_zeros(2 * LANES).view(np.float64)
        # The most that float32 can shift the logarithm of a product.
        slack = 4e-7 * padded * (1 + scale * max(peak(x), peak(y)))
        _least_products(scale, slack, x, y, sums, rows, query, columns, products)
    else:
        _least(kind, scale, x, y, sums, rows, np.empty(max(1, _CACHED_VALUES // y.shape[1])))
    return sums, rows


@kernel
def _least(
    kind: int, scale: float, x: Array, y: Array, sums: Array, rows: Ints, block: Array
) -> None:
    for start in range(0, len(y), len(block)):
        near = y[start : start + len(block)]
        for i in range(len(x)):
            _fill(kind, scale, x[i], near, block)
            worst = sums[i, -1]
            for j in range(len(near)):
                if block[j] < worst:
                    _insert(block[j], start + j, sums[i], rows[i])
                    worst = sums[i, -1]


def _aligned_zeros(size: int) -> Array:
    """Start on a cache line, so that no vector load straddles two."""
    spare = np.zeros(size + 16, np.float32)
    return spare[-spare.ctypes.data % 64 // 4 :][:size]


@kernel
def _least_products(
    scale: float,
    slack: float,
    x: Array,
    y: Array,
    sums: Array,
    rows: Ints,
    query: Array,
    columns: Array,
    products: Array,
) -> None:
    """Rank by GCL with hardly a logarithm: Π(1 + |δ|/β) orders pairs as the distance does.

    The products only screen. A pair that may make the list gets its sum from `gcl_sum`.
    """
    for start in range(0, len(y), LANES):
        width = min(LANES, len(y) - start)
        for j in range(width):
            for d in range(y.shape[1]):
                columns[d * LANES + j] = y[start + j, d] * scale
        for i in range(len(x)):
            for d in range(x.shape[1]):
                query[d] = x[i, d] * scale
            for j in range(LANES):
                products[j] = 1.0
            for d in range(0, len(query), GROUP):
                multiply_group(query[d:], columns[d * LANES :], products)
            limit, closed = math.exp(sums[i, -1] + slack), 0
            for j in range(LANES):
                closed += (limit < products[j]) & (products[j] < math.inf)
            for j in range(width if closed < LANES else 0):
                if not limit < products[j] < math.inf:
                    total = gcl_sum(x[i], y[start + j], scale)
                    if total < sums[i, -1]:
                        _insert(total, start + j, sums[i], rows[i])
                        limit = math.exp(sums[i, -1] + slack)
