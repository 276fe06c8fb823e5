"""A file under examination, decoded once."""

import hashlib
import threading
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageSequence

from haarpoon.arrays import Array, Bytes
from haarpoon.errors import PictureError
from haarpoon.imaging.decode import decode, open_image, pixels_of
from haarpoon.imaging.exif import is_camera_raw, orientation_in
from haarpoon.imaging.formats import identify
from haarpoon.imaging.metadata import Holdings, holdings
from haarpoon.imaging.quiet import Guard
from haarpoon.matching.pixels.encoding import Encoding, encoding_of
from haarpoon.matching.pixels.scans import MAX_PIXELS, Scans
from haarpoon.matching.pixels.turns import UPRIGHT, Turn

MAX_FILM_PIXELS = 1_000_000_000  # in all frames, which are never held together
_SRGB_GAMMA = 1 / 2.2
_ALWAYS_8_BITS = ("JPEG", "WEBP", "GIF", "BMP")


@dataclass(frozen=True, slots=True)
class Content:
    """A decoded file. The pixels lie as stored, since that is where the codec's blocks are."""

    pixels: Bytes  # of the first frame: [height, width, 1, 3 or 4]
    upright: Turn
    encoding: Encoding
    profile: bytes | None
    gamma: float | None  # a PNG's stated gamma, unless it is sRGB's
    deep: bool  # has more than 8 bits a sample
    inks: bool  # is in CMYK or Lab, which RGB cannot hold
    samples: Array | None  # all that `pixels` leaves out of a deep or inked file, where known
    film: tuple[bytes, ...]  # a digest of each frame and its timing, if there are several


class Jpeg(NamedTuple):
    encoding: Encoding
    looks: object  # all else that decides what its coefficients show


class Subject:
    """A picture file's bytes. Threads may share it, so that one keeper serves many copies."""

    def __init__(self, data: bytes) -> None:
        self.data, self.scans = data, Scans(data)
        self._lock = threading.Lock()
        self._content: Content | str | None = None

    def content(self) -> Content:
        """Decode the file on first use. Raises PictureError if it cannot be judged."""
        with self._lock:
            if self._content is None:
                try:
                    self._content = _read(self.scans)
                except PictureError as error:
                    self._content = str(error)
        if isinstance(self._content, str):
            raise PictureError(self._content)
        return self._content

    def jpeg(self) -> Jpeg | None:
        """Read the header alone, if the file is a JPEG. Raises PictureError."""
        if identify(self.data) != "JPEG":
            return None
        with Guard("JPEG"), open_image(self.data) as image:
            looks = image.size, _upright(image), image.info.get("icc_profile")
            return Jpeg(encoding_of(image, self.scans), looks)


def _read(scans: Scans) -> Content:
    data = scans.data
    format = identify(data) or "file"
    if format == "RAW" or (format == "TIFF" and is_camera_raw(data)):
        raise PictureError("RAW data matches equal bytes only")
    if format in ("PSD", "DDS") or (format == "ICO" and data[4:6] != b"\1\0"):
        raise PictureError(f"the {format} file can hold layers or sizes that are not checked")
    with Guard(format), open_image(data) as image:
        if image.width * image.height > MAX_PIXELS:
            raise PictureError(f"the pixel check stops at {MAX_PIXELS // 10**6} megapixels")
        held = Holdings() if format in _ALWAYS_8_BITS else holdings(data)
        if format == "JXL" and held.frames > 1:
            raise PictureError("an animated JPEG XL matches equal bytes only")
        deep, inks = held.bits > 8 or image.mode[0] in "IF", image.mode in ("CMYK", "LAB")
        gamma = None if image.info.keys() & {"srgb", "icc_profile"} else image.info.get("gamma")
        encoding = encoding_of(image, scans)
        # Opening a JPEG XL has decoded it already.
        pixels = pixels_of(image) if format == "JXL" else decode(data).pixels
        upright = _upright(image) if encoding.jpeg or encoding.webp else Turn()
        pixels = upright.undone().applied(pixels)
        return Content(
            pixels=pixels,
            upright=upright,
            encoding=encoding,
            profile=image.info.get("icc_profile") or None,
            gamma=gamma if gamma and abs(gamma - _SRGB_GAMMA) > 0.01 else None,
            deep=deep,
            inks=inks,
            samples=_samples(image, data, deep) if deep or inks else None,
            film=_film(image, deep),
        )


def _upright(image: Image.Image) -> Turn:
    exif, xmp = image.info.get("exif", b""), image.info.get("xmp", b"")
    return UPRIGHT.get(orientation_in(exif.removeprefix(b"Exif\0\0"), xmp), Turn())


def _samples(image: Image.Image, data: bytes, deep: bool) -> Array | None:
    """Return every bit of every sample, or None if the decoder gives only the first eight."""
    if not deep or image.mode.startswith(("I", "F")):
        return None if "transparency" in image.info else np.asarray(image)
    if image.format not in ("PNG", "TIFF"):
        return None
    # Pillow keeps the high byte of 16-bit color. Told the wrong byte order, it keeps the low one.
    with open_image(data) as again:
        tiles = []
        for tile in getattr(again, "tile", ()):
            layout, *rest = tile.args if isinstance(tile.args, tuple) else (tile.args,)
            if layout[:-1] not in ("RGB;16", "RGBA;16", "CMYK;16"):
                return None
            order = {"N": "L" if np.little_endian else "B"}.get(layout[-1], layout[-1])
            tiles.append(tile._replace(args=(layout[:-1] + "BL"[order == "B"], *rest)))
        setattr(again, "tile", tiles)  # noqa: B010
        return np.asarray(image).astype(np.uint16) << 8 | np.asarray(again) if tiles else None


def _film(image: Image.Image, deep: bool) -> tuple[bytes, ...]:
    # An MPO's further images are previews and depth maps, which count as metadata.
    if image.format == "MPO" or not getattr(image, "is_animated", False):
        return ()
    digests, area = [], 0
    for frame in ImageSequence.Iterator(image):
        area += frame.width * frame.height + 50_000  # Tiny frames take time too.
        if area > MAX_FILM_PIXELS or frame.width * frame.height > MAX_PIXELS:
            raise PictureError("it has too many frames or pages to check")
        native = frame.mode.startswith(("I", "F", "CMYK", "LAB"))
        if deep and not frame.mode.startswith(("I", "F")):
            raise PictureError("frames or pages with more than 8 bits match equal bytes only")
        whole = frame if native else frame.convert("RGBA")
        digest = hashlib.sha256(whole.tobytes())
        timing = [float(frame.info.get(name, -1)) for name in ("duration", "loop")]
        digest.update(repr((whole.mode, whole.size, timing, _upright(frame))).encode())
        digest.update(frame.info.get("icc_profile") or b"")
        digests.append(digest.digest())
    return tuple(digests)
