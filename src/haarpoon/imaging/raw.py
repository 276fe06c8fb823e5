"""Camera RAW through LibRaw. Broken files crash it, so only a worker process imports this."""

import io
from contextlib import suppress

import rawpy

from haarpoon.errors import PictureError
from haarpoon.imaging.jpeg import decode_jpeg, read_header
from haarpoon.imaging.limits import check_pixels
from haarpoon.imaging.pixels import Decoded, finish, image_of

_ORIENTATION_OF_FLIP = {0: 1, 1: 2, 2: 4, 3: 3, 4: 5, 5: 8, 6: 6, 7: 7}
# The sensor has a few more rows and columns than the camera's own rendering.
_ASPECT_TOLERANCE = 0.03


def decode_raw(data: bytes, at_least: int | None) -> Decoded:
    """Return the camera's preview if it serves, or else develop the sensor data."""
    try:
        with rawpy.RawPy() as raw:
            raw.open_buffer(io.BytesIO(data))
            return _preview_or_developed(raw, data, at_least)
    except rawpy.LibRawFileUnsupportedError as error:
        raise PictureError("the RAW file is damaged or from an unsupported camera") from error
    except rawpy.LibRawError as error:
        raise PictureError("the RAW file is truncated or damaged") from error


def _preview_or_developed(raw: rawpy.RawPy, data: bytes, at_least: int | None) -> Decoded:
    sizes = raw.sizes
    width, height = sizes.width, sizes.height
    check_pixels(max(width, sizes.raw_width), max(height, sizes.raw_height))
    # Pixels that are not square are developed by stretching one side.
    if sizes.pixel_aspect > 1:
        width = round(width * sizes.pixel_aspect)
    elif sizes.pixel_aspect > 0:
        height = round(height / sizes.pixel_aspect)
    orientation = _ORIENTATION_OF_FLIP.get(sizes.flip, 1)
    upright = (height, width) if orientation >= 5 else (width, height)

    if at_least:
        with suppress(rawpy.LibRawError, PictureError):
            preview = _preview(raw, width > height, orientation, at_least)
            skew = preview.width * upright[1] / (preview.height * upright[0])
            if min(preview.width, preview.height) >= at_least and abs(skew - 1) < _ASPECT_TOLERANCE:
                return Decoded(preview.pixels, *upright, "RAW")

    halved = at_least is not None and min(width, height) >= 2 * at_least
    # After a damaged preview, LibRaw would go on reporting that error.
    with rawpy.imread(io.BytesIO(data)) as fresh:
        developed = fresh.postprocess(half_size=halved, use_camera_wb=True)
    image = image_of(developed)
    return finish(image, upright if halved else image.size, 1, at_least, "RAW")


def _preview(raw: rawpy.RawPy, wide: bool, orientation: int, at_least: int) -> Decoded:
    stored = raw.extract_thumb().data
    size = read_header(stored).size if isinstance(stored, bytes) else stored.shape[1::-1]
    # Previews lie like the sensor, except those that a converter has turned already.
    if orientation >= 5 and (size[0] > size[1]) != wide:
        orientation = 1
    if isinstance(stored, bytes):
        return decode_jpeg(stored, at_least, orientation)
    return finish(image_of(stored), size, orientation, at_least, "RAW")
