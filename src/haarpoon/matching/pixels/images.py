"""Pixels as Pillow images."""

from PIL import Image

from haarpoon.arrays import Bytes


def image_of(pixels: Bytes) -> Image.Image:
    return Image.fromarray(pixels[:, :, 0] if pixels.shape[2] == 1 else pixels)


def flattened(pixels: Bytes, ground: int, mode: str = "RGB") -> Image.Image:
    """Lay pixels over a level of gray, which shows where they are transparent."""
    image = image_of(pixels)
    flat = Image.new(mode, image.size, (ground,) * len(mode))
    flat.paste(image.convert(mode), mask=image if image.mode == "RGBA" else None)
    return flat
