"""The outline by which look-alikes are ranked: where a picture has edges, and which way they run.

It is a histogram of oriented gradients, followed by a faint copy of the picture's colors. An edge
counts alike from dark to light and from light to dark, so a shirt resembles a shirt on any floor.
"""

import functools

import numpy as np
from numpy.typing import ArrayLike

from haarpoon.arguments import rectangular
from haarpoon.arrays import Array, Bytes, Floats
from haarpoon.errors import InputError
from haarpoon.jit import kernel, subroutine
from haarpoon.signature.square import SIDE

_CELLS, _DIRECTIONS, _PATCHES = 8, 6, 4
_EDGE_BYTES = _DIRECTIONS * _CELLS * _CELLS
OUTLINE_BYTES = _EDGE_BYTES + 3 * _PATCHES * _PATCHES

_LENGTH = 512  # of the histogram, as a vector
_EDGE_WEIGHTS = np.array([1, 4, 4], np.float32)  # Y, Cb, Cr: a change of hue is seldom a shadow
_TONE_WEIGHTS = np.array([0.125, 0.5, 0.5], np.float32)
_DAMPING = 0.4  # a cell is divided by its own strength plus this much of the mean strength
_ANGLES = np.arange(_DIRECTIONS) * np.pi / _DIRECTIONS
_SINES, _COSINES = np.sin(_ANGLES).astype(np.float32), np.cos(_ANGLES).astype(np.float32)
_STEP = SIDE // _CELLS
# A pixel is shared between the cells on either side, which forgives small shifts.
_TENT = (1 - np.abs(np.arange(2 * _STEP) + 0.5 - _STEP) / _STEP).astype(np.float32)


def outlines(luma: ArrayLike, chroma: ArrayLike | None = None) -> Bytes:
    """Map [n, 32, 32] luma and [n, 2, s, s] Cb and Cr to [n, OUTLINE_BYTES].

    Without `chroma` the pictures are gray.
    """
    luma = rectangular(luma, "luma")
    if luma.dtype != np.uint8 or luma.shape[1:] != (SIDE, SIDE):
        raise InputError(f"luma is {luma.dtype} {luma.shape}; pass uint8 [n, {SIDE}, {SIDE}]")
    planes = np.empty((len(luma), 1 if chroma is None else 3, SIDE, SIDE), np.float32)
    planes[:, 0] = luma
    if chroma is not None:
        chroma = rectangular(chroma, "chroma")
        side = chroma.shape[-1] if chroma.ndim else 0
        if chroma.dtype != np.uint8 or chroma.shape != (len(luma), 2, side, side) or not side:
            raise InputError(f"chroma is {chroma.dtype} {chroma.shape}; pass uint8 [n, 2, s, s]")
        planes[:, 1:] = chroma if side == SIDE else _stretch(side) @ chroma @ _stretch(side).T
    return _outlines(planes)


def resemblance(query: ArrayLike, others: ArrayLike) -> Array:
    """Score [n, OUTLINE_BYTES] outlines against one: 1 if equal, 0 if they share no edge.

    Colors aside, this is the cosine between the histograms.
    """
    query, others = rectangular(query, "query"), rectangular(others, "others")
    if query.dtype != np.uint8 or others.dtype != np.uint8:
        raise InputError(f"outlines are {query.dtype} and {others.dtype}; pass uint8")
    if query.shape != (OUTLINE_BYTES,) or others.shape[1:] != query.shape:
        raise InputError(f"outlines are {query.shape} and {others.shape}; pass one and a batch")
    return _resemblance(query.copy(), np.require(others, np.uint8, ["C", "W"]))


@functools.cache
def _stretch(side: int) -> Floats:
    """The matrix that interpolates `side` samples to 32."""
    centers = (np.arange(SIDE) + 0.5) * side / SIDE - 0.5
    return np.array([np.interp(centers, range(side), unit) for unit in np.eye(side)], "f4").T


@kernel
def _outlines(planes: Floats) -> Bytes:
    found = np.empty((len(planes), OUTLINE_BYTES), np.uint8)
    gradients = np.empty((3, SIDE * SIDE), np.float32)
    steps = np.empty((2, SIDE * SIDE), np.float32)
    lines = np.zeros((_CELLS, SIDE + _STEP), np.float32)
    cells = np.empty((_DIRECTIONS, _CELLS * _CELLS), np.float32)
    for i in range(len(planes)):
        flat = planes[i].reshape(-1, SIDE * SIDE)
        _strongest_gradients(flat, steps, gradients)
        for direction in range(_DIRECTIONS):
            _pool_direction(gradients, direction, steps[0], lines, cells[direction])
        _normalize(cells, steps[0], found[i])
        _sample_tones(flat, found[i, _EDGE_BYTES:])
    return found


@subroutine
def _strongest_gradients(planes: Floats, steps: Floats, gradients: Floats) -> None:
    """Take each pixel's gradient, as x, y and length, from the plane where it is longest."""
    size = SIDE * SIDE
    for j in range(size):
        gradients[0, j] = gradients[1, j] = gradients[2, j] = 0
    across, down = steps[0], steps[1]
    for channel in range(len(planes)):
        plane, weight = planes[channel], _EDGE_WEIGHTS[channel]
        for j in range(size - 2):
            across[j + 1] = plane[j + 2] - plane[j]
        for j in range(size - 2 * SIDE):
            down[j + SIDE] = plane[j + 2 * SIDE] - plane[j]
        for k in range(SIDE):  # the border repeats outward
            left, right, bottom = k * SIDE, k * SIDE + SIDE - 1, size - SIDE + k
            across[left] = plane[left + 1] - plane[left]
            across[right] = plane[right] - plane[right - 1]
            down[k] = plane[k + SIDE] - plane[k]
            down[bottom] = plane[bottom] - plane[bottom - SIDE]
        for j in range(size):
            x, y = across[j] * weight, down[j] * weight
            if x * x + y * y > gradients[2, j]:
                gradients[0, j], gradients[1, j], gradients[2, j] = x, y, x * x + y * y
    for j in range(size):
        gradients[2, j] = np.sqrt(gradients[2, j])


@subroutine
def _pool_direction(
    gradients: Floats, direction: int, votes: Floats, lines: Floats, cells: Floats
) -> None:
    """Sum into cells the gradients that lie within one step of a direction."""
    sine, cosine, margin = _SINES[direction], _COSINES[direction], _STEP // 2
    for j in range(SIDE * SIDE):
        # The cross product grows almost linearly with the angle, and needs no arctangent.
        aside = abs(gradients[0, j] * sine - gradients[1, j] * cosine)
        votes[j] = max(np.float32(0), gradients[2, j] * _SINES[1] - aside)
    for row in range(_CELLS):
        line = lines[row]
        for x in range(SIDE):
            line[x + margin] = 0
        for k in range(2 * _STEP):
            y = row * _STEP - margin + k
            if 0 <= y < SIDE:
                for x in range(SIDE):
                    line[x + margin] += _TENT[k] * votes[np.uint64(y * SIDE + x)]
    for row in range(_CELLS):
        for column in range(_CELLS):
            total = np.float32(0)
            for k in range(2 * _STEP):
                total += _TENT[k] * lines[row, column * _STEP + k]
            cells[row * _CELLS + column] = total


@subroutine
def _normalize(cells: Floats, strengths: Floats, found: Bytes) -> None:
    """Even out strong and faint cells, then round the histogram to bytes."""
    count = _CELLS * _CELLS
    mean = squares = 0.0
    for j in range(count):
        energy = np.float32(0)
        for direction in range(_DIRECTIONS):
            energy += cells[direction, j] * cells[direction, j]
        strengths[j] = np.sqrt(energy)
        mean += strengths[j] / count
    damping = _DAMPING * mean + 1e-6
    for j in range(count):
        squares += (strengths[j] / (strengths[j] + damping)) ** 2
    scale = _LENGTH / np.sqrt(squares + 1e-12)
    for direction in range(_DIRECTIONS):
        for j in range(count):
            value = cells[direction, j] * scale / (strengths[j] + damping)
            found[direction * count + j] = np.int32(min(255.0, value + 0.5))


@subroutine
def _sample_tones(planes: Floats, tones: Bytes) -> None:
    side = SIDE // _PATCHES
    for channel in range(3):
        for patch in range(_PATCHES * _PATCHES):
            mean = np.float32(128)
            if channel < len(planes):
                corner, total = patch // _PATCHES * side * SIDE + patch % _PATCHES * side, 0.0
                for y in range(side):
                    for x in range(side):
                        total += planes[channel, np.uint64(corner + y * SIDE + x)]
                mean = np.float32(total / side**2)
            tones[channel * _PATCHES**2 + patch] = np.int32(mean * _TONE_WEIGHTS[channel] + 0.5)


@kernel
def _resemblance(query: Bytes, others: Bytes) -> Array:
    scores = np.empty(len(others))
    for i in range(len(others)):
        squares = np.int32(0)
        for j in range(OUTLINE_BYTES):
            step = np.int16(np.int16(others[i, j]) - np.int16(query[j]))
            squares = np.int32(squares + np.int32(np.int32(step) * np.int32(step)))
        scores[i] = max(0.0, 1 - squares / (2 * _LENGTH**2))
    return scores
