"""Builds large indexes through the public API: real originals among crops of other photos.

    python -m benchmarks.collection PHOTOS OUT [--seed N] [--sizes 1000 10000 100000 1000000]

Half of the photos go to benchmarks/edits/, in OUT/edits. The other half are cropped at random
places, sizes and angles. One picture in a hundred is an everyday edit of the crop before it.
"""

import io
import itertools
import random
import resource
import shutil
import time
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

import haarpoon
from benchmarks import edits
from benchmarks.timing import parser_of

PLANTED = 100


def prepare(photos, out, seed):
    """Write the edit benchmark, and return the photos that it does not use."""
    listed = out / "fillers.txt"
    if not listed.exists():
        found = edits.photos_in(photos)
        distinct = edits.distinct(found)
        random.Random(seed).shuffle(distinct)
        (out / "half").mkdir(parents=True)
        for number, path in enumerate(distinct[::2]):
            shutil.copyfile(path, out / "half" / f"{number}{path.suffix}")
        edits.build(out / "half", out / "edits", seed, per_edit=60, strangers=3000)
        shutil.rmtree(out / "half")
        listed.write_text("\n".join(map(str, distinct[1::2])))
    return listed.read_text().splitlines()


def crop(rng, photo, width, shares):
    """Return a turned crop whose width is a share, within `shares`, of the photo's short side."""
    height = round(width * rng.choice((0.67, 0.75, 1.0, 1.33)))
    span = rng.uniform(*shares) * min(photo.shape[:2])
    center = [rng.uniform(span / 2, side - span / 2) for side in photo.shape[1::-1]]
    matrix = cv2.getRotationMatrix2D(center, rng.uniform(0, 360), width / span)
    matrix[:, 2] += np.array([width, height]) / 2 - center
    return cv2.warpAffine(photo, matrix, (width, height), borderMode=cv2.BORDER_REFLECT)


def fillers(paths, seed):
    """Yield keys and pictures without end."""
    rng, photos = random.Random(seed), []
    for path in paths:
        photo = edits.load(Path(path))
        photo.thumbnail((400, 400))
        photos.append(np.asarray(photo))
    for number in itertools.count(0, PLANTED):
        original = crop(rng, rng.choice(photos), 320, (0.5, 0.8))
        edit = rng.choice(list(edits.EVERYDAY.values()))
        copy, other = io.BytesIO(), Image.fromarray(rng.choice(photos))
        edit(Image.fromarray(original), rng, other).save(copy, "JPEG", quality=90)
        yield f"source/{number}", original
        yield f"planted/{number}", copy.getvalue()
        for offset in range(2, PLANTED):
            yield f"crop/{number + offset}", crop(rng, rng.choice(photos), 64, (0.15, 0.5))


def build(photos, out, seed, sizes):
    """Grow one index, and leave a copy of it at each size."""
    cv2.setNumThreads(1)
    pictures, growing = fillers(prepare(photos, out, seed), seed), out / str(max(sizes))
    for size in sorted(sizes):
        start = time.process_time()
        with haarpoon.Index(growing) as index:
            before = len(index)
            if size > 2000:
                index.scan(out / "edits" / "originals")
            index.add_many(itertools.islice(pictures, size - len(index)))
        each = (time.process_time() - start) / (size - before)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
        print(f"{size:,}: {each * 1e3:.2f} ms of CPU a picture, {peak:.0f} MB at most", flush=True)
        if size != max(sizes):
            shutil.copytree(growing, out / str(size))


if __name__ == "__main__":
    parser = parser_of(__doc__, "photos", "out")
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1000, 10_000, 100_000, 1_000_000])
    build(**vars(parser.parse_args()))
