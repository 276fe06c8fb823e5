"""Checks of what users pass to the papers' functions, since kernels check nothing."""

import math
from numbers import Integral, Real

import numpy as np
from numpy.typing import ArrayLike

from haarpoon.arrays import Array
from haarpoon.errors import InputError


def rectangular(values: ArrayLike, name: str) -> Array:
    """Return an array of any type, without copying one."""
    try:
        return np.asarray(values)
    except ValueError:
        raise InputError(f"{name} has rows of unequal length; pass a rectangular array") from None


def real_numbers(values: ArrayLike, name: str) -> Array:
    """Return finite real numbers of any shape, in the type they came in."""
    array = rectangular(values, name)
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} has type {array.dtype}; pass real numbers")
    if array.dtype.kind == "f" and not math.isfinite(peak(array)):
        raise InputError(f"{name} holds NaN or infinity; pass finite numbers")
    return array


def finite_array(values: ArrayLike, name: str, *, axes: int = 0) -> Array:
    """Return a writable copy with at least `axes` axes, in float32 if that loses nothing."""
    array = real_numbers(values, name)
    if array.ndim < axes or 0 in array.shape[array.ndim - axes :]:
        raise InputError(f"{name} has shape {array.shape}; pass at least {axes}-D, not empty")
    return array.astype(np.float32 if np.can_cast(array.dtype, "f4") else np.float64, order="C")


def peak(array: Array) -> float:
    """Return the largest magnitude, or NaN if there is one."""
    return max(float(array.max()), -float(array.min())) if array.size else 0.0


def whole_number(value: object, name: str, low: int, high: float = math.inf) -> int:
    """Refuse anything but an integer from `low` to `high`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        span = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise InputError(f"{name} is {value!r}; pass a whole number {span}")
    return int(value)


def non_negative(value: object, name: str, *, zero: bool = True) -> float:
    """Refuse anything but a finite number above zero, or equal to it if `zero`."""
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    number = float(value) if is_number else math.nan  # type: ignore[arg-type]
    if not 0 <= number < math.inf or (number == 0 and not zero):
        least = "zero or more" if zero else "above zero"
        raise InputError(f"{name} is {value!r}; pass a finite number, {least}")
    return number
