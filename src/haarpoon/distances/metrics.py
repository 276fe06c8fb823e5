"""The GCL distance of Jia and Darrell (NIPS 2011), and the four that they compare it with."""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from haarpoon.arguments import peak, whole_number
from haarpoon.arrays import Array, Ints
from haarpoon.distances import checks, sweeps
from haarpoon.errors import InputError


class Neighbors(NamedTuple):
    """For each query, its nearest rows, nearest first. Both arrays are [query, k]."""

    distances: Array
    rows: Ints


class Distance:
    """A distance between vectors of any real type. Results are float64.

    Calling it on two vectors gives a float, so SciPy and scikit-learn accept it as a `metric`.
    For many vectors, its methods are far faster.
    """

    _kind: ClassVar[int]

    def __call__(self, x: ArrayLike, y: ArrayLike) -> float:
        distances = self.paired(x, y)
        if len(distances) != 1:
            raise InputError("a call takes two vectors; for rows, use paired() or matrix()")
        return float(distances[0])

    def paired(self, x: ArrayLike, y: ArrayLike) -> Array:
        """Map two [n, d] arrays to the [n] distances between their corresponding rows."""
        x, y = self._rows(x, y)
        if len(x) != len(y):
            raise InputError(f"x has {len(x)} rows and y has {len(y)}; pass one y for each x")
        sums = np.empty(len(x))
        sweeps.paired_sums(self._kind, self._scale(), x, y, sums)
        return self._finish(sums)

    def matrix(self, x: ArrayLike, y: ArrayLike) -> Array:
        """Map [n, d] and [m, d] arrays to all [n, m] distances."""
        x, y = self._rows(x, y)
        sums = np.empty((len(x), len(y)))
        sweeps.all_sums(self._kind, self._scale(), x, y, sums)
        return self._finish(sums)

    def nearest(self, x: ArrayLike, y: ArrayLike, *, k: int = 1) -> Neighbors:
        """Find exactly the k rows of y that are nearest to each x. Ties go to the lower row."""
        x, y = self._rows(x, y)
        if whole_number(k, "k", 1) > len(y):
            raise InputError(f"k is {k} but y has {len(y)} rows; ask for at most that many")
        sums, rows = sweeps.least_sums(self._kind, self._scale(), x, y, int(k))
        return Neighbors(self._finish(sums), rows)

    def _rows(self, x: ArrayLike, y: ArrayLike) -> tuple[Array, Array]:
        x, y = checks.vectors(x, "x"), checks.vectors(y, "y")
        if x.shape[1] != y.shape[1]:
            raise InputError(f"x has {x.shape[1]} columns and y has {y.shape[1]}; make them equal")
        # Squares of extreme float32 values would overflow or vanish.
        most = max(peak(x), peak(y))
        narrow = np.can_cast(np.result_type(x, y), np.float32) and 1e-9 < (most or 1) < 1e15
        dtype = np.float32 if narrow else np.float64
        x, y = (np.require(self._prepare(rows), dtype, ["C", "A", "W"]) for rows in (x, y))
        return x, y

    def _prepare(self, rows: Array) -> Array:
        return rows

    def _scale(self) -> float:
        return 1.0

    def _finish(self, sums: Array) -> Array:
        return sums


@dataclass(frozen=True)
class GCL(Distance):
    """The Gamma-compound-Laplace distance, d = √((α + 1)·Σ log1p(|xᵢ − yᵢ|/β)), and its density.

    Both d and d² are metrics. Rankings depend on β alone, which has the vectors' units.

    >>> round(GCL(alpha=1.5, beta=4)([0, 10, 255], [4, 10, 3]) ** 2, 5)
    12.13008
    """

    alpha: float
    beta: float
    _kind: ClassVar[int] = sweeps.GCL

    def __post_init__(self) -> None:
        for name in "alpha", "beta":
            object.__setattr__(self, name, checks.positive(getattr(self, name), name))

    def density(self, delta: ArrayLike) -> Array:
        """Return p(x|μ) = ½·α·β^α·(|δ| + β)^(−α−1) for each δ = x − μ.

        It is a Laplace density whose rate has a Gamma(α, β) prior.

        >>> GCL(alpha=1, beta=2).density([0, -2])
        array([0.25  , 0.0625])
        """
        return np.asarray(np.exp(self.log_density(delta)))

    def log_density(self, delta: ArrayLike) -> Array:
        """Return the logarithm of `density`, which does not underflow."""
        tail = np.log1p(np.abs(checks.numbers(delta, "delta").astype(float)) / self.beta)
        return np.asarray(np.log(self.alpha / (2 * self.beta)) - (self.alpha + 1) * tail)

    def _scale(self) -> float:
        return 1 / self.beta

    def _finish(self, sums: Array) -> Array:
        sums *= self.alpha + 1
        return np.asarray(np.sqrt(sums, out=sums))


@dataclass(frozen=True)
class L2(Distance):
    """The Euclidean distance.

    >>> L2()([0, 0], [3, 4])
    5.0
    """

    _kind: ClassVar[int] = sweeps.SQUARES

    def _finish(self, sums: Array) -> Array:
        return np.asarray(np.sqrt(sums, out=sums))


@dataclass(frozen=True)
class L1(Distance):
    """The sum of absolute differences.

    >>> L1()([0, 10, 255], [4, 10, 3])
    256.0
    """

    _kind: ClassVar[int] = sweeps.ABSOLUTE


@dataclass(frozen=True)
class SymmetricKL(Distance):
    """Σ(p − q)·log(p/q) between histograms, after adding 1 to each count and scaling to sum 1.

    It is not a metric. The added 1 suits counts, such as SIFT's 0 to 255.

    >>> round(SymmetricKL()([0, 10, 255], [4, 10, 3]), 5)
    3.53724
    """

    _kind: ClassVar[int] = sweeps.KL

    def _prepare(self, rows: Array) -> Array:
        shares = _histograms(rows, "symmetric KL").astype(float) + 1
        shares /= shares.sum(axis=1, keepdims=True)
        return np.hstack([shares, np.log(shares)])


@dataclass(frozen=True)
class ChiSquared(Distance):
    """½·Σ(x − y)²/(x + y) between histograms, with 0/0 = 0. It is not a metric.

    >>> round(ChiSquared()([0, 10, 255], [4, 10, 3]), 5)
    125.06977
    """

    _kind: ClassVar[int] = sweeps.CHI2

    def _prepare(self, rows: Array) -> Array:
        return _histograms(rows, "χ²")

    def _finish(self, sums: Array) -> Array:
        sums /= 2
        return sums


def _histograms(rows: Array, distance: str) -> Array:
    if rows.size and rows.min() < 0:
        raise InputError(f"{distance} compares histograms; pass no negative values")
    return rows
