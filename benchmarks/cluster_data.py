"""What benchmarks/cluster.py runs on: shards of small JPEGs, and indexes of many signatures."""

import io
import random
import shutil
import tarfile
from contextlib import contextmanager

import cv2
import numpy as np
from numba import njit
from PIL import Image

from benchmarks import edits
from benchmarks.collection import crop
from haarpoon.entries import Kind
from haarpoon.matching.recipes import Recipe
from haarpoon.signature.layout import COLOR_SIDE, REDUCED, SIDE, VIEW
from haarpoon.storage.catalog import Catalog
from haarpoon.storage.records import Record
from haarpoon.storage.store import Store
from haarpoon.workers import ordered_map

PLANTED, COPY = 100, "-copy"
SHARD, CHUNK = 1000, 20_000


@contextmanager
def making(folder):
    """Yield a draft folder, which gets the name only once it is whole."""
    draft = folder.with_name(f"{folder.name}.draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    yield draft
    draft.rename(folder)


def loaded(photos):
    cv2.setNumThreads(1)
    paths = edits.photos_in(photos)
    return list(
        ordered_map(lambda p: np.asarray(Image.open(p).convert("RGB").resize((192, 192))), paths)
    )


def pictures(photos, out, count, loose=False):
    """Write WebDataset shards of JPEGs, 128 pixels wide, each with a caption beside it."""
    folder = out / f"pictures-{count}{'-loose' * loose}"
    if folder.exists():
        return folder
    sources = loaded(photos)

    def shard(first):
        rng, files = random.Random(first), {}
        for number in range(first, min(count, first + SHARD)):
            if number % PLANTED != 1:
                # Plain crops of a few thousand photos would be copies of each other.
                pixels, other = (crop(rng, rng.choice(sources), 128, (0.3, 0.8)) for _ in range(2))
                pixels = cv2.addWeighted(
                    pixels, 0.5, cv2.resize(other, pixels.shape[1::-1]), 0.5, 0
                )
            quality = cv2.IMWRITE_JPEG_QUALITY, 60 if number % PLANTED == 1 else 90
            files[f"{number:09}.jpg"] = cv2.imencode(".jpg", pixels[..., ::-1], quality)[
                1
            ].tobytes()
            files[f"{number:09}.txt"] = b"A crop of a photo."
        with tarfile.open(draft / "shards" / f"{first:09}.tar", "w") as tar:
            for name, data in files.items():
                info = tarfile.TarInfo(name)
                info.size, info.mtime = len(data), 1e9 + 0.5  # a pax header each, as webdataset's
                tar.addfile(info, io.BytesIO(data))
        if loose:
            (draft / "loose" / f"{first:09}").mkdir(parents=True)
            for name, data in files.items():
                (draft / "loose" / f"{first:09}" / name).write_bytes(data)

    with making(folder) as draft:
        (draft / "shards").mkdir()
        list(ordered_map(shard, range(0, count, SHARD)))
    return folder


def signatures(photos, out, count):
    """Write an index as a scan leaves it, but with views that are sampled and not decoded.

    A view is the sum of two crops of different photos, so that millions differ from each other
    and keep a photo's spectrum. One in a hundred repeats the one before it, with noise.
    """
    folder, recipe = out / f"signatures-{count}", Recipe()
    if folder.exists():
        return folder
    planes = np.array([cv2.cvtColor(photo, cv2.COLOR_RGB2YCrCb) for photo in loaded(photos)])
    # Rows lie in order of id, so a copy must not follow its source: `numbers` says which is where.
    rng = np.random.default_rng(count)
    ids, numbers = np.sort(rng.choice(1 << 62, count, replace=False)) * 2, rng.permutation(count)

    def rows(first):
        views = np.zeros(len(numbers[first : first + CHUNK]), VIEW)
        _sample(planes, numbers[first : first + CHUNK], views)
        views["box"], views["aspect"] = (0, 0, REDUCED, REDUCED), 1
        return views.view(np.uint8).reshape(-1, VIEW.itemsize)

    def record(picture, number):
        key = f"{number - 1:09}{COPY}" if number % PLANTED == 1 else f"{number:09}"
        digest = (picture << 1).to_bytes(8) * 4
        return Record(key.encode(), int(Kind.ADDED), 1000, 0, 0, digest, SIDE, SIDE)

    with making(folder) as draft:
        store = Store(Catalog(draft, recipe.settings()), recipe.track)
        files, query = store.shelving.files, store.catalog.query
        query("PRAGMA cache_size = -2000000")
        with files.claim() as claim, store.catalog.transaction(write=True):
            pieces = ordered_map(rows, range(0, count, CHUNK))
            name = files.write(claim, ids, pieces, lambda all: recipe.main.postings(all, None))
            query(
                "INSERT INTO segments VALUES (?, ?, 0, ?)", [name, recipe.name, files.stamp(name)]
            )
            store.records.put(map(record, map(int, ids[np.argsort(numbers)]), range(count)))
        store.close()
    return folder


@njit(nogil=True, fastmath=True)
def _sample(planes, numbers, views):
    sums, step = np.empty((SIDE, SIDE, 3), np.float32), SIDE // COLOR_SIDE
    for place, number in enumerate(numbers):
        is_copy, sums[:] = number % PLANTED == 1, 0
        state = np.uint64(number - is_copy) * np.uint64(0x9E3779B97F4A7C15)
        for _ in range(2):
            state, (which, size, angle, left, top) = _draws(state)
            photo, span = planes[int(which * len(planes))], 24 + 72 * size
            across, down = span / SIDE * np.cos(6.283 * angle), span / SIDE * np.sin(6.283 * angle)
            free, margin = len(photo) - 1.5 * span, 0.75 * span
            for y in range(SIDE):
                for x in range(SIDE):
                    u, v = x - SIDE / 2, y - SIDE / 2
                    line = int(margin + top * free + down * u + across * v)
                    column = int(margin + left * free + across * u - down * v)
                    for channel in range(3):
                        sums[y, x, channel] += photo[line, column, channel] / 2
        view = views[place]
        for y in range(SIDE):
            for x in range(SIDE):
                noise = np.random.normal(0, 2) if is_copy else 0.0
                view.luma[y * SIDE + x] = min(255, max(0, sums[y, x, 0] + noise))
        for y in range(COLOR_SIDE):
            for x in range(COLOR_SIDE):
                for plane in range(2):
                    color = sums[step * y + 1, step * x + 1, 2 - plane]
                    view.chroma[(plane * COLOR_SIDE + y) * COLOR_SIDE + x] = color


@njit(inline="always")
def _draws(state):
    """Return the next state of SplitMix64, and five fractions cut from its output."""
    state += np.uint64(0xD1B54A32D192ED03)
    bits = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ bits >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    n = np.int64((bits ^ bits >> np.uint64(31)) >> np.uint64(1))
    size, angle, left, top = (n & 1023, n >> 10 & 1023, n >> 20 & 1023, n >> 30 & 1023)
    return state, ((n >> 40) / 2**23, size / 1024, angle / 1024, left / 1024, top / 1024)
