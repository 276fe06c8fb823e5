"""SIFT and RootSIFT under L2 and GCL: a part of benchmarks.partial.

Each partial edit is paired with its original. A correspondence is right if it lies where the
confirmed pose puts it. Pairs with no confirmed pose are left out.
"""

import numpy as np

from benchmarks import edits
from benchmarks.timing import print_table
from haarpoon.distances.metrics import GCL, L2
from haarpoon.matching.partial import PartialMatcher, geometry
from haarpoon.signature import features

PRECISION = 0.95
DESCRIPTORS = {
    "SIFT, 128 bytes": lambda sift: sift,
    "RootSIFT, 128 bytes": features.root_sift,
    "RootSIFT as stored, 16 bytes": lambda sift: features.vectors_of(features.levels_of(sift)),
}
DISTANCES = {"L2": L2(), "GCL, β = 16": GCL(1, 16), "GCL, β = 32": GCL(1, 32)}


def pairs(out, truth):
    """Yield the descriptors of an original and its edit, and [edit, original] true matches."""
    matcher = PartialMatcher()
    for row in (row for row in truth if row["group"] == "partial"):
        pictures = (edits.load(out / row[key]) for key in ("original", "query"))
        grays = [features.reduced(np.asarray(picture)) for picture in pictures]
        if hit := matcher.compare(*map(matcher.sign, grays)):
            (points, stored), (others, asked) = map(features.sift, grays)
            first, second = (features.extent(gray.shape[1] / gray.shape[0]) for gray in grays)
            pose = np.reshape(hit.pose, (2, 3))
            places = ((points[:, :2] / first + 0.5) @ pose[:, :2].T + pose[:, 2] - 0.5) * second
            gaps = np.linalg.norm(others[:, None, :2] - places, axis=2)
            yield stored, asked, gaps < 0.01 + others[:, 2:3] / 4


def judged(found, describe, distance):
    """Return right pairs under the ratio test, their share, and the most at a fixed precision."""
    ratios, right = [], []
    for stored, asked, truth in found:
        distances, rows = distance.nearest(describe(asked), describe(stored), k=2)
        ratios.append(distances[:, 0] / np.maximum(distances[:, 1], 1e-9))
        right.append(truth[np.arange(len(rows)), rows[:, 0]])
    ratios, right = np.concatenate(ratios), np.concatenate(right)
    passed, counts = right[ratios <= geometry.RATIO], np.cumsum(right[np.argsort(ratios)])
    precise = counts[counts >= PRECISION * np.arange(1, len(counts) + 1)].max(initial=0)
    return passed.sum() / len(found), 100 * passed.mean(), precise / len(found)


def descriptors(out, truth):
    found = list(pairs(out, truth))
    rows = [
        [descriptor, name, *(f"{figure:.1f}" for figure in judged(found, describe, distance))]
        for descriptor, describe in DESCRIPTORS.items()
        for name, distance in DISTANCES.items()
    ]
    header = ["Descriptor", "Distance", f"Right at ratio {geometry.RATIO}", "Precision, %"]
    header.append(f"Right at {PRECISION:.0%} precision")
    print_table(f"Correspondences a picture, over {len(found)} pairs", header, rows)
