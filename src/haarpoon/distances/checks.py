"""Checks on what users pass to the distances."""

import math

import numpy as np
from numpy.typing import ArrayLike

from haarpoon.arguments import peak, real_numbers
from haarpoon.arrays import Array
from haarpoon.errors import InputError

_LARGEST = 1e150  # its square is still a float64


def numbers(values: ArrayLike, name: str) -> Array:
    """Return real numbers whose squares are finite."""
    array = real_numbers(values, name)
    if array.dtype.kind == "f" and array.itemsize > 4 and peak(array) > _LARGEST:
        raise InputError(f"{name} holds a value past 1e150; scale it down")
    return array


def vectors(values: ArrayLike, name: str) -> Array:
    """Return [n, d] numbers. One vector counts as one row."""
    array = numbers(values, name)
    if array.ndim not in (1, 2) or not array.shape[-1]:
        raise InputError(f"{name} has shape {array.shape}; pass one vector, or one vector a row")
    return np.atleast_2d(array)


def check_same_shape(x: Array, y: Array) -> None:
    if x.shape != y.shape:
        raise InputError(f"the shapes {x.shape} and {y.shape} differ; pass one y for each x")


def positive(value: float, name: str) -> float:
    """Return a parameter that is above zero, and whose inverse float32 can hold."""
    try:
        number = float(value)
    except (TypeError, ValueError):
        number = math.nan
    if not 1e-30 <= number <= 1e30:
        raise InputError(f"{name} is {value!r}; pass a positive number from 1e-30 to 1e30")
    return number
