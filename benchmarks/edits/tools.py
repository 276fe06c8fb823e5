"""What the edits are made of."""

import io
import random
from collections.abc import Callable
from typing import Any

from PIL import Image, ImageDraw, ImageFont

Picture = Image.Image
Rng = random.Random
# RGB in and out. The inputs stay intact.
Edit = Callable[[Picture, Rng, Picture], Picture]  # of a picture, with a second one as material
Color = tuple[int, int, int]

WHITE, BLACK = (255, 255, 255), (0, 0, 0)
BICUBIC = Image.Resampling.BICUBIC
WORDS = "when you finally see the weekend coming but nobody told my cat about it"


def any_color(rng: Rng) -> Color:
    return rng.randrange(256), rng.randrange(256), rng.randrange(256)


def backdrop(rng: Rng) -> Color:
    return rng.choice([WHITE, BLACK, any_color(rng)])


def words(rng: Rng, count: int) -> str:
    return " ".join(rng.sample(WORDS.split(), count))


def write(im: Picture, at: tuple[float, float], text: str, size: float, **style: Any) -> None:
    font = ImageFont.load_default(max(6, round(size)))
    ImageDraw.Draw(im, "RGBA").text(at, text, font=font, **style)


def scaled(im: Picture, x: float, y: float, how: int = BICUBIC) -> Picture:
    return im.resize((max(1, round(im.width * x)), max(1, round(im.height * y))), how)


def cropped(im: Picture, rng: Rng, x: float, y: float) -> Picture:
    """Keep the shares x and y of the sides, at a random place."""
    w, h = max(1, round(im.width * x)), max(1, round(im.height * y))
    left, top = rng.randint(0, im.width - w), rng.randint(0, im.height - h)
    return im.crop((left, top, left + w, top + h))


def paste(base: Picture, top: Picture, rng: Rng) -> None:
    x, y = base.width - top.width, base.height - top.height
    base.paste(top, (rng.randint(0, x), rng.randint(0, y)))


def recoded(im: Picture, codec: str, quality: int) -> Picture:
    buffer = io.BytesIO()
    im.save(buffer, codec, quality=quality)
    return Image.open(buffer).convert("RGB")


def named(*edits: Edit) -> dict[str, Edit]:
    return {edit.__name__: edit for edit in edits}
