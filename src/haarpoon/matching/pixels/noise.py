"""The test for copies whose rounding cannot be retraced: is the difference only even noise?"""

from typing import NamedTuple

import cv2
import numpy as np

from haarpoon.arrays import Array, Bytes, Floats
from haarpoon.matching.pixels import residual, vp8
from haarpoon.matching.pixels.fitting import GOOD_FIT
from haarpoon.matching.pixels.remake import Remake

# Noise is measured in 4x4 pixels, as the root of their sum of squares.
_HARMLESS = 38.0  # weaker than the faintest retouch, at the source's size
_MOST_IN_WEBP, _MOST_IN_CHROMA = 80.0, 40.0
_MOST_MEAN = 5.0, 7.5, 7.5  # levels in Y, Cb and Cr, over 8x8 pixels
_STANDS_OUT, _STANDS_OUT_IF_STRONG, _STANDS_OUT_PLAINLY = 1.47, 1.35, 2.2  # times the usual
# One save as WebP, in its coarsest steps: what it reaches somewhere, and what it stays under in
# the usual block, in a photo and in text.
_WEBP_LEAST, _WEBP_USUAL, _WEBP_PHOTO, _WEBP_TEXT = 1.4, 1.75, 2.25, 2.7


class Noise(NamedTuple):
    """A difference in which nothing plainly stands out."""

    harmless: bool  # too weak or too even to hide an edit
    fits_codec: bool  # a WebP that is much nearer to the "source" than its steps allow came first


def noise_of(remake: Remake, text: bool) -> Noise | None:
    """Return None if anything but noise shows."""
    encoding, harmless = remake.encoding, _HARMLESS * remake.scale**2
    step = vp8.coarsest_step(encoding.webp) if encoding.webp else 0
    if not step and (text or (encoding.bounded and remake.misfit < GOOD_FIT)):
        return None  # Where most blocks fit their intervals, one that does not is an edit.
    # More than a WebP's own noise must show everywhere, as that of an earlier save does.
    most = max(3.2 * step, min(12 * remake.noise, harmless)) if step else harmless
    most = min(most, _MOST_IN_WEBP)
    if 6 * remake.noise > most or not _same_detail(remake):
        return None
    if (planes := _gathered(remake, most)) is None or not all(p.same_tone() for p in planes):
        return None
    level, excess = planes[0].strongest, max(plane.excess() for plane in planes)
    fits_codec = 0 < _WEBP_LEAST * step <= level
    if text:  # The usual block is blank.
        return Noise(remake.scale == 1 and level <= _WEBP_TEXT * step, fits_codec)
    if excess > _STANDS_OUT_PLAINLY:
        return None
    saved_once = (
        level <= _WEBP_PHOTO * step and residual.usual(planes[0].norms) <= _WEBP_USUAL * step
    )
    if level <= harmless:
        return Noise(excess <= _STANDS_OUT, fits_codec)
    return Noise(remake.scale == 1 and saved_once and excess <= _STANDS_OUT_IF_STRONG, fits_codec)


def _gathered(remake: Remake, most: float) -> "list[_Plane] | None":
    planes = [_Plane(index) for index in range(remake.copy.shape[2])]
    for rows, own in remake.bands(2):
        guess = remake.guess(rows)
        if remake.encoding.chroma == (2, 2) and len(planes) == 3:
            guess = _with_half_chroma(guess)
        made, seen = residual.planes(guess[own]), residual.planes(remake.copy[rows][own])
        for index, plane in enumerate(planes):
            if not plane.add(made[index], seen[index], _MOST_IN_CHROMA if index else most):
                return None
    return planes


class _Plane:
    """The differences in Y, Cb or Cr, gathered band by band."""

    def __init__(self, index: int) -> None:
        self.index, self.strongest = index, 0.0
        self.norms: list[Floats] = []
        self.means: list[Floats] = []
        self.tones: list[Floats] = []

    def add(self, made: Array, seen: Array, most: float) -> bool:
        cell = (2, 2) if self.index else (1, 1)
        gap = residual.averaged(cv2.subtract(seen, made, dtype=cv2.CV_32F), cell)
        squares = cv2.boxFilter(gap * gap, -1, (4, 4), normalize=False)
        means = cv2.blur(gap, (8 // cell[0],) * 2)
        self.norms.append(np.sqrt(np.abs(_block_maxima(squares))))
        self.means.append(_block_maxima(np.abs(means)))
        tones = made[::8, ::8], means[:: 8 // cell[0], :: 8 // cell[0]]
        self.tones.append(np.array(tones, np.float32).reshape(2, -1))
        self.strongest = max(self.strongest, float(self.norms[-1].max()))
        return self.strongest <= most and self.means[-1].max() <= _MOST_MEAN[self.index]

    def excess(self) -> float:
        """Return how many times the worst block exceeds the usual."""
        return max(
            float(max(each.max() for each in scores)) / (residual.usual(scores) + spare)
            for scores, spare in ((self.norms, 2), (self.means, 0.5))
        )

    def same_tone(self) -> bool:
        """Noise leaves brightness, contrast and saturation as they are. Curves do not."""
        levels, gaps = np.hstack(self.tones)
        levels -= 128 if self.index else levels.mean()
        gain = levels @ gaps / (levels @ levels + 200 * len(levels))
        return bool(abs(gaps.mean()) < 1.2 and abs(gain) < (0.025 if self.index else 0.012))


def _block_maxima(values: Array) -> Floats:
    values = residual.padded(values, 8, 8)
    rows = values.reshape(-1, 8, values.shape[1]).max(axis=1)
    return np.asarray(cv2.dilate(rows, np.ones((1, 8), np.uint8), anchor=(0, 0))[:, ::8])


def _same_detail(remake: Remake) -> bool:
    """Noise leaves strong detail as it is. Blurring and sharpening do not."""
    made = remake.blocks.seen + remake.errors
    strong = np.abs(made + remake.blocks.seen) > 2 * max(6 * remake.noise, 12)
    strong[:, 0] = False
    loss = (remake.errors * made)[strong].sum() / (np.square(made[strong]).sum() + 1e5)
    return bool(-0.012 < loss < 0.04)


def _with_half_chroma(pixels: Bytes) -> Bytes:
    """Halve the chroma and restore it. Where that leaves the RGB cube, it changes luma too."""
    height, width = pixels.shape[:2]
    luma, blue, red = residual.planes(pixels)
    red, blue = (
        cv2.resize(residual.averaged(plane, (2, 2)), None, fx=2, fy=2)[:height, :width]
        for plane in (red, blue)
    )
    return np.asarray(cv2.cvtColor(cv2.merge([luma, red, blue]), cv2.COLOR_YCrCb2RGB))
