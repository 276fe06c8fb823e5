"""A baseline JPEG at an eighth of its size, from the means of its blocks alone.

libjpeg decodes every coefficient even at that size. Passing over several codes at a time is twice
as fast. The luma equals libjpeg's; subsampled chroma keeps its coarser grid.
"""

from itertools import islice

import numpy as np
from PIL import Image

from haarpoon.arrays import Array, Ints
from haarpoon.imaging import jpeg_codes
from haarpoon.imaging.jpeg import END, Header
from haarpoon.imaging.jpeg_skipping import read_means

_MOST_SEGMENTS = 1000
_MOST_TABLES = 16  # A scan can use eight, and each takes a while to build.
_TO_RGB = (
    *(1, 0, 1.402, -128 * 1.402),
    *(1, -0.344136, -0.714136, 128 * (0.344136 + 0.714136)),
    *(1, 1.772, 0, -128 * 1.772),
)


def block_means(data: bytes, header: Header) -> Image.Image | None:
    """Decode a sequential JPEG whose header libjpeg accepts. Anything unusual gives None."""
    # A lone component comes block by block.
    factors = header.factors if header.factors[1:] else [(1, 1)]
    down, across = map(max, zip(*factors, strict=True))
    counts = [y * x for y, x in factors]
    try:
        components, tables, interval, start = _scan(data, header)
    except (LookupError, ValueError):
        return None
    width, height = (-(-side // 8) for side in header.size)
    rows, columns = -(-height // down), -(-width // across)
    interval = interval or rows * columns
    coded = np.empty(len(data) + jpeg_codes.PADDING, np.uint8)
    ends = np.empty(-(-rows * columns // interval), np.int64)
    levels = np.empty((sum(counts), rows * columns), np.uint8)
    length = jpeg_codes.unstuff(np.frombuffer(data, np.uint8, offset=start), coded, ends)
    if not (
        length >= 0
        and data.startswith(END, start + length)
        and read_means(coded, ends, interval, tables, components.repeat(counts, axis=0), levels)
    ):
        return None
    planes, blocks = [], iter(levels.reshape(-1, rows, columns))
    for y, x in factors:
        plane = np.empty((rows, down, columns, across), np.uint8)
        own = list(islice(blocks, y * x))
        for i, j in np.ndindex(down, across):
            plane[:, i, :, j] = own[i * y // down * x + j * x // across]
        planes.append(Image.fromarray(plane.reshape(rows * down, -1)[:height, :width]))
    return Image.merge("RGB", planes).convert("RGB", _TO_RGB) if planes[1:] else planes[0]


def _scan(data: bytes, header: Header) -> tuple[Ints, Array, int, int]:
    """Return each component's row and the tables for `read_means`, the interval and the start."""
    names, choices = header.components[::3], header.components[2::3]
    defined: list[tuple[int, Array]] = []
    steps, interval, is_rgb = dict[int, int](), 0, names == b"RGB"
    for marker, fields, _ in islice(jpeg_codes.segments(data), _MOST_SEGMENTS):
        if marker == jpeg_codes.HUFFMAN_TABLES:
            defined += islice(jpeg_codes.huffman_tables(fields), _MOST_TABLES + 1)
            if len(defined) > _MOST_TABLES:
                raise ValueError("too many tables")
        elif marker == jpeg_codes.STEP_TABLES and not len(fields) % 65:
            steps.update(zip(fields[::65], fields[1::65], strict=True))
        elif marker == jpeg_codes.STEP_TABLES:
            raise ValueError("steps of 16 bits")
        elif marker == jpeg_codes.INTERVAL:
            interval = int.from_bytes(fields[:2])
        elif marker == jpeg_codes.ADOBE:
            is_rgb |= fields[11] == 0
        elif marker == jpeg_codes.SCAN:
            break
    if marker != jpeg_codes.SCAN or fields[1:-3:2] != names or is_rgb or len(names) > 3:
        raise ValueError("not one scan of gray or YCbCr")
    used = [(each >> 4, jpeg_codes.AC | each & 15) for each in fields[2:-3:2]]
    slots = sorted({table for pair in used for table in pair})
    components = [
        (number, *map(slots.index, pair), steps[choice])
        for number, (pair, choice) in enumerate(zip(used, choices, strict=True))
    ]
    tables, start = dict(defined), header.first_scan + 4 + len(fields)
    return np.array(components, np.int64), np.array([tables[s] for s in slots]), interval, start
