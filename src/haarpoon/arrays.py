"""Short names for array types, and a few things done to any array."""

import mmap
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Ints = NDArray[np.int64]
Mask = NDArray[np.bool_]


def frozen(array: Array) -> Array:
    """Return a read-only view. Numba compiles a kernel anew if an argument's flag differs."""
    view = array.view()
    view.flags.writeable = False
    return view


def release(array: Array) -> None:
    """Let go of the pages of a file that a contiguous array maps, if it does. It stays usable."""
    owner: Any = array
    while isinstance(owner, np.ndarray | memoryview):
        owner = owner.base if isinstance(owner, np.ndarray) else owner.obj
    if isinstance(owner, mmap.mmap) and array.size and hasattr(mmap, "MADV_DONTNEED"):
        start = array.ctypes.data - np.frombuffer(owner, np.uint8).ctypes.data
        early = start % mmap.PAGESIZE
        owner.madvise(mmap.MADV_DONTNEED, start - early, array.nbytes + early)


def among(values: Ints, ascending: Ints) -> Mask:
    """Say which values are in a sorted array."""
    if not len(ascending):
        return np.zeros(len(values), np.bool_)
    return np.asarray(ascending.take(ascending.searchsorted(values), mode="clip") == values)
