"""Reading a data set's files, with errors that name the file."""

from pathlib import Path

import numpy as np
from PIL import Image

from haarpoon.arrays import Array, Bytes
from haarpoon.errors import InputError, cause


def read_gray(path: Path) -> Bytes:
    try:
        with Image.open(path, formats=["BMP", "PNG", "PPM"]) as picture:
            return np.asarray(picture.convert("L"))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise _unreadable(path, error) from None


def read_table(path: Path, columns: int, dtype: type) -> Array:
    """Read the first columns of a text file of numbers."""
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines()
        if not any(map(str.strip, lines)):
            raise ValueError("it is empty")
        return np.loadtxt(lines, dtype, usecols=range(columns), ndmin=2)
    except (OSError, ValueError) as error:
        raise _unreadable(path, error) from None


def _unreadable(path: Path, error: Exception) -> InputError:
    return InputError(
        f"cannot read {path} ({cause(error)}); pass the data set's folder, unpacked whole"
    )
