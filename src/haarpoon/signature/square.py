"""From pixels to the first paper's 32x32 luminance (section IV-A)."""

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from haarpoon.arguments import rectangular
from haarpoon.arrays import Bytes
from haarpoon.errors import InputError

SIDE = 32

_FOREGROUND = 16  # gray levels from the background that a pixel must exceed
_LONGEST = 4096  # a longer crop is reduced first, or a thin strip would need a huge square


def opaque(pixels: ArrayLike) -> Image.Image:
    """Make a gray or RGB picture of [height, width] or [height, width, 1, 3 or 4] bytes.

    Transparent parts turn white, or black if the picture is all white.
    """
    array = rectangular(pixels, "pixels")
    if array.ndim == 3 and array.shape[2] == 1:
        array = array[..., 0]
    shaped = array.ndim >= 2 and array.shape[2:] in ((), (3,), (4,)) and array.size
    if array.dtype != np.uint8 or not shaped:
        raise InputError(f"pixels are {array.dtype} {array.shape}; pass uint8 gray, RGB or RGBA")
    picture = Image.fromarray(array)
    if picture.mode != "RGBA":
        return picture
    for backdrop in ("white", "black"):
        flat = Image.new("RGB", picture.size, backdrop)
        flat.paste(picture, mask=picture)
        if np.min(flat.getextrema()) < 255 - _FOREGROUND:
            break
    return flat


def luminance(pixels: ArrayLike) -> Bytes:
    """Return Y = 0.299 R + 0.587 G + 0.114 B as [height, width] bytes.

    >>> luminance(np.uint8([[[255, 0, 0], [0, 255, 0]]]))
    array([[ 76, 150]], dtype=uint8)
    """
    return np.array(opaque(pixels).convert("L"))


def bounding_square(pixels: ArrayLike) -> Bytes:
    """Crop a picture's luminance to its subject, centered in a square of the background.

    The background is the median of the border, and the subject is what differs from it by more
    than 16 gray levels. A subject over 4,096 pixels long is reduced to at most that.

    >>> bounding_square(np.uint8([[9, 9, 9, 9, 9], [9, 50, 60, 70, 9], [9, 9, 9, 9, 9]]))
    array([[ 9,  9,  9],
           [50, 60, 70],
           [ 9,  9,  9]], dtype=uint8)
    """
    gray = luminance(pixels)
    border = np.concatenate([gray[0], gray[-1], gray[1:-1, 0], gray[1:-1, -1]])
    background = int(np.median(border))
    subject = (gray > background + _FOREGROUND) | (gray < background - _FOREGROUND)
    rows, columns = np.flatnonzero(subject.any(axis=1)), np.flatnonzero(subject.any(axis=0))
    if len(rows):
        gray = gray[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    if max(gray.shape) > _LONGEST:
        gray = np.asarray(Image.fromarray(gray).reduce(-(-max(gray.shape) // _LONGEST)))
    (height, width), side = gray.shape, max(gray.shape)
    square = np.full((side, side), background, np.uint8)
    top, left = (side - height) // 2, (side - width) // 2
    square[top : top + height, left : left + width] = gray
    return square


def prepare(pixels: ArrayLike, *, crop: bool | None = None) -> Bytes:
    """Reduce a picture to the 32x32 luminance that the paper transforms.

    The paper crops photographs to their `bounding_square`, and only scales its 28x28 digits. So
    by default everything is cropped but a square of at most 32x32.
    """
    gray = luminance(pixels)
    if crop is None:
        crop = not gray.shape[0] == gray.shape[1] <= SIDE
    picture = Image.fromarray(bounding_square(gray) if crop else gray)
    return np.array(picture.resize((SIDE, SIDE), Image.Resampling.BILINEAR))
