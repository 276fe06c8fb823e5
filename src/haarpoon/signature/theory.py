"""The first paper's two lemmas, and the choice of θ that follows from them (section III-C)."""

import numpy as np
from numpy.typing import ArrayLike

from haarpoon.arguments import finite_array, non_negative, whole_number
from haarpoon.arrays import Array
from haarpoon.errors import InputError
from haarpoon.signature.mixture import Mixture, fit_mixture

_GRID = 257  # points on which the minimum is bracketed
_TOLERANCE = 1e-8
_MOST_STEPS = 200  # bisection alone needs about 50


def distance_bound(epsilon: float, *, width: float, bins: int, size: int, matches: int) -> float:
    """Bound the chance that two vectors lie `epsilon` or more apart: Lemma 1.

    The vectors have K = `size` values, of which m = `matches` share a bin. Bins have the uniform
    `width` Δ, and n = `bins` of them on each side of zero hold every value. The bound is
    Δ²(m + 4n²(K - m)) / ε², and says nothing when it passes 1.

    >>> distance_bound(10, width=1, bins=2, size=8, matches=6)
    0.38
    """
    epsilon = non_negative(epsilon, "epsilon", zero=False)
    width = non_negative(width, "width", zero=False)
    bins, size = whole_number(bins, "bins", 1), whole_number(size, "size", 1)
    matches = whole_number(matches, "matches", 0, size)
    return width * width * (matches + 4 * bins**2 * (size - matches)) / epsilon / epsilon


def bin_moments(theta: ArrayLike, mixture: Mixture) -> Array:
    """Return Lemma 2's α(m, r) with the derivatives of Table I, as [derivative, r, m, ...].

    Derivatives and r run 0, 1, 2, and the bins m run -2, -1, 1, 2. Further axes are θ's.
    """
    thetas = finite_array(theta, "theta").astype(np.float64)
    if (thetas < 0).any():
        raise InputError(f"theta is {thetas.min()}; pass zero or more")
    _check_mixture(mixture)
    far = np.full_like(thetas, np.inf)
    below = mixture.moments_below(np.stack([-far, -thetas, 0 * thetas, thetas, far]))

    # As θ grows, an inner bin gains at its moving edge x what the outer one loses.
    side, gain = np.reshape([[-1, -1, 1, 1], [-1, 1, 1, -1]], (2, 4) + (1,) * thetas.ndim)
    x = side * thetas
    f, slope = mixture.density(x), mixture.slope(x)
    first = gain * np.stack([f, x * f, x * (x * f)])
    second = gain * side * np.stack([slope, f + x * slope, x * (2 * f + x * slope)])
    return np.stack([np.diff(below, axis=1), first, second])


def expected_error(theta: ArrayLike, mixture: Mixture, *, derivative: int = 0) -> Array:
    """Return equation (2), Σ 2(α₀α₂ - α₁²) over the four bins, or its first or second derivative.

    It is the mean of (x - y)² for two independent coefficients, counting 0 where their bins
    differ. The derivatives are twice the paper's Σh and Σg. The result has θ's shape.

    >>> from haarpoon.signature.mixture import PRINTED_MIXTURE
    >>> expected_error([0, 10], PRINTED_MIXTURE).round(6)
    array([59.947145,  3.856451])
    """
    order = whole_number(derivative, "derivative", 0, 2)
    values: Array = _error_terms(theta, mixture)[order]
    return values


def optimal_theta(mixture: Mixture, *, start: float | None = None) -> float:
    """Find the θ* that minimizes `expected_error`, by Newton-Raphson from `start`.

    The paper's bare iteration diverges from starts above 19.4 for its own mixture. So a grid
    brackets the lowest minimum first, and a step that would leave the bracket bisects it instead.

    >>> from haarpoon.signature.mixture import PRINTED_MIXTURE
    >>> round(optimal_theta(PRINTED_MIXTURE), 5)
    7.18082
    """
    _check_mixture(mixture)
    # Each component gets its own grid, as their scales may be far apart.
    reach = np.linspace(-4, 4, _GRID)
    around = [mixture.mu1 + mixture.sigma1 * reach, mixture.mu2 + mixture.sigma2 * reach]
    grid = np.unique(np.abs(np.concatenate([[0], *around])))
    errors, slopes, _ = _error_terms(grid, mixture)
    turns = np.flatnonzero((slopes[:-1] < 0) & (slopes[1:] >= 0))
    if not len(turns):
        return float(grid[errors.argmin()])
    turn = turns[errors[turns].argmin()]
    low, high = grid[turn : turn + 2].tolist()
    tolerance = _TOLERANCE * min(1.0, high)
    theta = low if start is None else non_negative(start, "start")
    for _ in range(_MOST_STEPS):
        _, slope, curvature = _error_terms(theta, mixture).tolist()
        if low <= theta <= high:
            low, high = (theta, high) if slope < 0 else (low, theta)
        following = theta - slope / curvature if curvature > 0 else -1.0
        if not low <= following <= high:
            following = (low + high) / 2
        if abs(following - theta) <= tolerance and low <= theta <= high:
            break
        theta = following
    return float(following)


def fit_theta(coefficients: ArrayLike) -> float:
    """Choose θ for untruncated coefficients: `optimal_theta` of `fit_mixture`."""
    return optimal_theta(fit_mixture(coefficients))


def _check_mixture(mixture: object) -> None:
    if not isinstance(mixture, Mixture):
        raise InputError("mixture is not a Mixture; pass Mixture(p, mu1, sigma1, mu2, sigma2)")


def _error_terms(theta: ArrayLike, mixture: Mixture) -> Array:
    """Return equation (2) and its two derivatives."""
    (a0, a1, a2), (d0, d1, d2), (s0, s1, s2) = bin_moments(theta, mixture)
    h = d0 * a2 + a0 * d2 - 2 * a1 * d1
    g = s0 * a2 + 2 * d0 * d2 + a0 * s2 - 2 * d1 * d1 - 2 * a1 * s1
    return np.asarray(2 * np.stack([a0 * a2 - a1 * a1, h, g]).sum(axis=1))
