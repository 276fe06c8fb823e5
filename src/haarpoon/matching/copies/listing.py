"""From views to ranked candidates: probes, the short list, and the GCL re-rank."""

import numpy as np

from haarpoon.arrays import Array, Floats, Ints, Mask, release
from haarpoon.distances.kernels import gcl_sum
from haarpoon.jit import kernel, subroutine
from haarpoon.matching.matcher import inverse
from haarpoon.postings.bitmaps import build_bitmaps, keep_highest, pop_lowest, short_list
from haarpoon.postings.cells import best_cell, cell_count, make_router, route
from haarpoon.postings.tally import PLANES, WORDS, prefetch
from haarpoon.signature.labels import (
    COEFFICIENTS,
    KEPT,
    LABELS,
    ODD_COSINES,
    TURN_COSINES,
    TURN_LABELS,
    TURNS,
    coefficients_of,
    cosines_of,
    labels_of,
    to_unit_length,
    turn_coefficients,
)
from haarpoon.signature.layout import SIDE
from haarpoon.signature.warp import HALF, affine_at, compose, halve, pack_corners, warp

# A candidate is eight numbers: the pose from its view to the query's, its row, and its score.
ROW, SCORE, FIELDS = 6, 7, 8
POSTINGS = "bits", "starts", "rows", "turns", "codes", "router"

_CODE_UNIT = 8  # stored coefficients are whole numbers with this mean magnitude
_BETA = 0.25 * _CODE_UNIT
_CHUNK = 1 << 16
f32 = np.float32
subroutine(inverse)  # Its own module must not load Numba.


def build_postings(views: Array) -> dict[str, Array]:
    """Index views: their labels and coefficients, in the turn and order that routing gives."""
    router = make_router(len(views), TURN_COSINES, ODD_COSINES)
    router.flags.writeable = False
    labels = np.empty((len(views), KEPT), np.uint16)
    codes = np.empty((len(views), COEFFICIENTS), np.int8)
    cells, turns = np.empty(len(views), np.int32), np.empty(len(views), np.uint8)
    for start in range(0, len(views), _CHUNK):
        part = slice(start, start + _CHUNK)
        _describe(views[part], router, labels[part], codes[part], cells[part], turns[part])
        release(views)
    postings = build_bitmaps(labels, cells, cell_count(router), LABELS)
    del labels
    order = postings["rows"]
    return postings | {"turns": turns[order], "codes": codes[order], "router": router}


@kernel
def _describe(
    views: Array, router: Floats, labels: Array, codes: Array, cells: Array, turns: Array
) -> None:
    work, scores = np.empty((5, HALF * HALF), f32), np.empty(router.shape[1], f32)
    half, spare, plain, turned = work[0], work[1], work[2][:COEFFICIENTS], work[3][:COEFFICIENTS]
    found = np.empty(KEPT + 1, np.uint16)
    for row in range(len(views)):
        halve(views[row].luma, half)
        coefficients_of(half, spare, plain)
        cosines_of(plain, work[4])
        cells[row], turn, _ = best_cell(router, work[4], scores)
        turns[row] = turn
        labels_of(plain, spare, found)
        _turn_labels(found, turn, labels[row])
        _to_code_scale(plain)
        turn_coefficients(plain, turn, turned)
        for j in range(COEFFICIENTS):
            codes[row, j] = np.int8(np.rint(turned[j]))


@subroutine
def _turn_labels(labels: Array, turn: int, out: Array) -> None:
    for k in range(KEPT):
        out[k] = TURN_LABELS[turn, labels[k]]


@subroutine
def _to_code_scale(coefficients: Floats) -> None:
    total = f32(1e-6)
    for j in range(COEFFICIENTS):
        total += abs(coefficients[j])
    scale = f32(_CODE_UNIT * COEFFICIENTS) / total
    for j in range(COEFFICIENTS):
        coefficients[j] = min(max(coefficients[j] * scale, f32(-127)), f32(127))


@kernel
def list_candidates(
    queries: Array,
    picks: Ints,
    known: Array,
    postings: tuple[Array, ...],
    alive: Mask,
    windows: Array,
    need: int,
    out: Array,
) -> None:
    """For each picked query view, write its candidates, best first.

    The windows (see `effort.window`) share the `out.shape[1]` places equally, and each lists
    the entries with most shared labels, `need` at least.
    Each row appears once, so the candidates may be fewer: a row of -1 ends them.
    `known` is empty, or has each pick's codes, which then stand in for its first window.
    """
    bits, starts, rows, turns, codes, router = postings
    routed, length = router.shape[1] > 0, out.shape[1]
    work, scores = np.empty((7, HALF * HALF), f32), np.empty(router.shape[1], f32)
    corners, labels = np.empty(SIDE * SIDE, np.uint32), np.empty(KEPT + 1, np.uint16)
    coefficients = np.empty((len(windows), COEFFICIENTS), f32)
    probes = np.empty((8 * len(windows), KEPT), np.uint16)
    visits = np.empty(8 * len(bits), np.int64)
    planes, heaps = np.empty((PLANES + 1, WORDS), np.int64), np.empty((2, length), np.int64)
    for query in range(len(picks)):
        luma, size = queries[picks[query]].luma, 0
        if len(windows) > 1:
            pack_corners(luma, SIDE, corners)
        for window in range(len(windows)):
            if window:
                warp(corners, SIDE, affine_at(windows, window), HALF, work, work[4])
            elif not len(known):
                halve(luma, work[4])
            if window or not len(known):
                coefficients_of(work[4], work[5], coefficients[window])
            else:
                to_unit_length(known[query], coefficients[0])
            labels_of(coefficients[window], work[5], labels)
            turn_count, reach = 8 if routed else int(windows[window, 6]), windows[window, 7]
            for turn in range(turn_count):
                _turn_labels(labels, turn, probes[8 * window + turn])
            if routed:
                cosines_of(coefficients[window], work[6])
                count = route(router, starts, work[6], reach, window, scores, visits)
            else:
                count = len(bits) * turn_count
                for k in range(count):
                    visits[k] = k // turn_count << 16 | 8 * window + k % turn_count
            _to_code_scale(coefficients[window])
            best = heaps[0][size : size + length // len(windows)]
            size += short_list(bits, rows, alive, probes, visits[:count], need, planes, best)
        size = _rank(heaps[0], size, heaps[1], codes, coefficients, work)
        if size < length:
            out[query, size, ROW] = -1
        for place in range(size - 1, -1, -1):
            key = pop_lowest(heaps[0], place + 1)
            entry, window, turn = key >> 16 & 0xFFFFFFFF, key >> 3 & 0x1FFF, key & 7
            pose = compose(affine_at(windows, window), affine_at(TURNS, turn))
            pose = compose(pose, inverse(affine_at(TURNS, turns[entry] & 7)))
            for term in range(6):
                out[query, place, term] = pose[term]
            out[query, place, ROW], out[query, place, SCORE] = rows[entry], (key >> 48) / 0x7FFF


@subroutine
def _rank(
    listed: Ints, size: int, spare: Ints, codes: Array, coefficients: Floats, work: Floats
) -> int:
    """Make `listed` a heap of each entry's best probe, with GCL similarities for the counts."""
    for k in range(size):
        keep_highest(spare, k, listed[k] & 0xFFFFFFFFFFFF)
        code = codes[listed[k] >> 16 & 0xFFFFFFFF]
        prefetch(code)
        prefetch(code[64:])
    probe, code, opposite = work[0][:COEFFICIENTS], work[1][:COEFFICIENTS], work[2][:COEFFICIENTS]
    kept = best = 0
    for left in range(size, 0, -1):
        key = pop_lowest(spare, left)
        stored = codes[key >> 16]
        turn_coefficients(coefficients[key >> 3 & 0x1FFF], key & 7, probe)
        for j in range(COEFFICIENTS):
            code[j], opposite[j] = stored[j], -f32(stored[j])
        best = max(
            best, int(0x7FFF * max(0.0, similarity(probe, code, opposite, _BETA))) << 48 | key
        )
        if left == 1 or spare[0] >> 16 != key >> 16:
            kept, best = keep_highest(listed, kept, best), 0
    return kept


@subroutine
def similarity(x: Floats, y: Floats, opposite: Floats, beta: float) -> float:
    """Weigh the GCL distance from x to y against that to -y: 1 if equal, about 0 if unrelated.

    The opposite of y stands for an unrelated picture with the same amount of detail.
    """
    near, far = gcl_sum(x, y, 1 / beta), gcl_sum(x, opposite, 1 / beta)
    return (far - near) / (far + near + 1e-9)
