"""The strict test: does the remade picture round to the very coefficients that the copy stores?"""

from typing import NamedTuple

import cv2
import numpy as np

from haarpoon.arrays import Array, Floats
from haarpoon.matching.pixels import kernels, replay, residual
from haarpoon.matching.pixels.encoding import Encoding
from haarpoon.matching.pixels.kernels import NO_SPECTRA, NONE_STORED
from haarpoon.matching.pixels.remake import Remake
from haarpoon.matching.pixels.resampling import HABITS, Habits

# The most that may stay unexplained in a block, by scale. Shrinking weakens an edit.
_SCALES, _MOST = (0.25, 0.33, 0.38, 0.5, 1.0), (2.0, 3.5, 6.0, 9.0, 20.0)
_PLANE_WEIGHTS = np.array([1, 1.25, 1.25])
_STANDS_OUT = 3.5  # times the usual
# More than a resizer's habits change in luma, and more than an earlier save's chroma does.
_HOPELESS, _HOPELESS_CHROMA = 40.0, 25.0
_ROUGHNESS, _SHARP_EDGE, _ROUGH_FROM = 0.035, 50, 0.38  # a share of the levels past that, by scale
_WORST_SAMPLE = 14.0  # the sample is resized with one program's habits only
_TOSS_UP = 1.2  # this near to the middle between two steps, encoders round differently
# What rounding explains in Y, Cb and Cr. In a flat block it moves all pixels the same way.
_ALLOWANCE = np.array([0.25, 0.7, 0.7], np.float32)[:, None].repeat(64, axis=1)
_ALLOWANCE[:, 0] = 4.2, 8.5, 8.5


def mismatch(remake: Remake, earlier: list[Encoding], most: float | None = None) -> float | None:
    """Return how far the worst block is from the copy's intervals, or None if that shows an edit.

    `earlier` lists guesses at a save in between, which differ in chroma only. With `most`, any
    mismatch up to that counts, and no other.
    """
    encoding = remake.encoding
    if encoding.lossy and encoding.coefficients is None:
        return None
    if remake.misfit > (_WORST_SAMPLE if remake.resizer else _WORST_SAMPLE / 2) and not earlier:
        return None
    trial, planes = _Trial(remake, earlier), remake.copy.shape[2]
    limits = (most or np.interp(remake.scale, _SCALES, _MOST)) * _PLANE_WEIGHTS[:planes]
    rough = remake.scale >= _ROUGH_FROM and remake.resizer is not None
    bands = []
    for rows, own in remake.bands(16 if earlier else 0):
        bands.append(_Band(trial, rows, own))
        if not bands[-1].within(limits, rough):
            return None
    if most is None:
        # Where the other blocks fit well, even a faint edit stands out.
        usual = np.array([residual.usual([b.scores[i] for b in bands]) for i in range(planes)])
        all_but_exact = usual[0] == 0 and any(band.scores[0].any() for band in bands)
        exact = replay.made_by_pillow(remake) if all_but_exact and remake.scale < 0.7 else None
        if exact is not None:
            return 0.0 if exact else None
        floors = (np.array([-0.1, 1, 1]) + 6 * remake.scale**2)[:planes]
        limits = np.minimum(floors + _STANDS_OUT * usual, limits)
        if not all(band.within(limits, rough and usual[0] > 0) for band in bands):
            return None
    return float(max((band.worst(rough=False) / _PLANE_WEIGHTS[:planes]).max() for band in bands))


class _Way(NamedTuple):
    habits: Habits
    earlier: Encoding | None


class _Trial:
    def __init__(self, remake: Remake, earlier: list[Encoding]) -> None:
        self.remake = remake
        # The likeliest first.
        self.ways = [_Way(HABITS[0], encoding) for encoding in earlier] or [
            _Way(habits, None) for habits in (HABITS if remake.resizer else HABITS[:1])
        ]

    def scores(self, rows: slice, own: slice, way: _Way) -> list[Floats]:
        """Return for each plane how far its blocks lie from the copy's quantization intervals."""
        guess, encoding, earlier = (
            self.remake.guess(rows, way.habits),
            self.remake.encoding,
            way.earlier,
        )
        made = residual.planes((earlier.replay(guess) if earlier else guess)[own])
        if encoding.coefficients is None:
            pairs = zip(made, residual.planes(self.remake.copy[rows]), strict=True)
            gaps = (residual.spectra(cv2.subtract(*pair, dtype=cv2.CV_32F)) for pair in pairs)
            return [_overshoots(gap, encoding, i) for i, gap in enumerate(gaps)]
        scores, before = [], residual.planes(guess[own]) if earlier else []
        for index, plane in enumerate(made):
            cell, stored, unsaved = encoding.chroma if index else (1, 1), NONE_STORED, NO_SPECTRA
            if index < len(encoding.coefficients):  # A gray file has no chroma.
                stored = encoding.coefficients[index][(rows.start + own.start) // (8 * cell[1]) :]
            if earlier and (not index or earlier.chroma == cell):
                unsaved = residual.stored_spectra(before[index], cell)
            spectra = residual.stored_spectra(plane, cell)
            scores.append(_overshoots(spectra, encoding, index, stored, earlier, unsaved))
        return scores


def _overshoots(
    made: Floats,
    encoding: Encoding,
    plane: int,
    stored: Array = NONE_STORED,
    earlier: Encoding | None = None,
    unsaved: Floats = NO_SPECTRA,
) -> Floats:
    own, out = encoding.steps[plane], np.zeros(made.shape[::2], np.float32)
    if stored.size and (len(stored) < len(made) or stored.shape[2] < made.shape[2]):
        return out + np.float32(np.inf)  # The file's headers contradict each other.
    steps = np.array([own, own / 2 + _ALLOWANCE[plane], (earlier or encoding).steps[plane]])
    kernels.overshoots(made, stored, unsaved, steps, _TOSS_UP, out)
    return out


class _Band:
    def __init__(self, trial: _Trial, rows: slice, own: slice) -> None:
        self.trial, self.place = trial, (rows, own)
        self.scores, self.untried = trial.scores(rows, own, trial.ways[0]), trial.ways[1:]

    def worst(self, rough: bool) -> Array:
        """With `rough`, allow for resizers that round their weights, which shows at edges."""
        scores: list[Array] = list(self.scores)
        if rough:
            contrast = residual.contrast(residual.planes(self.trial.remake.copy[self.place[0]])[0])
            scores[0] = scores[0] - _ROUGHNESS * np.maximum(contrast - _SHARP_EDGE, 0)
        return np.array([each.max() for each in scores])

    def within(self, limits: Array, rough: bool) -> bool:
        """Try further ways on the blocks that fail. The last one tried starts the next band."""
        while (over := self.worst(rough=False) - limits).max() > 0:
            if rough and (self.worst(rough) <= limits).all():
                break
            if not self.untried:
                return False
            way = self.untried.pop(0)
            if over[0] > (_HOPELESS_CHROMA if way.earlier else _HOPELESS):
                return False
            self.trial.ways.sort(key=lambda each: each is not way)
            others = self.trial.scores(*self.place, way)
            self.scores = [np.minimum(*pair) for pair in zip(self.scores, others, strict=True)]
        return True
