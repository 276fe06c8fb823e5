"""The attempt to make a copy again from a source, and what a sample of blocks says about it."""

from collections.abc import Iterator

import numpy as np

from haarpoon.arrays import Bytes
from haarpoon.matching.pixels import sample
from haarpoon.matching.pixels.encoding import Encoding
from haarpoon.matching.pixels.fitting import fit
from haarpoon.matching.pixels.resampling import FILTERS, HABITS, Habits, Resizer

_BAND_PIXELS = 250_000
BAND_UNIT = 32  # rows: a multiple of every JPEG's unit


class Remake:
    """`source` and `copy` are both gray or both RGB, and lie the same way."""

    def __init__(self, source: Bytes, copy: Bytes, encoding: Encoding) -> None:
        self.source, self.copy, self.encoding = source, copy, encoding
        self.scale = min(copy.shape[1] / source.shape[1], 1.0)
        self.resizer = None
        if source.shape == copy.shape:
            self.blocks = sample.Blocks(copy, encoding, 64, margin=0)
            made = sample.spectra(sample.luma_patches(source, *self.blocks.corners, (8, 8)))
            self.errors = made - self.blocks.seen
        else:
            resampling, self.blocks, self.errors = fit(source, copy, encoding)
            self.resizer = Resizer(source, copy.shape, resampling)
        # Medians, so that an edit moves neither.
        self.misfit = sample.median(sample.overshoot(self.errors, self.blocks.steps))
        self.noise = sample.median(np.sqrt(np.square(self.errors).mean(axis=1)))

    @property
    def filter(self) -> str:
        """The name of the filter that counts most in the resizing."""
        return FILTERS[self.resizer.resampling.mix.argmax()] if self.resizer else ""

    def guess(self, rows: slice, habits: Habits = HABITS[0]) -> Bytes:
        if self.resizer is None:
            return self.source[rows]
        return self.resizer.rows(rows.start, rows.stop, habits)

    def bands(self, context: int = 0) -> Iterator[tuple[slice, slice]]:
        """Yield each band's rows with their context, and its own rows among those."""
        height, width = self.copy.shape[:2]
        size = max(_BAND_PIXELS // width // BAND_UNIT, 4) * BAND_UNIT
        for top in range(0, height, size):
            first, bottom = max(top - context, 0), min(top + size, height)
            yield slice(first, min(bottom + context, height)), slice(top - first, bottom - first)
