"""Pillow images and arrays of every kind as 8-bit gray, RGB or RGBA pixels."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from haarpoon.arrays import Array, Bytes
from haarpoon.errors import PictureError
from haarpoon.imaging.limits import check_pixels

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
_CHANNELS = {"L": 1, "LA": 2, "RGB": 3, "RGBA": 4}


class Decoded(NamedTuple):
    """A picture's first frame, upright.

    `pixels` is read-only, C-contiguous uint8 [h, w, c], with c = 1 (gray), 3 (RGB) or 4 (RGBA,
    only if some pixel is transparent). `width` and `height` are the size before any reduction.
    """

    pixels: Bytes
    width: int
    height: int
    format: str


def finish(
    image: Image.Image, size: tuple[int, int], orientation: int, at_least: int | None, format: str
) -> Decoded:
    """Reduce and orient a loaded image, which shows a picture whose stored size is `size`."""
    image = _eight_bit(image)
    # Box averages alias, so leave the last halving to the caller's better filter.
    if at_least and (factor := min(image.size) // (2 * at_least)) > 1:
        image = image.reduce(factor)
    if orientation in _UPRIGHT:
        image = image.transpose(_UPRIGHT[orientation])
        if orientation >= 5:
            size = size[::-1]
    return Decoded(_packed(image), size[0], size[1], format)


def pixels_of(image: Image.Image) -> Bytes:
    """Return the current frame as `Decoded.pixels`, but as stored: no orientation is applied."""
    image.load()
    return _packed(_eight_bit(image))


def image_of(pixels: Bytes) -> Image.Image:
    """Return `Decoded.pixels` as an image."""
    return Image.fromarray(pixels[:, :, 0] if pixels.shape[2] == 1 else pixels)


def flattened(pixels: Bytes, ground: int, mode: str = "RGB") -> Image.Image:
    """Lay pixels over a level of gray, which shows where they are transparent."""
    image = image_of(pixels)
    flat = Image.new(mode, image.size, (ground,) * len(mode))
    flat.paste(image.convert(mode), mask=image if image.mode == "RGBA" else None)
    return flat


def from_array(array: Array) -> Bytes:
    """Return an array as `Decoded.pixels`, without a copy if it has that layout already.

    >>> from_array(np.array([[0.0, 0.5, 1.0]])).tolist()
    [[[0], [128], [255]]]
    """
    pixels = array[:, :, None] if array.ndim == 2 else array.view()
    if type(pixels) is not np.ndarray:
        pixels = np.atleast_3d(np.asarray(array))
    if array.ndim not in (2, 3) or pixels.shape[2] > 4 or not pixels.size:
        raise PictureError(
            f"an array of shape {array.shape} is no picture: "
            "pass [height, width] or [height, width, 1 to 4 channels]"
        )
    height, width, channels = pixels.shape
    check_pixels(width, height)
    if pixels.dtype != np.uint8:
        pixels = _scaled(pixels)
    if channels in (2, 4):
        if pixels[:, :, -1].min() == 255:
            pixels = _take_channels(pixels, range(channels - 1))
        elif channels == 2:
            pixels = _take_channels(pixels, (0, 0, 0, 1))
    pixels = np.ascontiguousarray(pixels)
    pixels.setflags(write=False)
    return pixels


def _take_channels(pixels: Bytes, channels: range | tuple[int, ...]) -> Bytes:
    # NumPy copies whole planes several times faster than runs of three bytes.
    return np.stack([pixels[:, :, channel] for channel in channels], axis=2)


def _packed(image: Image.Image) -> Bytes:
    width, height = image.size
    channels = _CHANNELS[image.mode]
    pixels: Bytes = np.ndarray((height, width, channels), np.uint8, image.tobytes())
    return pixels if channels in (1, 3) else from_array(pixels)


def _eight_bit(image: Image.Image) -> Image.Image:
    """Convert to L, LA, RGB or RGBA, leaving the original as it is."""
    mode = image.mode
    if mode in _CHANNELS and (mode[-1] == "A" or "transparency" not in image.info):
        return image
    if mode[0] in "IF":
        return _from_deep_gray(image)
    if mode == "La":
        return image.convert("LA")
    if mode in ("P", "PA") and image.has_transparency_data:
        return image.copy().convert("RGBA")  # `convert` writes the alphas into the palette
    if mode in ("1", "L", "RGB", "RGBa") and image.has_transparency_data:
        return image.convert("RGBA")
    return image.convert("L" if mode == "1" else "RGB")


def _from_deep_gray(image: Image.Image) -> Image.Image:
    values = np.asarray(image)
    if image.mode == "F":
        # In files, NaN and infinity mark missing data.
        values = np.nan_to_num(values, posinf=0, neginf=0)
    gray = Image.fromarray(_scaled(values))
    if "transparency" in image.info:
        gray.putalpha(Image.fromarray(values != image.info["transparency"]))
    return gray


def _scaled(values: Array) -> Bytes:
    """Map samples to 0..255 from the usual range that holds them, or else from their own."""
    kind = values.dtype.kind
    if kind == "b":
        return values.astype(np.uint8) * np.uint8(255)
    if kind not in "iuf":
        raise PictureError(f"an array of {values.dtype} is no picture: pass real numbers")
    low, high = float(values.min()), float(values.max())
    if not (np.isfinite(low) and np.isfinite(high)):
        raise PictureError("the array holds NaN or infinity: replace them, as np.nan_to_num does")
    if kind == "f":
        # Resampling overshoots a range a little, and that must not change the scale.
        if low >= -0.25 and high <= 1.25:
            return _stretched(values, 0, 1)
        if low >= -64 and 8 <= high <= 320:
            return _stretched(values, 0, 255)
    elif low >= 0 and high < 1 << 16:
        # Scanners and microscopes put 10 or 12 bits in 16, which would come out black.
        bits = next(bits for bits in (8, 10, 12, 16) if high < 1 << bits)
        return (values >> (bits - 8)).astype(np.uint8)
    return _stretched(values, low, high) if low < high else np.full(values.shape, 128, np.uint8)


def _stretched(values: Array, black: float, white: float) -> Bytes:
    # Dividing by the extreme first keeps the widest ranges from overflowing.
    extreme = max(abs(black), abs(white))
    black, white = black / extreme, white / extreme
    levels: Array = np.divide(values, extreme, dtype=np.result_type(values.dtype, np.float32))
    levels -= black
    levels *= 255 / (white - black)
    return np.rint(levels, out=levels).clip(0, 255, out=levels).astype(np.uint8)
