"""Folders of pictures of each kind and size, made from a folder of photos."""

import os
import random

import numpy as np
from PIL import Image

from benchmarks import edits


def large_photo(rng, photo, photos, size=(4000, 3000)):
    """Stand in for a camera's file: a photo's layout, other photos' detail, and sensor noise."""
    layout = edits.load(photo).resize(size, Image.Resampling.BICUBIC)
    detail = Image.new("RGB", size)
    for x in range(0, size[0], 400):
        for y in range(0, size[1], 300):
            detail.paste(edits.load(rng.choice(photos)).resize((400, 300)), (x, y))
    smooth = detail.reduce(8).resize(size, Image.Resampling.BILINEAR)
    noise = np.random.default_rng(rng.getrandbits(32)).integers(-4, 5, (*size[::-1], 1), np.int16)
    fine = (np.asarray(detail, np.int16) - np.asarray(smooth)) // 2 + noise
    return Image.fromarray((np.asarray(layout) + fine).clip(0, 255).astype(np.uint8))


def made(folder, count, write):
    """Fill a folder by `write(rng, path without suffix)`, unless an earlier run has."""
    if not folder.exists():
        unfinished = folder.with_name(f"{folder.name}.unfinished")
        for number in range(count):
            path = unfinished / str(number // 1000) / str(number)
            path.parent.mkdir(parents=True, exist_ok=True)
            write(random.Random(f"{folder.name} {number}"), path)
        os.rename(unfinished, folder)
    return folder


def large_jpegs(photos, out, count):
    def write(rng, path):
        photo = photos[int(path.name) * len(photos) // count]
        large_photo(rng, photo, photos).save(path.with_suffix(".jpg"), quality=90)

    return made(out / f"large-{count}", count, write)


def tiny_files(photos, out, count):
    """Distinct gray crops of 28 px, as PNG."""
    sources = [edits.load(path).convert("L") for path in photos[:1000]]

    def write(rng, path):
        photo = rng.choice(sources).transpose(rng.choice(list(Image.Transpose)))
        side = rng.randint(28, max(28, min(photo.size) // 4))
        x, y = (rng.randint(0, max(0, length - side)) for length in photo.size)
        photo.crop((x, y, x + side, y + side)).resize((28, 28)).save(path.with_suffix(".png"))

    return made(out / f"tiny-{count}", count, write)
