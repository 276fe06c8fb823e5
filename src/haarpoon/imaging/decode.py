"""Any picture as upright 8-bit pixels."""

from contextlib import suppress

import numpy as np
from PIL import ExifTags, Image

from haarpoon.arrays import Array
from haarpoon.errors import PictureError
from haarpoon.imaging.exif import is_camera_raw
from haarpoon.imaging.formats import identify
from haarpoon.imaging.inputs import not_a_picture
from haarpoon.imaging.jpeg import END, decode_jpeg
from haarpoon.imaging.limits import check_pixels
from haarpoon.imaging.pixels import Decoded, finish, from_array, image_of, pixels_of
from haarpoon.imaging.plugins import PLUGINS, decode_with_plugin, open_with_plugin
from haarpoon.imaging.quiet import Guard

__all__ = ["Decoded", "decode", "open_image", "pixels_of"]

_ISOLATED = ("RAW", "JXL")


def decode(
    picture: bytes | Image.Image | Array,
    *,
    at_least: int | None = None,
    rough: bool = False,
    untrusted: bool = False,
) -> Decoded:
    """Decode a file's bytes, a PIL image or an array. Raises only PictureError.

    With `at_least`, the pixels may be reduced, so long as both sides keep that length.
    `rough` lets their color be half as sharp, where that is quicker.
    `untrusted` leaves out JPEG XL, whose decoder cannot be held to the pixel limit.

    >>> decoded = decode(Image.new("RGBA", (900, 600), "teal"), at_least=100)
    >>> decoded.pixels.shape, decoded.width, decoded.height
    ((200, 300, 3), 900, 600)
    """
    if isinstance(picture, np.ndarray):
        pixels = from_array(picture)
        return Decoded(pixels, pixels.shape[1], pixels.shape[0], "array")
    if isinstance(picture, Image.Image):
        return _from_image(picture, at_least)
    format = _format_of(picture, untrusted)
    if format in _ISOLATED:
        from haarpoon.imaging.isolated import decode_isolated

        return decode_isolated(picture, format, at_least)
    with Guard(format):
        if format == "JPEG":
            return decode_jpeg(picture, at_least, rough=rough)
        return decode_with_plugin(picture, format, at_least)


def open_image(data: bytes) -> Image.Image:
    """Open a file within the limits, for its frames, depth and metadata. Raises PictureError.

    The image is not loaded yet: load it within `quiet.Guard`, after `decode` has accepted the
    file. RAW and JPEG XL come decoded and upright, in 8 bits and without metadata.
    """
    format = _format_of(data, untrusted=False)
    if format in _ISOLATED:
        image = image_of(decode(data).pixels)
        image.format = format
        return image
    if format == "JPEG" and not data.endswith(END):
        data += END
    with Guard(format):
        return open_with_plugin(data, format)


def _format_of(data: bytes, untrusted: bool) -> str:
    format = identify(data)
    if format is None:
        raise not_a_picture(data)
    if format == "TIFF" and is_camera_raw(data):
        return "RAW"
    if format == "JXL" and untrusted:
        raise PictureError("JPEG XL is not accepted here: convert it to JPEG or PNG")
    if format not in PLUGINS and format not in _ISOLATED:
        raise PictureError(f"{format} pictures are not supported: export it as PNG or TIFF")
    return format


def _from_image(image: Image.Image, at_least: int | None) -> Decoded:
    if not image.width or not image.height:
        raise PictureError("the image has no pixels")
    check_pixels(*image.size)
    format = image.format or "image"
    with Guard(format):
        image.load()  # first, because loading a TIFF applies its orientation
        orientation = 1
        with suppress(Exception):  # broken EXIF fails in many ways, and spoils no pixel
            orientation = int(image.getexif().get(ExifTags.Base.Orientation, 1))
        return finish(image, image.size, orientation, at_least, format)
