"""Whether two pictures are the same, and which of them came first."""

import cv2
import numpy as np

from haarpoon.matching.pixels import residual
from haarpoon.matching.pixels.claim import (
    DIFFERENT,
    EXACT,
    FEW_MISSES,
    IN_DOUBT,
    ROUNDED,
    SLOPPY,
    UNLIKE,
    Claim,
    Relation,
    Side,
)
from haarpoon.matching.pixels.noise import Noise
from haarpoon.matching.pixels.text import shows_text

MIN_SIDE = 32
MIN_SCALE = 0.24
MIN_TEXT_SCALE = 0.5
MAX_UPSCALE = 16
_EVENLY_SPREAD = 0.23
MIN_CONTRAST = 6.0  # standard deviation of luma
_UPSCALED = "the original of an upscale"


def relate(a: Side, b: Side, ordered: bool) -> Relation:
    """Judge two pictures with as many channels, whose pixels are not equal.

    Unless `ordered`, it may stay open which came first.
    """
    large, small = sorted((a, b), key=lambda side: side.size, reverse=True)
    (width, height), (small_width, small_height) = large.size, small.size
    if small_height > height or abs(small_width * height - small_height * width) > max(large.size):
        return Relation(False, reason="their shapes differ")
    if min(small.size) < MIN_SIDE or small_width * MAX_UPSCALE < width:
        return Relation(False, reason="one is too small to prove them the same")
    rows = np.ascontiguousarray(small.pixels[:: max(small_height // 100, 1)])
    if cv2.meanStdDev(residual.planes(rows)[0])[1].item() < MIN_CONTRAST:
        return Relation(False, reason="they are too plain to prove them the same")
    if a.size != b.size:
        return _resized(large, small)
    # JPEGs first, the finer before the coarser, and lossless files last.
    a, b = sorted((a, b), key=lambda x: (not x.encoding.jpeg, not x.encoding.lossy, _coarseness(x)))
    if b.encoding.jpeg:
        return _two_jpegs(Claim(a, b), Claim(b, a), ordered)
    if a.encoding.jpeg:
        return _jpeg_and_other(a, b)
    return _resaved_by_noise(Claim(b, a), not b.encoding.lossy) if a.encoding.lossy else DIFFERENT


def _coarseness(side: Side) -> float:
    return float(side.encoding.steps[0].sum())


def _resized(large: Side, small: Side) -> Relation:
    if small.size[0] + 0.5 < MIN_SCALE * large.size[0]:
        return _upscale_or(
            large, small, "a copy at under a quarter of the size could hide a change"
        )
    if small.size[0] + 0.5 < MIN_TEXT_SCALE * large.size[0] and shows_text(large.pixels):
        return _upscale_or(
            large, small, "text at under half its size could hide a changed character"
        )
    down = Claim(large, small)
    if down.remake.noise > UNLIKE:
        return DIFFERENT
    fit = down.once()
    if fit is not None and _surely_reduced(down, fit):
        return down.granted("most pixels")
    noise = down.noise() if fit is None else None
    if not (noise and noise.harmless) and down.replayed(noise):
        return down.granted("most pixels")
    reduced = fit is not None or (noise is not None and noise.harmless)
    if not reduced and _mostly_reduced(down):
        return DIFFERENT

    up = Claim(small, large)
    if (up_fit := _enlarged(up)) is not None:
        return IN_DOUBT if _may_be_reduced(down, up_fit) else up.granted(_UPSCALED)
    if not reduced:
        return DIFFERENT
    if noise is not None and small.encoding.webp:
        lost_detail = large.encoding.bounded and noise.fits_codec
    else:
        lost_detail = up.remake.noise > 2 * down.remake.noise and not down.history.clustered
        lost_detail |= down.rounded and fit is not None and fit <= SLOPPY
    if fit is not None and not small.encoding.lossy:
        # Picking pixels undoes the repeating of pixels, however the repeats were spaced.
        picked = down.remake.filter == "nearest"
        lost_detail = fit <= ROUNDED and not picked and up.once(2 * fit + 1) is None
    else:
        lost_detail = lost_detail and up.remake.misfit > 3
    if lost_detail or (small.encoding.webp and down.replayed(noise)):
        return down.granted("most pixels")
    return Relation(True, None, "the larger file may be an upscale")


def _upscale_or(large: Side, small: Side, objection: str) -> Relation:
    """Judge a picture that is too small to pass as a copy. It may still be the original."""
    up = Claim(small, large)
    if (up_fit := _enlarged(up)) is not None:
        down = Claim(large, small)
        if not (
            down.remake.noise > UNLIKE or _mostly_reduced(down) or _may_be_reduced(down, up_fit)
        ):
            return up.granted(_UPSCALED)
    return Relation(False, reason=objection)


def _enlarged(up: Claim) -> float | None:
    """Return the mismatch if it is small enough to give up the picture with more pixels."""
    if up.copy.encoding.webp:
        return 0.0 if up.replayed(up.noise()) else None
    if not up.history.spread and up.history.fill is not None:
        return None
    fit = up.once()
    return fit if fit is not None and fit <= (SLOPPY if up.rounded else ROUNDED) else None


def _mostly_reduced(down: Claim) -> bool:
    """Shrinking an upscale gives back the original, but neither exactly nor before its rounding."""
    return (down.remake.misfit < 0.3 and not down.copy.encoding.lossy) or _evenly_rounded(down)


def _may_be_reduced(down: Claim, up_fit: float) -> bool:
    """A picture with no fine detail can be made from its own reduction too."""
    if down.history.clustered:
        return False
    if down.copy.encoding.bounded:
        return down.once(max(2 * up_fit + 1, ROUNDED)) is not None
    noise = down.noise()
    return noise is not None and (noise.fits_codec or not down.copy.encoding.webp)


def _evenly_rounded(down: Claim) -> bool:
    return down.rounded and (down.history.fill or 0) > _EVENLY_SPREAD


def _surely_reduced(down: Claim, fit: float) -> bool:
    """An upscale cannot explain its original's rounding errors, nor undo its own."""
    if down.copy.encoding.lossy:
        return _evenly_rounded(down) and fit <= SLOPPY
    return fit <= ROUNDED and down.source.encoding.steps[0].mean() > 4


def _two_jpegs(fine: Claim, coarse: Claim, ordered: bool) -> Relation:
    """The claims are named for their sources."""
    alike = _coarseness(fine.source) > 0.95 * _coarseness(coarse.source)
    claims = sorted((fine, coarse), key=lambda c: c.history.misses + c.history.least_misses)
    same = False
    for claim, rival in claims, claims[::-1]:
        if claim.history.least_misses > 3 * FEW_MISSES and claim is not claims[0]:
            break
        if (fit := claim.explained()) is None:
            continue
        if not ordered:
            return IN_DOUBT
        same = True
        # A picture that still sits on the other's coarser steps may have been made from it.
        if claim is fine and not alike and not fine.history.spread:
            if fit <= EXACT and not rival.explained_within(2 * SLOPPY, SLOPPY):
                return claim.granted()
        elif (fit <= EXACT and rival.history.misses > 0.2) or not rival.explained_within(
            2 * fit + 3, 1.5 * fit + 2
        ):
            return claim.granted()
    return IN_DOUBT if same else DIFFERENT


def _jpeg_and_other(jpeg: Side, other: Side) -> Relation:
    export = Claim(other, jpeg)
    found, fit = export.history, None
    if found.misses < 2 * FEW_MISSES and (fit := export.once()) is not None and fit <= SLOPPY:
        if export.rounded or (fit <= EXACT and not found.clustered):
            return export.granted()
        if other.encoding.lossy or not found.clustered:
            return IN_DOUBT
    claim = Claim(jpeg, other)
    if not other.encoding.lossy:  # Another decoder's rounding is all that may differ.
        if found.clustered and claim.once() is not None:
            return claim.granted()
        return DIFFERENT if fit is None and export.twice() is None else IN_DOUBT
    if found.least_misses < FEW_MISSES and export.twice(EXACT) is not None:
        return IN_DOUBT
    return (
        _resaved_by_noise(claim, True) if other.encoding.webp else _resaved_by_noise(export, False)
    )


def _resaved_by_noise(claim: Claim, plausible: bool) -> Relation:
    noise = claim.noise()
    if (noise == Noise(True, True) and plausible) or claim.replayed(noise):
        return claim.granted()
    return IN_DOUBT if noise and noise.harmless else DIFFERENT
