"""Transparent pixels as they show on a plain ground."""

from PIL import Image

from haarpoon.arrays import Bytes
from haarpoon.imaging.pixels import image_of


def flattened(pixels: Bytes, ground: int, mode: str = "RGB") -> Image.Image:
    """Lay pixels over a level of gray, which shows where they are transparent."""
    image = image_of(pixels)
    flat = Image.new(mode, image.size, (ground,) * len(mode))
    flat.paste(image.convert(mode), mask=image if image.mode == "RGBA" else None)
    return flat
