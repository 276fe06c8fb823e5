"""The little of the TIFF structure that decoding needs: orientation, and signs of sensor data.

Pillow's parser would take longer than decoding a small JPEG, and warns about broken tags.
That of `tags` refuses them, where decoding has to go on.
"""

import re
import struct

_ORIENTATION, _COMPRESSION, _PHOTOMETRIC, _SUB_DIRECTORIES = 274, 259, 262, 330
_COLOR_FILTER_PATTERN, _LEAF_DATA = 33422, 34310
_RGB = 2
_SENSOR_PHOTOMETRICS = {32803, 34892}
_CAMERA_COMPRESSIONS = {262, 32767, 32769, 32770, 32772, 32867, 34713, 65000, 65535}
_SHORT = 3
_MAX_DIRECTORIES = 16
_XMP_ORIENTATION = re.compile(rb'tiff:Orientation(?:="|>)([1-8])')


def orientation_in(exif: bytes, xmp: bytes = b"") -> int:
    """Return the orientation, 1 to 8, from EXIF or else XMP. Broken metadata counts as absent."""
    while exif.startswith(b"Exif\0\0"):
        exif = exif[6:]
    if exif.startswith((b"II", b"MM")):
        order = _byte_order(exif)
        for tag, kind, _, value in _entries(exif, order, _number(exif[4:8], order)):
            if tag == _ORIENTATION:
                orientation = _value(kind, value, order)
                return orientation if 1 <= orientation <= 8 else 1
    match = _XMP_ORIENTATION.search(xmp) if xmp else None
    return int(match[1]) if match else 1


def is_camera_raw(tiff: bytes) -> bool:
    """Say whether a TIFF container holds sensor data. A camera's name alone proves nothing."""
    if b"*" not in tiff[2:4]:
        return False
    if tiff[8:12] in (b"IIII", b"MMMM") and b"Raw" in (tiff[12:15], tiff[15:12:-1]):
        return True  # Phase One
    order = _byte_order(tiff)
    pending = [_number(tiff[4:8], order)]
    for _ in range(_MAX_DIRECTORIES):
        if not pending:
            break
        start = pending.pop()
        entries = _entries(tiff, order, start)
        tags = {tag: _value(kind, value, order) for tag, kind, _, value in entries}
        if (
            tags.get(_PHOTOMETRIC) in _SENSOR_PHOTOMETRICS
            or tags.get(_COMPRESSION) in _CAMERA_COMPRESSIONS
            or (_COLOR_FILTER_PATTERN in tags and tags.get(_PHOTOMETRIC) != _RGB)
            or _LEAF_DATA in tags
        ):
            return True
        links = [start + 2 + 12 * len(entries)] if entries else []
        for index, (tag, _, count, _) in enumerate(entries):
            if tag == _SUB_DIRECTORIES:
                first = start + 10 + 12 * index if count == 1 else tags[tag]
                links += range(first, first + 4 * min(count, _MAX_DIRECTORIES), 4)
        pending += filter(None, (_number(tiff[at : at + 4], order) for at in links))
    return False


def _byte_order(tiff: bytes) -> str:
    return "<" if tiff.startswith(b"II") else ">"


def _number(field: bytes, order: str) -> int:
    return int.from_bytes(field, "little" if order == "<" else "big")


def _value(kind: int, field: bytes, order: str) -> int:
    return _number(field[:2] if kind == _SHORT else field, order)


def _entries(tiff: bytes, order: str, start: int) -> list[tuple[int, int, int, bytes]]:
    """List tag, type, count and value field of the directory at `start`, as far as it exists."""
    count = min(_number(tiff[start : start + 2], order), max(0, len(tiff) - start - 2) // 12)
    return list(struct.iter_unpack(order + "HHI4s", tiff[start + 2 : start + 2 + 12 * count]))
