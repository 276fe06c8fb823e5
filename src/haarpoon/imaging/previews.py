"""Small JPEGs that stand in for a picture."""

import io

from PIL import Image

from haarpoon.arrays import Bytes
from haarpoon.imaging.pixels import flattened, image_of


def preview(pixels: Bytes, side: int, quality: int = 80) -> bytes:
    """Encode uint8 [h, w, 1|3|4] pixels as a JPEG that fits in side x side, on white."""
    height, width, channels = pixels.shape
    image = flattened(pixels, 255) if channels == 4 else image_of(pixels)
    scale = side / max(width, height)
    if scale < 1:
        size = max(1, round(width * scale)), max(1, round(height * scale))
        image = image.resize(size, Image.Resampling.HAMMING, reducing_gap=2.0)
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return buffer.getvalue()
