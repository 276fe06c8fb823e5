"""The experiment on the Oxford affine scenes (Mikolajczyk et al., 2005), which are small."""

from os import PathLike
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from haarpoon.arguments import whole_number
from haarpoon.arrays import Array, Floats
from haarpoon.distances.protocols.files import read_gray, read_table
from haarpoon.distances.protocols.patches import (
    SIDE,
    cut,
    describe_patches,
    jittered,
    rotation,
)
from haarpoon.distances.protocols.trials import Trial, trials
from haarpoon.errors import InputError

_VIEWS = 6
_POINTS_A_SCENE = 100
_CORNERS = SIDE / 2 * np.array([[-1, -1, 1, 1], [-1, 1, -1, 1]])


class _Point(NamedTuple):
    """A point of a scene, and its frame in each view."""

    views: list[Floats]
    centers: Array  # [view, 2]
    axes: Array  # [view, 2, 2]


def oxford_protocol(
    folder: str | PathLike[str], *, jitter: bool = True, runs: int = 20
) -> list[Trial]:
    """Score the five distances on patches that the scenes' homographies put in correspondence.

    `folder` holds a folder for each scene, with img1 to img6 (PNG, PPM or PGM) and H1to2p to
    H1to6p. Even points fit α and β, and odd points test. Run r is seeded with r.
    """
    whole_number(runs, "runs", 1)
    scenes = sorted(path.parent for path in Path(folder).expanduser().glob("*/H1to2p"))
    points = [point for scene in scenes for point in _points(scene)]
    if len(points) < 4:
        raise InputError(f"found no usable scenes in {folder}; pass the folder that holds them")
    centers, axes = np.array([p.centers for p in points]), np.array([p.axes for p in points])
    patch_of = np.arange(len(points) * _VIEWS).reshape(-1, _VIEWS)
    fitting, testing = patch_of[::2], patch_of[1::2]
    results: list[Trial] = []
    for run in range(runs):
        rng = np.random.default_rng(run)
        noise = rng.standard_normal((len(points), _VIEWS, 4)) * jitter
        if jitter or not run:
            frames = zip(points, *jittered(centers, axes, noise), strict=True)
            patches = [cut(*view) for p, *at in frames for view in zip(p.views, *at, strict=True)]
            descriptors = describe_patches(np.array(patches))
        shifts = rng.integers(1, len(testing), (len(testing), _VIEWS - 1))
        others = (np.arange(len(testing))[:, None] + shifts) % len(testing)
        matches = _pairs(testing, testing[:, 1:])
        test = np.vstack([matches, _pairs(testing, testing[others, np.arange(1, _VIEWS)])])
        is_match = np.arange(len(test)) < len(matches)
        results += trials(run, descriptors, _pairs(fitting, fitting[:, 1:]), test, is_match)
    return results


def _pairs(points: Array, partners: Array) -> Array:
    """Pair each point's patch in the first view with each of its partners."""
    return np.column_stack([points[:, 0].repeat(_VIEWS - 1), partners.ravel()])


def _points(scene: Path) -> list[_Point]:
    """Choose strong, separate SIFT points whose patches lie inside every view."""
    names = [f"img{k + 1}" for k in range(_VIEWS)]
    grays = [
        read_gray(min(scene.glob(f"{name}.p[ngp][gm]"), default=scene / name)) for name in names
    ]
    maps = [np.eye(3), *(read_table(scene / f"H1to{k + 1}p", 3, float) for k in range(1, _VIEWS))]
    if any(h.shape != (3, 3) or not np.isfinite(h).all() for h in maps):
        raise InputError(f"a homography in {scene} is not 3 by 3 numbers; restore the file")
    homographies, views = np.array(maps), [gray.astype(np.float32) for gray in grays]
    limits = np.array([gray.shape[::-1] for gray in grays])[:, :, None] - 1
    points: list[_Point] = []
    found = cv2.SIFT.create().detect(grays[0])
    for key in sorted(found, key=lambda key: (-key.response, key.pt, key.angle)):
        if not 4 <= key.size <= 16 or any(np.hypot(*(p.centers[0] - key.pt)) < 10 for p in points):
            continue
        mapped = homographies @ [*key.pt, 1]
        centers = mapped[:, :2] / mapped[:, 2:]
        slopes = homographies[:, :2, :2] - centers[:, :, None] * homographies[:, 2:, :2]
        axes = slopes / mapped[:, 2:, None] @ rotation(np.array(key.angle)) * 6 * key.size / SIDE
        corners = centers[:, :, None] + axes @ _CORNERS
        if ((corners >= 0) & (corners <= limits)).all():
            points.append(_Point(views, centers, axes))
        if len(points) == _POINTS_A_SCENE:
            break
    return points
