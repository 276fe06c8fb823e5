"""Finding and reading photos, and dropping the natural duplicates among them."""

import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from benchmarks.edits.tools import Picture

SUFFIXES = {".jpg", ".jpeg", ".png", ".webp", ".bmp", ".tif", ".tiff"}
SAME_PHOTO = 0.75  # correlation of thumbnail gradients at which a photo is dropped


def photos_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.rglob("*") if path.suffix.lower() in SUFFIXES)


def load(path: Path) -> Picture:
    with Image.open(path) as im:
        return ImageOps.exif_transpose(im).convert("RGB")


def distinct(paths: Iterable[Path]) -> list[Path]:
    """Drop unreadable photos and those that repeat an earlier one.

    Two photos are the same when the gradients of their 24x24 gray thumbnails
    correlate at SAME_PHOTO or more, mirrored or not. Gradients keep apart photos
    that only share a layout, such as sky over land. A cropped duplicate or a second
    shot of a scene slips through and can only lower the measured recall; the
    report names the best-scoring strangers, so that such pairs can be checked.
    """

    def gradients(thumb: np.ndarray) -> np.ndarray:
        edges = np.concatenate([np.diff(thumb, axis=a).ravel() for a in (0, 1)])
        edges = np.sign(edges) * np.sqrt(np.abs(edges))  # no single edge dominates
        edges -= edges.mean()
        return edges / (np.linalg.norm(edges) + 1e-6)

    paths = list(paths)
    kept: list[Path] = []
    seen = np.empty((len(paths), 2 * 24 * 23), np.float32)
    for path in paths:
        try:
            thumb = np.asarray(load(path).convert("L").resize((24, 24)), np.float32)
        except OSError as error:
            print(f"skipped {path}: {error}", file=sys.stderr)
            continue
        both = np.stack([gradients(thumb), gradients(thumb[:, ::-1])])
        if (seen[: len(kept)] @ both.T).max(initial=0) < SAME_PHOTO:
            seen[len(kept)] = both[0]
            kept.append(path)
    return kept
