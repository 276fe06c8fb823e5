"""The claim that one picture was made from another, and the ways to test it."""

from dataclasses import dataclass
from typing import NamedTuple

from haarpoon.arrays import Bytes
from haarpoon.matching.pixels import replay
from haarpoon.matching.pixels.encoding import Encoding
from haarpoon.matching.pixels.history import history
from haarpoon.matching.pixels.intervals import mismatch
from haarpoon.matching.pixels.noise import Noise, noise_of
from haarpoon.matching.pixels.outcome import EDITED
from haarpoon.matching.pixels.remake import Remake
from haarpoon.matching.pixels.text import shows_text
from haarpoon.matching.pixels.turns import Turn

FEW_MISSES = 0.05
EXACT = 2.0  # a mismatch that only rounding in chroma explains
ROUNDED = 3.5  # one that a row of pixels gives, each off by one level
SLOPPY = 8.0  # and one that the fastest encoders stay under
_MANY_PIXELS = 1_000_000
UNLIKE = 40  # noise that no codec makes


@dataclass(frozen=True, eq=False)
class Side:
    """One of the two pictures: opaque pixels as stored, and the turn to the pair's common pose."""

    pixels: Bytes
    encoding: Encoding
    turn: Turn

    @property
    def size(self) -> tuple[int, int]:
        height, width = self.turn.view(self.pixels).shape[:2]
        return width, height


class Relation(NamedTuple):
    same: bool
    source: Side | None = None
    reason: str = EDITED.reason


DIFFERENT = Relation(False)
IN_DOUBT = Relation(True, None, "it is unclear which came first")


class Claim:
    """The claim that `copy` was made from `source`."""

    def __init__(self, source: Side, copy: Side) -> None:
        self.source, self.copy = source, copy
        pixels = source.turn.then(copy.turn.undone()).applied(source.pixels)
        self.remake = Remake(pixels, copy.pixels, copy.encoding)
        self.history = history(self.remake)

    @property
    def rounded(self) -> bool:
        """Whether the sample shows just the errors that rounding the source once would leave."""
        return self.history.spread and self.history.misses < FEW_MISSES

    def once(self, most: float | None = None) -> float | None:
        """The mismatch, if one save explains the copy's every coefficient."""
        return mismatch(self.remake, [], most)

    def twice(self, most: float | None = None) -> float | None:
        return mismatch(self.remake, self.history.earlier, most) if self.history.earlier else None

    def explained(self) -> float | None:
        """The least mismatch after one save or two."""
        found, attempts = None, [self.once, self.twice]
        if self.history.misses > 3 * FEW_MISSES:
            del attempts[0]
        if self.history.least_misses + 0.005 < self.history.misses / 3:
            attempts.reverse()
        for attempt in attempts:
            if (fit := attempt()) is not None and (found is None or fit < found):
                found = fit
            if found is not None and found <= SLOPPY:
                break
        return found

    def explained_within(self, once: float, twice: float) -> bool:
        """Whether one save or two leave no more than these. The sample spares hopeless tries."""
        return (self.history.misses < 2 * FEW_MISSES and self.once(once) is not None) or (
            self.history.least_misses < 2 * FEW_MISSES and self.twice(twice) is not None
        )

    def noise(self) -> Noise | None:
        if self.remake.noise > UNLIKE:
            return None
        return noise_of(self.remake, shows_text(self.source.pixels))

    def replayed(self, noise: Noise | None) -> bool:
        """Whether libwebp makes this very copy. That is slow, so only likely pairs are tried."""
        remake = self.remake
        # Among millions of pixels, libwebp spoils a few blocks by more than its steps.
        large = remake.filter == "area" and remake.copy[:, :, 0].size > _MANY_PIXELS
        likely = noise is not None or (large and remake.noise < UNLIKE / 5)
        return likely and replay.made_by_libwebp(remake)

    def granted(self, reason: str = "the original of a re-save") -> Relation:
        return Relation(True, self.source, reason)
