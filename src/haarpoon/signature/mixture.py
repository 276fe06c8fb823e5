"""The two-Gaussian density of wavelet coefficients, and its fit (first paper, section IV-C)."""

import math
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import ArrayLike

from haarpoon.arguments import finite_array, non_negative, rectangular
from haarpoon.arrays import Array
from haarpoon.errors import InputError

_LEAST_VALUES = 10  # two for each parameter
_LEAST_GAIN = 1e-9  # in the mean log-likelihood, for EM to go on
_MOST_STEPS = 2000  # EM crawls when the data is one Gaussian, where any split fits as well
_MOST_POINTS = 2**14  # more distinct values than this are pooled with their neighbors
_POOLS = 512  # for each factor of e in the distance from the median
_ROOT_TAU = math.sqrt(math.tau)

_erfc = np.vectorize(math.erfc, otypes=[float])


@dataclass(frozen=True, slots=True)
class Mixture:
    """The density p·N(mu1, sigma1²) + (1 - p)·N(mu2, sigma2²)."""

    p: float
    mu1: float
    sigma1: float
    mu2: float
    sigma2: float

    def __post_init__(self) -> None:
        finite_array(astuple(self), "the mixture")
        if not 0 <= self.p <= 1:
            raise InputError(f"p is {self.p}; pass a weight from 0 to 1")
        non_negative(self.sigma1, "sigma1", zero=False)
        non_negative(self.sigma2, "sigma2", zero=False)

    def density(self, x: ArrayLike) -> Array:
        """Return f(x)."""
        weight, _, sigma, z = self._standardize(finite_array(x, "x"))
        return np.asarray((weight * _bell(z) / sigma).sum(axis=-1))

    def slope(self, x: ArrayLike) -> Array:
        """Return f′(x)."""
        weight, _, sigma, z = self._standardize(finite_array(x, "x"))
        return np.asarray((weight * -z * _bell(z) / sigma**2).sum(axis=-1))

    def moments_below(self, x: ArrayLike) -> Array:
        """Return [3, ...] integrals of tʳ·f(t) from -∞ to x, for r = 0, 1, 2. x may be infinite."""
        limits = rectangular(x, "x")
        finite_array(np.nan_to_num(limits, nan=np.nan), "x")
        weight, mu, sigma, z = self._standardize(limits)
        mass, bell = _erfc(-z / math.sqrt(2)) / 2, _bell(z)
        first = mu * mass - sigma * bell
        second = (mu**2 + sigma**2) * mass - (2 * mu + sigma * z) * sigma * bell
        return np.asarray((weight * np.stack([mass, first, second])).sum(axis=-1))

    def _standardize(self, x: Array) -> tuple[Array, Array, Array, Array]:
        mu, sigma = np.array([self.mu1, self.mu2], float), np.array([self.sigma1, self.sigma2])
        # 40 deviations out, the density underflows to zero.
        z = ((x[..., None] - mu) / sigma).clip(-40, 40)
        return np.array([self.p, 1 - self.p]), mu, sigma, z


PRINTED_MIXTURE = Mixture(0.757, 0.007, 0.52, 0.1227, 17.366)


def fit_mixture(coefficients: ArrayLike, *, min_sigma: float | None = None) -> Mixture:
    """Fit a mixture to all values of an array by EM. The narrower component comes first.

    Without a floor on σ, one component collapses onto a repeated value, such as the exact zeros
    of flat pictures. The default floor is 0.5, half a gray level. For values whose deviation is
    under 5, which are seldom gray levels, it is a tenth of that deviation.

    >>> rng = np.random.default_rng(0)
    >>> fitted = fit_mixture(np.append(rng.normal(0, 1, 7000), rng.normal(0, 20, 3000)))
    >>> round(fitted.p, 1), round(fitted.sigma1), round(fitted.sigma2)
    (0.7, 1, 20)
    """
    # Coefficients repeat a great deal, so EM runs on their histogram.
    values, counts = np.unique(finite_array(coefficients, "coefficients"), return_counts=True)
    if counts.sum() < _LEAST_VALUES or len(values) < 2:
        raise InputError(f"too little data to fit; pass {_LEAST_VALUES} or more values that differ")
    unit = float(np.abs(values).max())  # keeps squares in range
    x, shares = values.astype(np.float64) / unit, counts / counts.sum()
    deviation = math.sqrt(shares @ (x - shares @ x) ** 2)
    if min_sigma is None:
        min_sigma = min(0.5, 0.1 * deviation * unit)
    floor = non_negative(min_sigma, "min_sigma", zero=False) / unit
    if len(x) > _MOST_POINTS:
        x, shares = _pooled(x, shares, floor)

    weight, mu = np.full(2, 0.5), np.zeros(2)
    sigma = np.maximum(np.array([0.1, 2]) * deviation, floor)
    if abs(shares @ x) > 2 * deviation:  # far from zero, the narrow component would get nothing
        mu += shares @ x
    previous = -math.inf
    for _ in range(_MOST_STEPS):
        logs = np.log(weight / sigma)[:, None] - ((x - mu[:, None]) / sigma[:, None]) ** 2 / 2
        total = np.logaddexp(*logs)
        owned = np.exp(logs - total) * shares
        if shares @ total - previous < _LEAST_GAIN or not owned.any(axis=1).all():
            break
        previous, weight = shares @ total, owned.sum(axis=1)
        mu = owned @ x / weight
        sigma = np.maximum(np.sqrt((owned * (x - mu[:, None]) ** 2).sum(axis=1) / weight), floor)
    order = np.argsort(sigma)
    (mu1, mu2), (sigma1, sigma2) = (mu[order] * unit).tolist(), (sigma[order] * unit).tolist()
    return Mixture(float(weight[order[0]] / weight.sum()), mu1, sigma1, mu2, sigma2)


def _pooled(x: Array, shares: Array, floor: float) -> tuple[Array, Array]:
    """Merge ascending values that lie close, so that a step's cost does not grow with the data."""
    median = x[np.searchsorted(np.cumsum(shares), 0.5)]
    pools = np.rint(_POOLS * np.arcsinh((x - median) / floor))
    starts = np.flatnonzero(np.diff(pools, prepend=np.nan))
    totals = np.add.reduceat(shares, starts)
    return np.add.reduceat(shares * x, starts) / totals, totals


def _bell(z: Array) -> Array:
    return np.asarray(np.exp(-z * z / 2) / _ROOT_TAU)
