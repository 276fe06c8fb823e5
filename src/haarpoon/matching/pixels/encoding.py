"""How a file was compressed, and how to compress other pixels the same way."""

import functools
import io
from dataclasses import dataclass, field

import numpy as np
from PIL import Image, JpegImagePlugin

from haarpoon.arrays import Array, Bytes, Floats
from haarpoon.imaging.jpeg import decode_jpeg
from haarpoon.imaging.pixels import image_of
from haarpoon.matching.pixels import vp8
from haarpoon.matching.pixels.scans import Scans

COARSEST_EARLIER = 50  # the lowest quality of a save between a source and its copy
_NO_STEPS = np.zeros((3, 64), np.float32)
# Pillow's number for each chroma subsampling, by luma's factors across and down.
_SUBSAMPLINGS = {(1, 1): 0, (2, 1): 1, (2, 2): 2}


@dataclass(frozen=True, eq=False)
class Encoding:
    """What a file's codec may have done to its pixels."""

    lossy: bool
    # A JPEG's quantization steps, [Y, Cb, Cr][frequency]. Zero in other formats.
    steps: Floats = field(default_factory=_NO_STEPS.view)
    chroma: tuple[int, int] = (1, 1)  # pixels across and down that share one chroma sample
    webp: bytes = b""  # a lossy WebP's frame
    scans: Scans | None = None  # a JPEG's

    @property
    def jpeg(self) -> bool:
        return bool(self.steps[0, 0])

    @property
    def bounded(self) -> bool:
        """Whether the steps bound the codec's error."""
        return self.jpeg or not self.lossy

    @property
    def coefficients(self) -> list[Array] | None:
        """A JPEG's stored coefficients, if they can be read."""
        return self.scans.coefficients() if self.scans else None

    def replay(self, pixels: Bytes) -> Bytes:
        """Return what a JPEG encoder with these settings makes of gray or RGB pixels."""
        tables = self.steps[: pixels.shape[2]].astype(int).tolist()
        sampling = _SUBSAMPLINGS.get(self.chroma, 0)
        image_of(pixels).save(file := io.BytesIO(), "JPEG", qtables=tables, subsampling=sampling)
        return decode_jpeg(file.getvalue(), None).pixels


@functools.cache
def standard_steps() -> Floats:
    """Return libjpeg's steps as [quality - 1, plane, frequency]."""
    Image.new("RGB", (1, 1)).save(file := io.BytesIO(), "JPEG", quality=50)
    file.seek(0)
    base = _jpeg(JpegImagePlugin.JpegImageFile(file), None).steps
    quality = np.arange(1, 101)[:, None, None]
    percent = np.where(quality < 50, 5000 // quality, 200 - 2 * quality)
    return np.clip((base * percent + 50) // 100, 1, 255).astype(np.float32)


def encoding_of(image: Image.Image, scans: Scans) -> Encoding:
    if isinstance(image, JpegImagePlugin.JpegImageFile):
        return _jpeg(image, scans)
    if image.format == "WEBP":
        frame = vp8.frame_of(scans.data)
        return Encoding(True, chroma=(2, 2), webp=frame) if frame else Encoding(False)
    if image.format in ("HEIF", "AVIF", "JXL", "JPEG2000") or "jpeg" in str(
        image.info.get("compression")
    ):
        return Encoding(True, chroma=(2, 2))
    return Encoding(False)


def _jpeg(image: JpegImagePlugin.JpegImageFile, scans: Scans | None) -> Encoding:
    layers = image.layer * 3 if image.mode == "L" else image.layer
    rgb = image.mode != "L" and (image.info.get("adobe_transform") == 0 or layers[0][0] == ord("R"))
    tables = [image.quantization.get(layer[3]) for layer in layers]
    if len(layers) != 3 or rgb or not all(table and min(table) > 0 for table in tables):
        return Encoding(True, chroma=(2, 2))
    (_, across, down, _), (_, chroma_across, chroma_down, _) = layers[:2]
    if layers[1][1:3] != layers[2][1:3] or across % chroma_across or down % chroma_down:
        return Encoding(True, chroma=(2, 2))
    chroma = across // chroma_across, down // chroma_down
    return Encoding(True, np.array(tables, np.float32), chroma, scans=scans)
