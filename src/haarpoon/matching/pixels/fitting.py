"""Find out how a copy was resized, from a sample of its blocks."""

import numpy as np

from haarpoon.arrays import Array, Bytes, Floats
from haarpoon.matching.pixels.encoding import Encoding
from haarpoon.matching.pixels.resampling import FILTERS, Axis, Resampling
from haarpoon.matching.pixels.sample import Blocks, luma_patches, overshoot, spectra

_MAX_PATCH_PIXELS = 1_000_000
GOOD_FIT = 0.6  # a misfit that rounding explains
_EXACT_FIT = 0.02
# Misfits that no other grid mends, and that no blend of filters does once the grid is found.
_PAST_SHIFTING, _PAST_REFINING = 200, 20
_MAX_DRIFT = 0.55  # new pixels: rounding the new size explains half of one
_MAX_SHIFT = 0.03
_MAX_ZOOM = 0.005  # of both sides; to lose more is to crop
_BLENDED = [FILTERS.index(name) for name in ("lanczos", "catmull-rom", "mitchell", "triangle")]
_BLENDED += [FILTERS.index(name) for name in ("area", "plain linear")]
_SMOOTH = np.eye(len(FILTERS))[FILTERS.index("catmull-rom")]
_NUDGE = 0.05


class _Trials:
    """Blocks of a copy, and the patches of a source of another size that lie under them."""

    def __init__(self, source: Bytes, copy: Bytes, blocks: Blocks, count: int) -> None:
        self.axes = Axis(source.shape[0], copy.shape[0]), Axis(source.shape[1], copy.shape[1])
        margins = [axis.reaches.max() + _MAX_DRIFT * axis.step for axis in self.axes]
        height, width = (
            min(int(7 * axis.step + 2 * margin) + 2, axis.before)
            for axis, margin in zip(self.axes, margins, strict=True)
        )
        self.blocks = blocks.first(max(min(count, _MAX_PATCH_PIXELS // (height * width)), 6))
        corners = self.blocks.corners
        self.points = [(corner[:, None] + np.arange(8)).ravel() for corner in corners]
        tops, lefts = (
            np.clip(((corner + 0.5) * axis.step - margin).astype(np.int64), 0, axis.before - side)
            for corner, axis, margin, side in zip(
                corners, self.axes, margins, (height, width), strict=True
            )
        )
        self.origins = np.repeat(tops, 8), np.repeat(lefts, 8)
        self.patches = luma_patches(source, tops, lefts, (height, width))
        self.seen = self.blocks.seen
        self.steps = blocks.steps

    def errors(self, mixes: Array, drifts: Array) -> Floats:
        """Return [trial, block, frequency]: the resized source less the copy."""
        down, across = (
            axis.weights(
                mixes,
                axis.centers(self.points[i], drifts[:, i]) - self.origins[i],
                self.patches.shape[1 + i],
            ).reshape(len(mixes), len(self.patches), 8, -1)
            for i, axis in enumerate(self.axes)
        )
        made = (down @ (self.patches @ across.swapaxes(2, 3)).clip(0, 255)).clip(0, 255)
        return np.asarray(spectra(made) - self.seen)

    def best(self, mixes: Array, drifts: Array) -> tuple[Resampling, Floats]:
        errors = self.errors(mixes, drifts)
        # The second term ranks the trials that all stay within the intervals.
        losses = overshoot(errors, self.steps).mean(axis=1)
        losses += 0.3 * np.abs(errors / (self.steps + 2))[:, :, :24].mean(axis=(1, 2))
        trial = losses.argmin()
        return Resampling(mixes[trial], drifts[trial]), errors[trial]

    def best_filter(self, drift: Array) -> tuple[Resampling, Floats]:
        mixes = np.eye(len(FILTERS))[[*range(len(FILTERS)), FILTERS.index("nearest")]]
        drifts = np.repeat(drift[None], len(mixes), axis=0)
        drifts[-1] = -0.5 + 1e-6  # OpenCV takes the pixel under a corner, not under the center.
        return self.best(mixes, drifts)

    def best_grid(self, start: Resampling) -> tuple[Resampling, Floats]:
        """Try the grids of programs that scale both sides by one factor and round the size."""
        scales = {1 / axis.step for axis in self.axes}
        drifts = [np.zeros((2, 2))]
        for scale in sorted(scales | {round(scale, 2) for scale in scales}):
            ends = np.array([[axis.after * (1 / (scale * axis.step) - 1)] for axis in self.axes])
            if 0.002 < np.abs(ends).max() <= 2 * _MAX_DRIFT:
                drifts += [ends * [0, 1], ends * [-0.5, 0.5]]  # from the corner, or the center
        drifts = [drift for drift in drifts if np.abs(drift).max() <= _MAX_DRIFT]
        if self.axes[1].step < 1:  # libvips enlarges from the pixels' corners.
            drifts += [drift - 0.5 for drift in drifts]
        mix = _SMOOTH if start.drift.any() else start.mix
        return self.best(np.tile(mix, (len(drifts), 1)), np.array(drifts))

    def refined(self, start: Resampling, blend: bool) -> tuple[Resampling, Floats]:
        """Take a Gauss-Newton step in the drift, and with `blend` in the mix too."""
        toward = np.eye(len(FILTERS))[_BLENDED if blend else []] - start.mix
        moves = np.zeros((5 + len(toward), 4 + len(FILTERS)))
        moves[1:5, :4], moves[5:, 4:] = np.eye(4), toward
        origin = np.concatenate([start.drift.ravel(), start.mix])
        trials = origin + _NUDGE * moves
        errors = self.errors(trials[:, 4:].copy(), trials[:, :4].reshape(-1, 2, 2))
        slopes = (errors[1:] - errors[0]).reshape(len(trials) - 1, -1) / _NUDGE
        half = np.tile(self.steps / 2, len(self.patches))
        found = origin + _within_intervals(slopes, errors[0].ravel(), half) @ moves[1:]
        drift, mix = np.clip(found[:4].reshape(2, 2), -_MAX_DRIFT, _MAX_DRIFT), found[4:]
        zoom = min((d[0] - d[1]) / axis.after for d, axis in zip(drift, self.axes, strict=True))
        # Programs hold the corner or the center in place. A camera that moved holds neither.
        shift = np.minimum(np.abs(drift[:, 0]), np.abs(drift.mean(axis=1))).max()
        if zoom > _MAX_ZOOM or shift > _MAX_SHIFT or not _plausible(mix):
            return start, errors[0]
        return self.best(np.array([start.mix, mix]), np.array([start.drift, drift]))


def _plausible(mix: Array) -> bool:
    """A mix far from every filter would explain a blurred or sharpened picture too."""
    softness = mix @ [{"triangle": 1, "area": 0.5, "mitchell": 0.67}.get(f, 0) for f in FILTERS]
    return bool(-1 < softness < 1.6 and np.abs(mix).sum() < 8)


def _within_intervals(slopes: Array, errors: Array, half: Array) -> Array:
    """Find the step that brings errors + step @ slopes within ±half, or as near as it gets."""
    slopes, faint = slopes.astype(np.float64), 0.3 / (1 + half) ** 2
    step, outside, pull = np.zeros(len(slopes)), np.zeros(len(errors)), faint * errors
    for _ in range(4):
        normal = (slopes * (outside + faint)) @ slopes.T + 0.5 * np.eye(len(slopes))
        step -= np.linalg.solve(normal, slopes @ pull + 0.5 * step)
        now = errors + step @ slopes
        beyond = now - np.minimum(np.maximum(now, -half), half)
        outside = (beyond != 0) / np.maximum(np.abs(beyond), 1)  # Huber's weights
        pull = outside * beyond + faint * now
    return step


def fit(source: Bytes, copy: Bytes, encoding: Encoding) -> tuple[Resampling, Blocks, Floats]:
    """Find the resampling. Also return the blocks that it was found on, and their errors."""
    blocks = Blocks(copy, encoding, 32, margin=1)
    trials = _Trials(source, copy, blocks, 16)

    def misfit(errors: Floats) -> float:
        return float(overshoot(errors, blocks.steps).mean())

    found, errors = trials.best_filter(np.zeros((2, 2)))
    if not encoding.bounded or not _EXACT_FIT < misfit(errors) < _PAST_SHIFTING:
        return found, trials.blocks, errors
    if (moved := trials.best_grid(found)[0]).drift.any():
        found, errors = trials.best_filter(moved.drift)
    if misfit(errors) < GOOD_FIT:
        return found, trials.blocks, errors

    trials = _Trials(source, copy, blocks, 32)
    plain = found, trials.errors(found.mix[None], found.drift[None])[0]
    smooth = Resampling(_SMOOTH, np.zeros((2, 2)))
    other, _ = trials.best_filter(trials.refined(smooth, blend=False)[0].drift)
    found, errors = trials.best(*map(np.array, zip(found, other, strict=True)))
    for blend in (False, True):
        if GOOD_FIT / 2 < misfit(errors) < _PAST_REFINING:
            found, errors = trials.refined(found, blend)
    # A freer model always fits a little better, and can explain a little more of an edit.
    if misfit(errors) > 0.8 * misfit(plain[1]):
        found, errors = plain
    return found, trials.blocks, errors
