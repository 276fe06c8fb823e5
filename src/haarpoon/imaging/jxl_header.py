"""The header of a JPEG XL file, read without its decoder."""

from collections.abc import Callable
from itertools import islice

from haarpoon.imaging.boxes import boxes

_RATIOS = [None, (1, 1), (12, 10), (4, 3), (3, 2), (16, 9), (5, 4), (2, 1)]


def jxl_size(data: bytes) -> tuple[int, int]:
    """Read the size header, which the plugin reports only after decoding everything."""
    return _size(_bits(data))


def jxl_is_plain(data: bytes) -> bool:
    """Say whether the header declares a still 8-bit sRGB or gray picture, with alpha at most."""
    take = _bits(data)
    _size(take)
    if take(1):  # all defaults
        return True
    if take(1) and take(6) >> 3:  # after the orientation: a second size, a preview, an animation
        return False
    if take(3):  # samples that are floats, or not of 8 bits
        return False
    take(1)
    channels = take(2)
    if channels > 1 or (channels and not take(1)):
        return False
    take(1)
    if take(1):  # the default colors
        return True
    if take(1):  # an ICC profile
        return False
    gray = take(2)
    if gray > 1 or take(2) != 1 or (not gray and take(2) != 1):  # D65 and sRGB's primaries
        return False
    return not take(1) and take(2) == 2 and take(4) == 11  # sRGB's curve


def _bits(data: bytes) -> Callable[[int], int]:
    """Return a function that takes the next bits of the codestream."""
    stream = memoryview(data)
    if not data.startswith(b"\xff\x0a"):
        parts = (
            body[4:] if name == b"jxlp" else body
            for name, body in boxes(stream)
            if name in (b"jxlc", b"jxlp")
        )
        stream = memoryview(b"".join(part[:24] for part in islice(parts, 24)))
    bits = int.from_bytes(stream[2:24], "little")

    def take(count: int) -> int:
        nonlocal bits
        bits, value = divmod(bits, 1 << count)
        return value

    return take


def _size(take: Callable[[int], int]) -> tuple[int, int]:
    def side() -> int:
        return 8 * (take(5) + 1) if small else take((9, 13, 18, 30)[take(2)]) + 1

    small = take(1)
    height = side()
    ratio = _RATIOS[take(3)]
    return height * ratio[0] // ratio[1] if ratio else side(), height
