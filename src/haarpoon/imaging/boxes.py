"""ISO boxes, and the crop of an AVIF file, which Pillow's plugin does not apply."""

import struct
from collections.abc import Iterator


def avif_crop(data: bytes, width: int, height: int) -> tuple[int, int, int, int] | None:
    """Return the primary item's clean aperture as a box of the stored pixels, if it is valid."""
    try:
        aperture = _primary_properties(memoryview(data))[b"clap"]
        fields = struct.unpack(">IIIIiIiI", aperture)
        across, down, shift_x, shift_y = (fields[i] / fields[i + 1] for i in range(0, 8, 2))
    except (LookupError, struct.error, ZeroDivisionError):
        return None
    left, top = int((width - across) / 2 + shift_x), int((height - down) / 2 + shift_y)
    right, bottom = left + round(across), top + round(down)
    valid = 0 <= left < right <= width and 0 <= top < bottom <= height
    return (left, top, right, bottom) if valid else None


def boxes(data: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    while len(data) >= 8:
        size, start = int.from_bytes(data[:4]) or len(data), 8
        if size == 1:
            size, start = int.from_bytes(data[8:16]), 16
        if size < start:
            return
        yield bytes(data[4:8]), data[start:size]
        data = data[size:]


def _primary_properties(data: memoryview) -> dict[bytes, memoryview]:
    meta = dict(boxes(dict(boxes(data))[b"meta"][4:]))
    primary = int.from_bytes(meta[b"pitm"][4:])
    tables = dict(boxes(meta[b"iprp"]))
    properties, links = list(boxes(tables[b"ipco"])), tables[b"ipma"]
    item_bytes, link_bytes = 4 if links[0] else 2, 2 if links[3] & 1 else 1
    at = 8
    while True:
        start = at + item_bytes + 1
        end = start + links[start - 1] * link_bytes
        if int.from_bytes(links[at : start - 1]) == primary:
            break
        at = end
    # A link's top bit marks the property as essential; the rest counts from one.
    numbers = (
        int.from_bytes(links[at : at + link_bytes]) % (1 << 8 * link_bytes - 1)
        for at in range(start, end, link_bytes)
    )
    return dict(properties[number - 1] for number in numbers if number)
