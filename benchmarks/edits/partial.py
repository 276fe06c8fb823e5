"""Partial edits: only a part of the picture, or of the frame, corresponds."""

from PIL import Image

from benchmarks.edits.tools import BICUBIC, WHITE, Picture, Rng, backdrop, cropped, named, scaled


def crop_half(im: Picture, rng: Rng, other: Picture) -> Picture:
    x = rng.uniform(0.5, 1)
    return cropped(im, rng, x, 0.5 / x)


def crop_quarter(im: Picture, rng: Rng, other: Picture) -> Picture:
    x = rng.uniform(0.4, 0.625)
    return cropped(im, rng, x, 0.25 / x)


def rotate_any(im: Picture, rng: Rng, other: Picture) -> Picture:
    angle = rng.uniform(0, 360)
    return im.rotate(angle, BICUBIC, rng.random() < 0.5, fillcolor=backdrop(rng))


def collage(im: Picture, rng: Rng, other: Picture) -> Picture:
    """Make the picture one tile of four; the rest are parts of the other picture."""
    tile = scaled(im, 0.75, 0.75)
    tiles = [tile] + [cropped(other, rng, 0.6, 0.6).resize(tile.size) for _ in range(3)]
    rng.shuffle(tiles)
    gap = rng.choice([0, 4, 8])
    out = Image.new("RGB", (2 * tile.width + gap, 2 * tile.height + gap), WHITE)
    for n, part in enumerate(tiles):
        out.paste(part, (n % 2 * (tile.width + gap), n // 2 * (tile.height + gap)))
    return out


PARTIAL = named(crop_half, crop_quarter, rotate_any, collage)
