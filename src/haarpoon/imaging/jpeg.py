"""JPEG, straight through Pillow's libjpeg decoder.

Pillow's own header parser builds tables that decoding never uses, while holding the GIL.
"""

import hashlib
import re
import struct
from typing import NamedTuple

from PIL import Image

from haarpoon.errors import PictureError
from haarpoon.imaging.exif import orientation_in
from haarpoon.imaging.limits import MAX_PIXELS, MAX_STREAMED_PIXELS, check_pixels, memory_for
from haarpoon.imaging.pixels import Decoded, finish

END = b"\xff\xd9"
_EOI, _SOS, _APP1 = 0xD9, 0xDA, 0xE1
FRAMES = {0xC0, 0xC1, 0xC2, 0xC3, 0xC5, 0xC6, 0xC7, 0xC9, 0xCA, 0xCB, 0xCD, 0xCE, 0xCF}
_SEQUENTIAL = {0xC0, 0xC1}
_PROGRESSIVE, _LOSSLESS, _FIRST_ARITHMETIC = {0xC2, 0xCA}, {0xC3, 0xCB}, 0xC9
# Like libjpeg, pass over junk, fill bytes, stuffed zeros and the markers that have no length.
next_marker = re.compile(rb"\xff[^\x00\x01\xd0-\xd7\xff]").search
_frame_fields = struct.Struct(">BHHB").unpack_from
_MODES = {1: ("L", "L"), 3: ("RGB", "RGB"), 4: ("CMYK", "CMYK;I")}
# Encoders write about ten scans. Each costs a pass over the picture, however short it is.
_MAX_SCANS = 100
_MAX_SEGMENTS = 100_000
_PEAK_BYTES = 12  # for each decoded pixel, conversions included
_TRUNCATED = "the JPEG is truncated"
_DAMAGED = "the JPEG is damaged"


class Header(NamedTuple):
    kind: int  # the frame marker
    size: tuple[int, int]
    components: bytes  # three bytes each: name, sampling, table
    orientation: int
    first_scan: int

    @property
    def factors(self) -> list[tuple[int, int]]:
        """Each component's blocks down and across a unit."""
        return [(each & 15, each >> 4) for each in self.components[1::3]]


class _Scan(NamedTuple):
    components: bytes
    coefficients: range
    final: bool  # it carries the lowest bit
    start: int  # of the coded data
    end: int


def decode_jpeg(
    data: bytes, at_least: int | None, orientation: int | None = None, *, rough: bool = False
) -> Decoded:
    """Decode at the smallest of libjpeg's scales that serves. `orientation` overrides EXIF."""
    header = read_header(data)
    width, height = header.size
    spare = min(width, height) // at_least if at_least and header.kind not in _LOSSLESS else 1
    scale = 8 if spare >= 8 else 4 if spare >= 4 else 2 if spare >= 2 else 1
    channels = len(header.components) // 3
    # With several scans, libjpeg holds every coefficient, whatever the scale.
    buffered = header.kind in _PROGRESSIVE or data[header.first_scan + 4] < channels
    check_pixels(width, height, MAX_PIXELS if buffered or scale == 1 else MAX_STREAMED_PIXELS)
    if header.kind < _FIRST_ARITHMETIC and width * height > 64 * 8 * len(data):
        raise PictureError(_TRUNCATED)  # not even one bit for each block

    held = width * height * 2 * channels if buffered else 0
    with memory_for(held + width * height // scale**2 * _PEAK_BYTES):
        scans = _scans(data, header) if buffered else []
        if not data.endswith(END) and data.find(END, header.first_scan) < 0:
            data = _with_end(data, header, min(scale, 2) if buffered else scale)
        elif scale == 8 and header.kind == 0xC2:
            data = _without_detail(data, header, scans)
        image = None
        if rough and scale == 8 and header.kind in _SEQUENTIAL and _starts_well(data, header):
            from haarpoon.imaging.jpeg_means import block_means

            image = block_means(data, header)
        image = image or _decompress(data, header, scale)
        return finish(image, header.size, orientation or header.orientation, at_least, "JPEG")


def read_header(data: bytes) -> Header:
    frame, at = 0, 2
    exif = xmp = b""
    for _ in range(_MAX_SEGMENTS):
        match = next_marker(data, at)
        if not match or (start := match.start()) + 10 > len(data):
            raise PictureError(_TRUNCATED)
        marker = data[start + 1]
        if marker == _SOS:
            break
        at = start + 2 + (data[start + 2] << 8 | data[start + 3])
        if marker == _APP1:
            if data.startswith(b"Exif\0", start + 4):
                exif = exif or data[start + 10 : at]
            elif data.startswith(b"http://ns.adobe.com/xap/", start + 4):
                xmp = data[start + 4 : at]
        elif marker in FRAMES:
            frame = frame or start
    if marker != _SOS or not frame:
        raise PictureError(_DAMAGED)
    bits, height, width, channels = _frame_fields(data, frame + 4)
    components = data[frame + 10 : frame + 10 + 3 * channels]
    if not width or not height or channels not in _MODES or len(components) < 3 * channels:
        raise PictureError(_DAMAGED)
    if bits != 8:
        raise PictureError(f"{bits}-bit JPEG is not supported: convert it to PNG or TIFF")
    orientation = orientation_in(exif, xmp) if exif or xmp else 1
    return Header(data[frame + 1], (width, height), components, orientation, start)


def _decompress(data: bytes, header: Header, scale: int) -> Image.Image:
    mode, raw_mode = _MODES[len(header.components) // 3]
    width, height = header.size
    image = Image.new(mode, (-(-width // scale), -(-height // scale)), None)
    try:
        image.frombytes(data, "jpeg", raw_mode, "", scale, 0)
    except ValueError as error:
        raise PictureError(_TRUNCATED if "not enough" in str(error) else _DAMAGED) from error
    return image


def _starts_well(data: bytes, header: Header) -> bool:
    """Have libjpeg vet all that precedes the coded data: it should only ask for more."""
    scan = header.first_scan + 2
    try:
        _decompress(data[: scan + int.from_bytes(data[scan : scan + 2])], header, 8)
    except PictureError as error:
        return str(error) == _TRUNCATED
    return False


def _scans(data: bytes, header: Header) -> list[_Scan]:
    scans: list[_Scan] = []
    match = next_marker(data, header.first_scan)
    for _ in range(_MAX_SEGMENTS):
        if not match or data[(start := match.start()) + 1] == _EOI:
            return scans
        end = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        match = next_marker(data, max(end, start + 4))
        if data[start + 1] == _SOS and start + 10 <= end <= len(data):
            first, last, bits = data[end - 3 : end]
            if header.kind not in _PROGRESSIVE:
                first, last, bits = 0, 63, 0
            stop = match.start() if match else len(data)
            names = data[start + 5 : end - 3 : 2]
            scans.append(_Scan(names, range(first, last + 1), bits & 15 == 0, end, stop))
            if len(scans) > _MAX_SCANS:
                break
    raise PictureError(f"the JPEG has more than {_MAX_SCANS} scans")


def _without_detail(data: bytes, header: Header, scans: list[_Scan]) -> bytes:
    """Empty the scans that an eighth-size decode never looks at: most of a progressive file.

    At that scale a block of a fully sampled component is its mean. The scans' headers stay,
    or libjpeg would smooth the picture to make up for them.
    """
    names, samplings = header.components[::3], header.components[1::3]
    full = max(each >> 4 for each in samplings) << 4 | max(each & 15 for each in samplings)
    unused = {bytes([name]) for name, each in zip(names, samplings, strict=True) if each == full}
    kept, at = [], 0
    for scan in scans:
        if scan.coefficients.start > 0 and scan.components in unused:
            kept.append(data[at : scan.start])
            at = scan.end
    return b"".join([*kept, data[at:]])


def _with_end(data: bytes, header: Header, scale: int) -> bytes:
    """Supply a missing end marker, if nothing else is missing.

    libjpeg pads a short scan silently. But it ignores bytes after a complete one, so a file is
    whole if its scans cover every coefficient and more bytes change no pixel.
    """
    # An interrupted download may be padded to its full length with zeros.
    data = data[: len(data.rstrip(b"\0")) + 8]
    missing = {(name, index) for name in header.components[::3] for index in range(64)}
    for scan in _scans(data, header):
        if scan.final:
            missing -= {(name, index) for name in scan.components for index in scan.coefficients}
    if missing:
        raise PictureError(_TRUNCATED)
    noise = bytes(8) + hashlib.shake_128().digest(4096).replace(b"\xff", b"\0")
    # The restart markers let the noise reach a file that breaks off just before one.
    restarts = b"".join(bytes([0xFF, 0xD0 + number]) + noise for number in range(8))
    plain = _decompress(data + END, header, scale).tobytes()
    if plain != _decompress(data + noise + restarts + END, header, scale).tobytes():
        raise PictureError(_TRUNCATED)
    return data + END
