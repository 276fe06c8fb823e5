"""Everyday edits: what ordinary sharing does."""

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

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
    recoded,
    scaled,
    words,
    write,
)

FILTERS = (Image.Resampling.BILINEAR, BICUBIC, Image.Resampling.LANCZOS)


def jpeg(im: Picture, rng: Rng, other: Picture) -> Picture:
    return recoded(im, "JPEG", rng.randint(15, 60))


def webp(im: Picture, rng: Rng, other: Picture) -> Picture:
    return recoded(im, "WEBP", rng.randint(15, 70))


def shrink(im: Picture, rng: Rng, other: Picture) -> Picture:
    scale = rng.uniform(0.25, 0.6)
    return scaled(im, scale, scale, rng.choice(FILTERS))


def thumbnail(im: Picture, rng: Rng, other: Picture) -> Picture:
    scale = rng.randint(64, 128) / max(im.size)
    return recoded(scaled(im, scale, scale), "JPEG", rng.randint(50, 80))


def stretch(im: Picture, rng: Rng, other: Picture) -> Picture:
    scale = rng.uniform(0.6, 0.9)
    return scaled(im, *rng.choice([(scale, 1), (1, scale)]))


def blur(im: Picture, rng: Rng, other: Picture) -> Picture:
    return im.filter(ImageFilter.GaussianBlur(max(im.size) * rng.uniform(0.002, 0.008)))


def sharpen(im: Picture, rng: Rng, other: Picture) -> Picture:
    return im.filter(ImageFilter.UnsharpMask(rng.uniform(1, 4), rng.randint(100, 250)))


def noise(im: Picture, rng: Rng, other: Picture) -> Picture:
    pixels = np.asarray(im)
    grain = np.random.default_rng(rng.getrandbits(32)).standard_normal(pixels.shape)
    noisy = pixels + grain * rng.uniform(5, 25)
    return Image.fromarray(noisy.clip(0, 255).astype(np.uint8))


def tone(im: Picture, rng: Rng, other: Picture) -> Picture:
    """Change the brightness, the contrast or the gamma."""
    amount = rng.uniform(1.15, 1.6) ** rng.choice([-1, 1])
    enhancer = rng.choice([ImageEnhance.Brightness, ImageEnhance.Contrast, None])
    if enhancer:
        return enhancer(im).enhance(amount)
    return im.point(lambda v: round(255 * (v / 255) ** amount))


def color_filter(im: Picture, rng: Rng, other: Picture) -> Picture:
    """Turn gray, sepia, or saturated and tinted."""
    kind = rng.randrange(3)
    if kind == 0:
        return im.convert("L").convert("RGB")
    if kind == 1:
        return ImageOps.colorize(im.convert("L"), "#20100a", "#fff0d0", "#a07848")
    vivid = ImageEnhance.Color(im).enhance(rng.uniform(0.5, 2))
    tint = Image.new("RGB", im.size, any_color(rng))
    return Image.blend(vivid, tint, rng.uniform(0.1, 0.3))


def mirror(im: Picture, rng: Rng, other: Picture) -> Picture:
    return ImageOps.mirror(im)


def quarter_turn(im: Picture, rng: Rng, other: Picture) -> Picture:
    return im.rotate(rng.choice([90, 180, 270]), expand=True)


def watermark(im: Picture, rng: Rng, other: Picture) -> Picture:
    """Add a small translucent line of text or a timestamp."""
    im = im.copy()
    size = min(im.size) * rng.uniform(0.05, 0.1)
    if rng.random() < 0.5:
        stamp = f"2019-07-{rng.randint(10, 28)} 14:{rng.randint(10, 59)}"
        at = im.width * 0.97, im.height * 0.97
        write(im, at, stamp, size, fill=(255, 150, 0), anchor="rb")
        return im
    marked = im.copy()
    at = im.width * rng.uniform(0.25, 0.75), im.height * rng.uniform(0.1, 0.9)
    write(marked, at, words(rng, 3), size, fill=WHITE, anchor="mm", stroke_width=1)
    return Image.blend(im, marked, rng.uniform(0.4, 1))


def border(im: Picture, rng: Rng, other: Picture) -> Picture:
    """Add a frame, a letterbox or a pillarbox."""
    frame = round(min(im.size) * rng.uniform(0.02, 0.12))
    bar = rng.uniform(0.06, 0.25)
    bars = [(0, round(im.height * bar)), (round(im.width * bar), 0)]
    return ImageOps.expand(im, rng.choice([(frame, frame), *bars]), backdrop(rng))


def trim(im: Picture, rng: Rng, other: Picture) -> Picture:
    return cropped(im, rng, rng.uniform(0.9, 0.99), rng.uniform(0.9, 0.99))


def caption(im: Picture, rng: Rng, other: Picture) -> Picture:
    """Add a bar of text above or below."""
    bar = round(im.height * rng.uniform(0.1, 0.25))
    paper, ink = rng.choice([(WHITE, BLACK), (BLACK, WHITE)])
    above = rng.random() < 0.5
    out = ImageOps.expand(im, (0, bar, 0, 0) if above else (0, 0, 0, bar), paper)
    at = im.width / 2, bar / 2 + (0 if above else im.height)
    size = min(bar * 0.5, im.width / 14)
    write(out, at, words(rng, rng.randint(3, 5)), size, fill=ink, anchor="mm")
    return out


EVERYDAY = named(
    *(jpeg, webp, shrink, thumbnail, stretch, blur, sharpen, noise),
    *(tone, color_filter, mirror, quarter_turn, watermark, border, trim, caption),
)
