"""What a sample of a JPEG's blocks says about the saves that led to it."""

from typing import NamedTuple

import numpy as np

from haarpoon.matching.pixels.encoding import COARSEST_EARLIER, Encoding, standard_steps
from haarpoon.matching.pixels.remake import Remake
from haarpoon.matching.pixels.residual import MID_GRAY

_QUALITIES = slice(COARSEST_EARLIER - 1, 98)  # of an earlier save
_ROUNDING = 0.6
_TRIED = 300  # coefficients on which earlier saves are tried
_CLUSTERED, _SPREAD = 0.16, 0.2


class History(NamedTuple):
    """How well a source explains the coefficients that are not zero in both."""

    misses: float  # the share that one save does not explain
    earlier: list[Encoding]  # saves in between that would explain more
    least_misses: float  # with the best of those
    # The mean distance to the copy's values, in steps. Rounding a source gives 0.25. A "source"
    # that was made from the copy still sits near them. None if the sample cannot tell.
    fill: float | None

    @property
    def clustered(self) -> bool:
        return self.fill is not None and self.fill < _CLUSTERED

    @property
    def spread(self) -> bool:
        return self.fill is not None and self.fill > _SPREAD


def history(remake: Remake) -> History:
    if not remake.encoding.jpeg:
        return History(1.0, [], 1.0, None)
    seen, steps = remake.blocks.seen.copy(), remake.blocks.steps
    seen[:, 0] -= MID_GRAY
    blocks, places = np.nonzero((np.abs(seen) > steps / 2) | (np.abs(remake.errors) > steps / 2))
    seen, errors, steps = seen[blocks, places], remake.errors[blocks, places], steps[places]
    count, bound = len(seen) + 20, steps / 2 + _ROUNDING
    offsets = np.minimum(np.abs(errors) / steps, 0.5)[steps >= 3]
    fill = float(offsets.mean()) if len(offsets) >= 40 else None
    missed = np.abs(errors) > bound
    misses = float(missed.sum() / count)
    if remake.resizer or not len(seen):
        return History(misses, [], misses, fill)

    tried = np.argsort(-np.abs(errors) / bound)[:_TRIED]
    seen, made, bound = seen[tried], (seen + errors)[tried], bound[tried] - _ROUNDING / 2
    tables = np.vstack([remake.encoding.steps[None], standard_steps()[_QUALITIES]])
    steps = tables[:, 0, places[tried]]
    gaps = [np.abs(np.rint((made + x) / steps) * steps - seen) for x in (-_ROUNDING, _ROUNDING)]
    shares = (np.minimum(*gaps) > bound).sum(axis=1) / max(missed[tried].sum(), 1)
    best = int(shares.argmin())
    if shares[best] > 0.6 and missed.sum() > 2:
        return History(misses, [], misses, fill)
    chromas = dict.fromkeys([remake.encoding.chroma, (2, 2), (1, 1)])
    earlier = [Encoding(True, tables[best], chroma) for chroma in chromas]
    return History(misses, earlier, misses * min(float(shares[best]), 1), fill)
