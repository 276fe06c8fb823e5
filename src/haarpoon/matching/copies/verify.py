"""From ranked candidates to copies: align each one and score it, until too many have failed."""

import numpy as np

from haarpoon.arrays import Array, Bytes, Floats, Ints
from haarpoon.jit import kernel, subroutine
from haarpoon.matching.copies.align import PIXELS, WORK_ROWS, fit, moments, rescale
from haarpoon.matching.copies.listing import ROW, SCORE
from haarpoon.matching.copies.scoring import color_factor, detail_score
from haarpoon.matching.matcher import inverse
from haarpoon.signature.layout import ON_BLACK, REDUCED, SIDE
from haarpoon.signature.warp import HALF, Affine, affine_at, compose, halve, pack_corners

_STEPS = 8, 3  # at most, at half and at full size
_IN_PLACE = 0.75  # a score that alignment would hardly improve
_HOPELESS = 0.6  # share of the threshold that the score at half size must reach
_MOST_STRETCH = 1.4
_SMALL = HALF * HALF
f32 = np.float32


@kernel
def verify_candidates(
    queries: Array,
    picks: Ints,
    own: Ints,
    views: Array,
    owners: Ints,
    least_rank: float,
    misses: int,
    limit: int,
    threshold: float,
    candidates: Array,
    found: Ints,
) -> None:
    """Move each query's copies to the front of its candidates, and count them in `found`.

    Their scores and poses become those of the whole pictures, in fractions of their sides. A
    query skips its `own` picture. It stops at `limit` copies, at a candidate ranked under
    `least_rank`, or once its failures exceed its copies by `misses`.
    """
    work, normal = np.empty((WORK_ROWS, PIXELS), f32), np.empty((9, 9))
    corners, fixed = np.empty((2, PIXELS), np.uint32), np.empty((2, PIXELS), f32)
    details, half = np.empty((3, 2 * PIXELS), f32), np.empty(_SMALL, np.uint8)
    for at in range(len(picks)):
        query, listed, passed, failed = queries[picks[at]], candidates[at], 0, 0
        for place in range(len(listed)):
            row = int(listed[place, ROW])
            if row < 0 or listed[place, SCORE] < least_rank:
                break
            view = views[row]
            # Two transparent pictures meet on white. Black is for copies that were flattened.
            if owners[row] == own[at] or view.backdrop == query.backdrop == ON_BLACK:
                continue
            # The view that shows more is the coarser one, so its pixels are the common ground.
            pose = affine_at(listed, place)
            swap = abs(pose[0] * pose[4] - pose[1] * pose[3]) < 0.9
            moving, still = (view, query) if swap else (query, view)
            tones = _prepare(moving.luma, still.luma, corners, fixed, half)
            start = inverse(pose) if swap else pose
            score, pose = _align(corners, tones, fixed, start, threshold, work, details, normal)
            if score >= threshold and _plausible(pose, moving.aspect, still.aspect):
                score *= color_factor(moving.chroma, still.chroma, pose)
            else:
                score = -1.0
            if score >= threshold:
                pose = compose(_box(query.box), inverse(pose) if swap else pose)
                pose = compose(pose, inverse(_box(view.box)))
                for term in range(6):
                    listed[passed, term] = pose[term]
                listed[passed, ROW], listed[passed, SCORE] = row, score
                passed += 1
            else:
                failed += 1
            if passed == limit or failed >= misses + passed:
                break
        found[at] = passed


@subroutine
def _prepare(
    moving: Bytes, still: Bytes, corners: Array, fixed: Floats, half: Bytes
) -> tuple[float, float]:
    """Pack one view and standardize the other, at both sizes; return the first one's moments."""
    halve(moving, fixed[0])
    for k in range(_SMALL):
        half[k] = np.uint8(fixed[0, k] + f32(0.5))
    pack_corners(half, HALF, corners[0])
    pack_corners(moving, SIDE, corners[1])
    mean, deviation = moments(still)
    halve(still, fixed[1])
    rescale(fixed[1], 1 / deviation, -mean / deviation, fixed[0, :_SMALL])
    rescale(still, 1 / deviation, -mean / deviation, fixed[1])
    return moments(moving)


@subroutine
def _align(
    corners: Array,
    tones: tuple[float, float],
    fixed: Floats,
    start: Affine,
    threshold: float,
    work: Floats,
    details: Floats,
    normal: Array,
) -> tuple[float, Affine]:
    """Return the better of the scores before and after the fit, which a sticker can mislead."""
    before = score = 0.0
    pose, tone = start, (1.0, 0.0)
    for stage in range(3):  # one call each of the two large subroutines compiles much faster
        level = 0 if stage == 1 else 1
        side, steps = HALF << level, _STEPS[level] if stage else 0
        pose, tone = fit(corners[level], tones, fixed[level], side, pose, tone, steps, work, normal)
        score = detail_score(corners[level], fixed[level], side, pose, work, details)
        before = before if stage else score
        if before >= _IN_PLACE or (stage == 1 and score < _HOPELESS * threshold):
            return before, start
    return (score, pose) if score > before else (before, start)


@subroutine
def _plausible(pose: Affine, moving_aspect: float, still_aspect: float) -> bool:
    """Does the pose keep a quarter of the view, and the shapes of either the frame or the scene?"""
    a, b, _, d, e, _ = pose
    area = abs(a * e - b * d)
    # The sum of squares over the area is r + 1 / r for a map that stretches one way r times more.
    of_frame = a * a + b * b + d * d + e * e
    of_scene = (a * a / still_aspect + b * b * still_aspect) * moving_aspect
    of_scene += (d * d / still_aspect + e * e * still_aspect) / moving_aspect
    return 0.2 < area < 5 and min(of_frame, of_scene) <= area * (_MOST_STRETCH + 1 / _MOST_STRETCH)


@subroutine
def _box(box: Bytes) -> Affine:
    """Map a view's coordinates to fractions of its picture."""
    left, top, right, bottom = (
        box[0] / REDUCED,
        box[1] / REDUCED,
        box[2] / REDUCED,
        box[3] / REDUCED,
    )
    return (right - left) / 2, 0.0, (left + right) / 2, 0.0, (bottom - top) / 2, (top + bottom) / 2
