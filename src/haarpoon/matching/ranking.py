"""The `paper` and `similar` recipes. They rank pictures by shared labels, and judge no copies."""

from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from haarpoon.arguments import non_negative, whole_number
from haarpoon.arrays import Array, Bytes, Ints
from haarpoon.matching.matcher import Hit
from haarpoon.postings.lists import build_lists, most_shared
from haarpoon.postings.shelf import Postings, Shelf
from haarpoon.signature.graded import KEEP, grade
from haarpoon.signature.haar import haar2
from haarpoon.signature.outline import OUTLINE_BYTES, outlines, resemblance
from haarpoon.signature.quantize import MAX_BITS, labels
from haarpoon.signature.square import SIDE, opaque, prepare
from haarpoon.signature.theory import fit_theta

SHORT_LIST = 200  # pictures that `similar` re-ranks

_LUMA_BYTES = SIDE * SIDE
_BATCH = 2048  # rows labelled at a time, and the most that θ is fitted to
_LEAST_TO_FIT = 32  # different pictures that are not blank
_BLANK = 8  # gray levels that a blank picture spans at most
_PRINTED_THETA = 7.18082  # optimal for the paper's own mixture
_FLAT = 0  # a graded label of the mean, which has no other use


class PaperMatcher:
    """The first paper as published. A row is the picture's 32x32 luminance.

    θ is `theta` if given. Otherwise it is fitted to the oldest segment, and stored with each
    segment's postings. The score is the share of labels in common.
    """

    name = "paper"
    row_bytes = _LUMA_BYTES
    decode_side = 256

    def __init__(self, theta: float | None = None, coefficients: int = 102, bits: int = 2) -> None:
        self.theta = None if theta is None else non_negative(theta, "theta")
        self.coefficients = whole_number(coefficients, "coefficients", 1, _LUMA_BYTES)
        self.bits = whole_number(bits, "bits", 1, MAX_BITS)

    def sign(self, pixels: Bytes) -> Bytes:
        return prepare(pixels).reshape(1, -1)

    def postings(self, rows: Bytes, oldest: Postings | None) -> Postings:
        theta = self.theta if self.bits > 1 else 0.0
        if theta is None:
            theta = _fitted_theta(rows) if oldest is None else float(oldest["theta"][0])
        batches = (self._labels(batch, theta) for batch in _batches(rows))
        lists = build_lists(
            (found.ravel(), np.full(len(found), found.shape[1])) for found in batches
        )
        return lists | {"theta": np.array([theta])}

    def search(self, query: Bytes, shelves: Sequence[Shelf], nearest: int) -> list[Hit]:
        thetas = [float(shelf.postings["theta"][0]) for shelf in shelves]
        asked = {theta: self._labels(query, theta)[0] for theta in set(thetas)}
        owners, counts, _ = _short_list([asked[theta] for theta in thetas], shelves, nearest, 0)
        return _hits(owners, counts / self.coefficients)

    def _labels(self, rows: Bytes, theta: float) -> Array:
        return labels(_coefficients(rows), theta, keep=self.coefficients, bits=self.bits)


class SimilarMatcher:
    """Graded labels make a short list, and outlines rank it.

    A row is the whole frame's 32x32 luminance, then its outline.
    """

    name = "similar"
    row_bytes = _LUMA_BYTES + OUTLINE_BYTES
    decode_side = 128

    def sign(self, pixels: Bytes) -> Bytes:
        small = opaque(pixels).resize((SIDE, SIDE), Image.Resampling.BILINEAR)
        if small.mode == "L":
            luma, chroma = _bytes_of(small), None
        else:
            luma = _bytes_of(small.convert("L"))
            chroma = _bytes_of(small.convert("YCbCr")).reshape(1, SIDE, SIDE, 3)
            chroma = chroma.transpose(0, 3, 1, 2)[:, 1:]
        outline = outlines(luma.reshape(1, SIDE, SIDE), chroma)
        return np.concatenate([luma, outline[0]])[None]

    def postings(self, rows: Bytes, oldest: Postings | None) -> Postings:
        return build_lists(map(_graded, _batches(rows)))

    def search(self, query: Bytes, shelves: Sequence[Shelf], nearest: int) -> list[Hit]:
        if nearest <= 0:
            return []
        asked = [_graded(query)[0]] * len(shelves)
        owners, _, found = _short_list(asked, shelves, max(SHORT_LIST, nearest), OUTLINE_BYTES)
        scores = resemblance(query[0, _LUMA_BYTES:], found)
        best = np.lexsort((owners, -scores))[:nearest]
        return _hits(owners[best], scores[best])


def _short_list(
    queries: list[Array], shelves: Sequence[Shelf], size: int, tail: int
) -> tuple[Ints, Ints, Bytes]:
    """Return the best pictures of all shelves: ids, counts, and their rows' last `tail` bytes."""
    if not shelves:
        return np.empty(0, np.int64), np.empty(0, np.int64), np.empty((0, tail), np.uint8)
    parts = []
    for query, shelf in zip(queries, shelves, strict=True):
        rows, counts = most_shared(shelf.postings, query, shelf.alive, size)
        stored = np.asarray(shelf.rows)
        parts.append(
            (np.asarray(shelf.owners)[rows], counts, stored[rows, stored.shape[1] - tail :])
        )
    if len(parts) == 1:
        return parts[0]
    owners, counts, tails = map(np.concatenate, zip(*parts, strict=True))
    best = np.lexsort((owners, -counts))[: max(0, size)]
    return owners[best], counts[best], tails[best]


def _hits(owners: Ints, scores: Array) -> list[Hit]:
    pairs = zip(owners.tolist(), scores.tolist(), strict=True)
    return [Hit(owner, score, False, None) for owner, score in pairs]


def _bytes_of(picture: Image.Image) -> Bytes:
    return np.frombuffer(picture.tobytes(), np.uint8)


def _batches(rows: Bytes) -> Iterator[Bytes]:
    return (rows[start : start + _BATCH] for start in range(0, len(rows), _BATCH))


def _coefficients(rows: Bytes) -> Array:
    return haar2(rows.reshape(-1, SIDE, SIDE)).reshape(-1, _LUMA_BYTES)


def _graded(rows: Bytes) -> tuple[Array, Ints]:
    luma = np.asarray(rows)[:, :_LUMA_BYTES].astype(np.float32, order="C")
    found, lengths = grade(luma.reshape(-1, SIDE, SIDE), KEEP)
    if not lengths.all():  # flat pictures share one label, so that they find each other
        found = np.insert(found, np.cumsum(lengths)[lengths == 0], _FLAT)
        lengths[lengths == 0] = 1
    return found, lengths


def _fitted_theta(rows: Bytes) -> float:
    """Fit θ to a sample. Rows lie in order of digest, so evenly spaced ones are a random choice."""
    sample = np.asarray(rows[:: max(1, -(-len(rows) // _BATCH))])
    varied = dict.fromkeys(row.tobytes() for row in sample[np.ptp(sample, axis=1) > _BLANK])
    if len(varied) < _LEAST_TO_FIT:
        return _PRINTED_THETA
    # Rounding far below the narrowest σ shortens the histogram that EM runs on.
    return fit_theta(np.rint(_coefficients(np.frombuffer(b"".join(varied), np.uint8)) * 16) / 16)
