"""Hard edits: deliberate changes that leave most of the picture."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from benchmarks.edits.everyday import EVERYDAY, color_filter
from benchmarks.edits.tools import (
    BICUBIC,
    BLACK,
    WHITE,
    Picture,
    Rng,
    any_color,
    backdrop,
    cropped,
    named,
    paste,
    scaled,
    words,
    write,
)


def crop(im: Picture, rng: Rng, other: Picture) -> Picture:
    return cropped(im, rng, rng.uniform(0.6, 0.8), rng.uniform(0.6, 0.8))


def square_crop(im: Picture, rng: Rng, other: Picture) -> Picture:
    """Cut a square near the center, as for an avatar."""
    side = min(im.size)
    return ImageOps.fit(im, (side, side), centering=(rng.uniform(0.3, 0.7),) * 2)


def rotate(im: Picture, rng: Rng, other: Picture) -> Picture:
    """Rotate by 3-12 degrees, with filled corners."""
    angle = rng.uniform(3, 12) * rng.choice([-1, 1])
    return im.rotate(angle, BICUBIC, rng.random() < 0.5, fillcolor=backdrop(rng))


def straighten(im: Picture, rng: Rng, other: Picture) -> Picture:
    """Rotate by 3-12 degrees and crop the empty corners away."""
    angle = math.radians(rng.uniform(3, 12))
    lost = 1 - 1 / (math.cos(angle) + math.sin(angle) * max(im.size) / min(im.size))
    turned = im.rotate(math.degrees(angle) * rng.choice([-1, 1]), BICUBIC)
    x, y = int(im.width * lost / 2), int(im.height * lost / 2)
    return turned.crop((x, y, im.width - x, im.height - y))


def perspective(im: Picture, rng: Rng, other: Picture) -> Picture:
    """Pull each corner inward by up to 12% of each side."""
    rows, targets = [], []
    for x, y in (0, 0), (im.width, 0), im.size, (0, im.height):
        u = abs(x - im.width * rng.uniform(0, 0.12))
        v = abs(y - im.height * rng.uniform(0, 0.12))
        rows += [[x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y]]
        targets += [u, v]
    terms = np.linalg.solve(rows, targets).tolist()
    return im.transform(im.size, Image.Transform.PERSPECTIVE, terms, BICUBIC)


def sticker(im: Picture, rng: Rng, other: Picture) -> Picture:
    """Cover 20-35% of the area with a block of color or another picture."""
    area = rng.uniform(0.2, 0.35)
    x = math.sqrt(area) * rng.uniform(0.8, 1.25)
    size = scaled(im, x, area / x).size
    out = im.copy()
    plain = rng.random() < 0.5
    paste(out, Image.new("RGB", size, any_color(rng)) if plain else other.resize(size), rng)
    return out


def meme(im: Picture, rng: Rng, other: Picture) -> Picture:
    """Write large outlined text over the top and the bottom."""
    im = im.copy()
    size = min(im.size) * rng.uniform(0.13, 0.2)
    for y, anchor in (0.03, "mt"), (0.97, "mb"):
        at, text = (im.width / 2, im.height * y), words(rng, 3).upper()
        for ink, width in (BLACK, size / 9), (WHITE, size / 30):
            write(im, at, text, size, fill=ink, anchor=anchor, stroke_width=round(width))
    return im


def screenshot(im: Picture, rng: Rng, other: Picture) -> Picture:
    """Show the picture in a feed on a phone."""
    width, height = 450, rng.randint(800, 975)
    paper, ink = rng.choice([(WHITE, BLACK), ((18, 18, 20), WHITE)])
    out = Image.new("RGB", (width, height), paper)
    photo = ImageOps.contain(im, (width - 2 * rng.choice([0, 0, 12, 24]), 520))
    top = rng.randint(130, height - photo.height - 140)
    draw = ImageDraw.Draw(out)
    draw.rectangle((0, 0, width, 64), rng.choice([paper, any_color(rng)]))
    draw.rectangle((400, 9, 432, 21), ink)
    write(out, (16, 6), f"9:{rng.randint(10, 59)}", 16, fill=ink)
    write(out, (16, 34), words(rng, 2), 22, fill=ink)
    out.paste(other.resize((40, 40)), (14, top - 52))
    write(out, (66, top - 42), words(rng, 2), 17, fill=ink)
    out.paste(photo, ((width - photo.width) // 2, top))
    for y in range(top + photo.height + 14, height - 80, 26)[: rng.randint(2, 6)]:
        write(out, (14, y), words(rng, rng.randint(4, 9)), 16, fill=ink)
    for x in range(30, width, 90):
        draw.ellipse((x, height - 44, x + 28, height - 16), outline=ink, width=3)
    return out


def pasted(im: Picture, rng: Rng, other: Picture) -> Picture:
    """Lay the picture on another one, over 60-85% of each side."""
    out = other.resize(im.size)
    scale = rng.uniform(0.6, 0.85)
    paste(out, scaled(im, scale, scale), rng)
    return out


def pixelate(im: Picture, rng: Rng, other: Picture) -> Picture:
    scale = rng.randint(20, 48) / max(im.size)
    blocks = scaled(im, scale, scale, Image.Resampling.BOX)
    return blocks.resize(im.size, Image.Resampling.NEAREST)


def chain(im: Picture, rng: Rng, other: Picture) -> Picture:
    """Apply three different everyday edits."""
    for edit in rng.sample(list(EVERYDAY.values()), 3):
        im = edit(im, rng, other)
    return im


def crop_mirror_filter(im: Picture, rng: Rng, other: Picture) -> Picture:
    im = cropped(im, rng, rng.uniform(0.75, 0.9), rng.uniform(0.75, 0.9))
    return color_filter(ImageOps.mirror(im), rng, other)


HARD = named(
    *(crop, square_crop, rotate, straighten, perspective, sticker),
    *(meme, screenshot, pasted, pixelate, chain, crop_mirror_filter),
)
