"""Tiny thumbnails that pick, from a crowd of look-alikes, the few worth a pixel check."""

import numpy as np
from PIL import Image

from haarpoon.imaging.decode import decode
from haarpoon.imaging.pixels import flattened

_SIDE = 32
_MOST_APART = 14  # levels, in any cell; re-saving and resizing move none that far


def sketch(data: bytes) -> bytes:
    """Raises PictureError if the file cannot be decoded."""
    flat = flattened(decode(data, at_least=16 * _SIDE).pixels, 128, "L")
    return flat.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR).tobytes()


class Sketches:
    """A numbered set of sketches, some of which are on offer as neighbors."""

    def __init__(self, sketches: list[bytes]) -> None:
        self._known = np.array([bool(each) for each in sketches])
        rows = b"".join(each or bytes(_SIDE**2) for each in sketches)
        self._cells = np.frombuffer(rows, np.uint8).reshape(-1, _SIDE**2)
        self.offered = np.zeros(len(sketches), bool)
        # Sketches that are alike have near means, so a window of this order holds them.
        self._order = np.argsort(self._cells.sum(axis=1), kind="stable")
        self._places = np.argsort(self._order)

    def nearest(self, number: int, count: int, window: int = 500) -> list[int]:
        """Return the offered sketches that could show the same picture, the nearest first."""
        usable = (self.offered & self._known)[self._order] & self._known[number]
        place = self._places[number]
        usable[place] = False
        places = np.flatnonzero(usable)
        middle = int(np.searchsorted(places, place))
        near = self._order[places[max(middle - window, 0) : middle + window]]
        cells, own = self._cells[near], self._cells[number]
        gaps = np.maximum(cells, own) - np.minimum(cells, own)
        worst = gaps.max(axis=1, initial=0)
        best = np.lexsort((near, gaps.sum(axis=1, dtype=np.uint32), worst))[:count]
        return [int(near[i]) for i in best if worst[i] <= _MOST_APART]
