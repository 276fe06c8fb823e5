"""The formats that Pillow's plugins decode in this process.

Calling a plugin's class, and not `Image.open`, tries no other plugin, imports no other, and
leaves the pixel limit to us without touching Pillow's global one. Only the TIFF plugin
applies that itself.
"""

import functools
import importlib
import io
from collections.abc import Callable

import numpy as np
from PIL import Image, ImageFile

from haarpoon.imaging.boxes import avif_crop
from haarpoon.imaging.exif import orientation_in
from haarpoon.imaging.limits import MAX_PIXELS, MAX_SLOW_PIXELS, check_pixels, memory_for
from haarpoon.imaging.pixels import Decoded, finish
from haarpoon.imaging.png import decode_plain_png, without_metadata
from haarpoon.imaging.quiet import silence_libtiff

PLUGINS = {
    "AVIF": "PIL.AvifImagePlugin.AvifImageFile",
    "BMP": "PIL.BmpImagePlugin.BmpImageFile",
    "DDS": "PIL.DdsImagePlugin.DdsImageFile",
    "GIF": "PIL.GifImagePlugin.GifImageFile",
    "HEIC": "pillow_heif.as_plugin.HeifImageFile",
    "ICO": "PIL.IcoImagePlugin.IcoImageFile",
    "JPEG": "PIL.JpegImagePlugin.jpeg_factory",
    "JPEG2000": "PIL.Jpeg2KImagePlugin.Jpeg2KImageFile",
    "PCX": "PIL.PcxImagePlugin.PcxImageFile",
    "PNG": "PIL.PngImagePlugin.PngImageFile",
    "PNM": "PIL.PpmImagePlugin.PpmImageFile",
    "PSD": "PIL.PsdImagePlugin.PsdImageFile",
    "QOI": "PIL.QoiImagePlugin.QoiImageFile",
    "TGA": "PIL.TgaImagePlugin.TgaImageFile",
    "TIFF": "PIL.TiffImagePlugin.TiffImageFile",
    "WEBP": "PIL.WebPImagePlugin.WebPImageFile",
}
# Peak bytes per pixel: the image and its conversions, and for some the codec's own planes.
_PEAK_BYTES = 12
_CODEC_PEAK_BYTES = {"AVIF": 18, "HEIC": 18, "JPEG2000": 28, "WEBP": 22}


def open_with_plugin(data: bytes, format: str) -> ImageFile.ImageFile:
    """Read the header and check the size. Call within a `Guard`."""
    if format == "PNG" and data.startswith(b"IHDR", 12):
        # Opening an animated PNG may already allocate its canvas.
        check_pixels(int.from_bytes(data[16:20]), int.from_bytes(data[20:24]))
    image = _plugin(format)(io.BytesIO(data))
    slow = bool(image.tile) and image.tile[0].codec_name in Image.DECODERS
    check_pixels(*image.size, MAX_SLOW_PIXELS if slow and not _is_deep_pnm(image) else MAX_PIXELS)
    return image


def decode_with_plugin(data: bytes, format: str, at_least: int | None) -> Decoded:
    if format == "PNG" and (plain := decode_plain_png(data, at_least)):
        return plain
    try:
        return _decode(data, format, at_least)
    except (SyntaxError, ValueError):
        # Pillow refuses a PNG over a text or profile chunk that is large or has a bad checksum.
        if format != "PNG" or len(bare := without_metadata(data)) == len(data):
            raise
    return _decode(bare, format, at_least)


@functools.cache
def _plugin(format: str) -> Callable[[io.BytesIO], ImageFile.ImageFile]:
    module, _, name = PLUGINS[format].rpartition(".")
    # Pictures are decoded side by side, so one thread each. Only globals can say so.
    if format == "AVIF":
        from PIL import AvifImagePlugin

        AvifImagePlugin.DEFAULT_MAX_THREADS = 1
    elif format == "HEIC":
        from pillow_heif import options

        options.DECODE_THREADS = 1
    elif format == "TIFF":
        silence_libtiff()
    return getattr(importlib.import_module(module), name)  # type: ignore[no-any-return]


def _decode(data: bytes, format: str, at_least: int | None) -> Decoded:
    opened = open_with_plugin(data, format)
    size = opened.size
    thumbnail = at_least and format == "HEIC" and opened.draft(None, (at_least, at_least))
    with memory_for(opened.width * opened.height * _CODEC_PEAK_BYTES.get(format, _PEAK_BYTES)):
        image = _loaded(opened, data)
        if format == "AVIF" and (box := avif_crop(data, *image.size)):
            image = image.crop(box)
        # TIFF and HEIC come upright from their plugins.
        orientation = 1 if format in ("TIFF", "HEIC") else _orientation(image)
        return finish(image, size if thumbnail else image.size, orientation, at_least, format)


def _loaded(image: ImageFile.ImageFile, data: bytes) -> Image.Image:
    if _is_deep_pnm(image):
        return _read_deep_pnm(image, data)
    image.decodermaxblock = 1 << 20
    image.load()
    return image


def _orientation(image: Image.Image) -> int:
    exif, xmp = image.info.get("exif", b""), image.info.get("xmp", b"")
    if not exif and (text := image.info.get("Raw profile type exif")):
        exif = bytes.fromhex("".join(text.split("\n")[3:]))  # how ImageMagick puts EXIF in a PNG
    return orientation_in(exif, xmp) if isinstance(exif, bytes) and isinstance(xmp, bytes) else 1


def _is_deep_pnm(image: ImageFile.ImageFile) -> bool:
    return bool(image.tile) and image.tile[0].codec_name == "ppm"


def _read_deep_pnm(image: ImageFile.ImageFile, data: bytes) -> Image.Image:
    """Read binary PNM whose white is not 255, which Pillow does one sample at a time."""
    tile = image.tile[0]
    white = int(tile.args[-1])  # type: ignore[index]
    shape = image.height, image.width, *([3] if image.mode == "RGB" else [])
    dtype = np.dtype(">u2" if white > 255 else "u1")
    if len(data) - tile.offset < np.prod(shape) * dtype.itemsize:
        raise EOFError("truncated")
    levels = np.rint(np.arange(1 << 16).clip(0, white) * (255 / white)).astype(np.uint8)
    return Image.fromarray(levels[np.ndarray(shape, dtype, data, tile.offset)])
