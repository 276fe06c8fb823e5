"""The Photo Tourism patches (Winder and Brown, CVPR 2007), and the experiment on them."""

from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from haarpoon.arguments import whole_number
from haarpoon.arrays import Array, Bytes, Ints, Mask
from haarpoon.distances import checks
from haarpoon.distances.protocols.files import read_gray, read_table
from haarpoon.distances.protocols.patches import MIDDLE, SIDE, cut, describe_patches, jittered
from haarpoon.distances.protocols.trials import Trial, trials
from haarpoon.errors import InputError

USUAL_PAIRS = "m50_100000_100000_0.txt"
_ACROSS = 16
_A_SHEET = _ACROSS * _ACROSS


class PhotoTourism:
    """One unpacked set, such as Notre Dame: patches*.bmp, info.txt and m50_*.txt.

    `points[i]` is the 3D point that patch i shows. Sheets are read only when asked for.
    """

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder).expanduser()
        self.points: Ints = read_table(self.folder / "info.txt", 1, np.int64)[:, 0]
        self._sheets = sorted(self.folder.glob("patches*.bmp"))
        if len(self._sheets) * _A_SHEET < len(self):
            raise InputError(
                f"{self.folder} has {len(self._sheets)} sheets, too few for {len(self)} patches; "
                "unpack the set whole"
            )

    def __len__(self) -> int:
        return len(self.points)

    def patches(self, numbers: ArrayLike) -> Bytes:
        """Map [...] patch numbers to [..., 64, 64] pixels."""
        numbers = self._checked(checks.numbers(numbers, "numbers"), "the request")
        sheets, places = np.divmod(numbers.ravel().astype(np.int64), _A_SHEET)
        patches = np.empty((numbers.size, SIDE, SIDE), np.uint8)
        for sheet in np.unique(sheets):
            pixels = read_gray(self._sheets[sheet])
            if pixels.shape != (_ACROSS * SIDE,) * 2:
                raise InputError(f"{self._sheets[sheet]} is not 1024 by 1024; restore the file")
            wanted = np.flatnonzero(sheets == sheet)
            row, column = np.divmod(places[wanted], _ACROSS)
            patches[wanted] = pixels.reshape(_ACROSS, SIDE, _ACROSS, SIDE)[row, :, column]
        return patches.reshape(*numbers.shape, SIDE, SIDE)

    def pairs(self, name: str = USUAL_PAIRS) -> tuple[Ints, Mask]:
        """Read a pair file as [pair, 2] patch numbers, and whether each pair is a match."""
        table = read_table(self.folder / name, 5, np.int64)
        return self._checked(table[:, [0, 3]], name), table[:, 1] == table[:, 4]

    def _checked(self, numbers: Array, source: str) -> Array:
        if numbers.size and not (
            numbers.dtype.kind in "iu" and 0 <= numbers.min() <= numbers.max() < len(self)
        ):
            raise InputError(f"{source} names a patch that is not there; use 0 to {len(self) - 1}")
        return numbers


def photo_tourism_protocol(
    folder: str | PathLike[str],
    *,
    jitter: bool = True,
    runs: int = 20,
    pairs: int = 10_000,
    pair_file: str = USUAL_PAIRS,
) -> list[Trial]:
    """Score the five distances on one set. Run r is seeded with r.

    Each run draws up to `pairs` matches of even 3D points to fit α and β, and tests on as many
    matches of odd points and as many non-matches.
    """
    whole_number(runs, "runs", 1)
    whole_number(pairs, "pairs", 1)
    data = PhotoTourism(folder)
    listed, matches = data.pairs(pair_file)
    even = data.points[listed[:, 0]] % 2 == 0
    pools = listed[matches & even], listed[matches & ~even], listed[~matches]
    if not all(map(len, pools)):
        raise InputError(f"{pair_file} has too few matches or non-matches; pass a larger file")
    results: list[Trial] = []
    for run in range(runs):
        rng = np.random.default_rng(run)
        fit, same, different = (rng.permutation(pool)[:pairs] for pool in pools)
        numbers, rows = np.unique(np.vstack([fit, same, different]).ravel(), return_inverse=True)
        patches: Array = data.patches(numbers)
        if jitter:
            noise = rng.standard_normal((len(patches), 4))
            frames = zip(patches, *jittered(np.full(2, MIDDLE), np.eye(2), noise), strict=True)
            patches = np.array([cut(patch.astype(np.float32), *at) for patch, *at in frames])
        fit, test = np.split(rows.reshape(-1, 2), [len(fit)])
        results += trials(
            run, describe_patches(patches), fit, test, np.arange(len(test)) < len(same)
        )
    return results
