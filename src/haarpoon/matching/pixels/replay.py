"""Repeat a program's work bit for bit. Where that succeeds, no tolerance is needed."""

import io
from collections.abc import Iterator

import numpy as np
from PIL import Image

from haarpoon.arrays import Array, Bytes
from haarpoon.imaging.pixels import image_of
from haarpoon.matching.pixels import residual, vp8
from haarpoon.matching.pixels.remake import Remake

_PILLOW = {
    "box": Image.Resampling.BOX,
    "lanczos": Image.Resampling.LANCZOS,
    "catmull-rom": Image.Resampling.BICUBIC,
    "triangle": Image.Resampling.BILINEAR,
    "hamming": Image.Resampling.HAMMING,
    "magic 2013": Image.Resampling.MKS2013,
    "magic 2021": Image.Resampling.MKS2021,
}
_LIKE_AREA = "area", "box", "hamming", "triangle", "mitchell"  # when seen through WebP's noise
# libwebp's quantizer index is 127 (1 - c^e), where c depends on the quality and e on the picture.
_QUALITIES = np.arange(1, 101)
_LOG_C = np.log(np.where(_QUALITIES < 75, _QUALITIES / 150, _QUALITIES / 50 - 1)) / 3
_MOST_QUALITIES = 3  # that are tried on each picture
_FEW_BLOCKS = 24  # that a small edit and its chroma reach


def made_by_pillow(remake: Remake) -> bool | None:
    """True if Pillow's resizing makes this very copy, and False if it does but for one spot."""
    if remake.filter not in _PILLOW:
        return None
    made = _resized_by_pillow(remake, remake.filter)
    if remake.encoding.jpeg:
        made = remake.encoding.replay(made)
    height, _, channels = made.shape
    unequal = (made != remake.copy).reshape(height, -1).view(np.uint8)
    blocks = residual.padded(unequal, 8 * channels, 8).reshape(-(-height // 8), 8, -1).max(axis=1)
    count = np.count_nonzero(blocks.reshape(-1, 8 * channels).any(axis=1))
    return None if count > _FEW_BLOCKS else not count


def made_by_libwebp(remake: Remake) -> bool:
    """Say whether libwebp, at its usual settings, makes this very WebP frame from the source."""
    if not (frame := remake.encoding.webp):
        return False
    wanted = np.sort(vp8.quantizers(frame))
    exponents = np.array([0.72, 1.3])  # typical ones, until an encoding tells
    for pixels in _resized_pictures(remake):
        tried: list[int] = []
        while len(tried) < _MOST_QUALITIES:
            predicted = 127 * (1 - np.exp(_LOG_C[:, None] * exponents))
            misses = np.abs(predicted - 0.5 - wanted[[0, -1]]).sum(axis=1)
            misses[tried] = np.inf
            if misses[place := int(misses.argmin())] > 2 and tried:
                break
            image_of(pixels).save(file := io.BytesIO(), "WEBP", quality=int(_QUALITIES[place]))
            if (made := vp8.frame_of(file.getvalue())) == frame:
                return True
            tried.append(place)
            found = np.sort(vp8.quantizers(made))[[0, -1]]
            if _LOG_C[place] < 0:
                exponents = np.log(1 - np.minimum(found + 0.5, 126) / 127) / _LOG_C[place]
    return False


def _resized_pictures(remake: Remake) -> Iterator[Bytes]:
    """Yield the likeliest few. A WebP's noise blurs the line between similar filters."""
    if remake.resizer is None:
        yield remake.source
        return
    best = remake.filter
    if best in _LIKE_AREA and remake.scale < 1:
        planes = np.moveaxis(remake.source, 2, 0)
        yield np.dstack([_shrunk_by_libwebp(plane, *remake.copy.shape[:2]) for plane in planes])
    popular = [] if best in _LIKE_AREA else ["lanczos", "catmull-rom"]
    for name in dict.fromkeys([best, *popular]):
        if name in _PILLOW:
            yield _resized_by_pillow(remake, name)


def _shrunk_by_libwebp(plane: Bytes, height: int, width: int) -> Bytes:
    """Average areas in the 32-bit fixed point of cwebp's -resize."""

    def runs(values: Array, count: int) -> tuple[Array, Array]:
        """Sum each new column's old ones. Also return the part of the last that overhangs."""
        edges = np.arange(count + 1) * values.shape[1]
        ends = -(-edges // count)
        sums = np.add.reduceat(values, ends[:-1], axis=1, dtype=np.int64)
        return sums, values[:, np.maximum(ends - 1, 0)] * (ends * count - edges)

    one, half = 1 << 32, 1 << 31
    sums, over = runs(plane, width)
    rows = (sums + (over[:, :-1] * (one // width) + half >> 32)) * width - over[:, 1:]
    sums, over = runs(rows.T, height)
    sums -= np.diff(over * (one // height) >> 32, axis=1)
    return np.asarray(np.minimum(sums * (height * one // plane.size) + half >> 32, 255).T, np.uint8)


def _resized_by_pillow(remake: Remake, name: str) -> Bytes:
    resized = image_of(remake.source).resize(remake.copy.shape[1::-1], _PILLOW[name])
    return np.asarray(resized).reshape(remake.copy.shape)
