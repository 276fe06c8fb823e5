"""PNG files without Pillow's chunk parser: plain ones decoded, and refused ones mended.

For a small picture, that parser holds the GIL for longer than decoding takes.
"""

import io
import struct
import zlib

from PIL import Image

from haarpoon.imaging.pixels import Decoded, finish

_MODES = {0: "L", 2: "RGB", 4: "LA", 6: "RGBA"}
_HEADER = struct.Struct(">8x8sIIBB3sI")
_chunk = struct.Struct(">I4s").unpack_from
# These change neither the stored values nor the orientation.
_IDLE = {b"pHYs", b"gAMA", b"cHRM", b"sRGB", b"sBIT", b"bKGD", b"tIME"}
_PICTURE = {b"IHDR", b"PLTE", b"tRNS", b"IDAT", b"IEND", b"eXIf"}
# Beyond that, the parser's time does not count, and the memory budget does.
_MOST_PIXELS = 1 << 20
_MOST_CHUNKS = 256


def decode_plain_png(data: bytes, at_least: int | None) -> Decoded | None:
    """Decode a small 8-bit PNG with no palette, interlacing or metadata. Else return None."""
    try:
        start, width, height, bits, colors, methods, checksum = _HEADER.unpack_from(data)
        if (
            (start, bits, methods) != (b"\0\0\0\rIHDR", 8, b"\0\0\0")
            or colors not in _MODES
            or not 0 < width * height <= _MOST_PIXELS
            or checksum != zlib.crc32(data[12:29])
            or not (stream := _stream(data))
        ):
            return None
        image = Image.frombytes(_MODES[colors], (width, height), stream, "zip", _MODES[colors])
    except (struct.error, ValueError):
        return None
    return finish(image, image.size, 1, at_least, "PNG")


def _stream(data: bytes) -> bytes:
    """Return the compressed pixels, or nothing if any other chunk may matter."""
    parts, at = list[bytes](), _HEADER.size
    for _ in range(_MOST_CHUNKS):
        size, name = _chunk(data, at)
        if name == b"IEND":
            return b"".join(parts)
        if name == b"IDAT":
            parts.append(data[at + 8 : at + 8 + size])
        elif parts or name not in _IDLE:
            break
        at += 12 + size
    return b""


def without_metadata(data: bytes) -> bytes:
    kept, at = io.BytesIO(), 8
    kept.write(data[:8])
    while (name := data[at + 4 : at + 8]).isalpha():
        end = at + 12 + int.from_bytes(data[at : at + 4])
        if name in _PICTURE:
            kept.write(data[at:end])
        at = end
    return kept.getvalue()
