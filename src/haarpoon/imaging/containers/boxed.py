"""The boxes of HEIC, AVIF, JPEG 2000 and JPEG XL files."""

import re
import struct

from haarpoon.imaging import tags
from haarpoon.imaging.boxes import boxes
from haarpoon.imaging.containers.contents import Contents, blocks, comment_fields
from haarpoon.imaging.decode import open_image
from haarpoon.imaging.facts import Kind
from haarpoon.imaging.jxl_header import jxl_is_plain

_CODESTREAM, _COMMENT, _FIRST_TILE = b"\xff\x4f", 0xFF64, 0xFF90


def walk_heif(data: bytes, found: Contents) -> None:
    """Read HEIC and AVIF: the decoders find the metadata, and the boxes tell the rest."""
    at, meta = 0, b""
    for _ in blocks():
        size, name = int.from_bytes(data[at : at + 4]), data[at + 4 : at + 8]
        if name not in (b"ftyp", b"meta", b"mdat", b"moov", b"free", b"skip"):
            break
        size = int.from_bytes(data[at + 8 : at + 16]) if size == 1 else size or len(data) - at
        if name == b"meta":
            meta = data[at : at + size]
        at += size
    found.trailer(data[at:])
    image = open_image(data)
    found.frames = getattr(image, "n_frames", 1)
    found.read(tags.exif_fields, image.info.get("exif"))
    found.read(tags.xmp_fields, image.info.get("xmp"))
    found.profile(image.info.get("icc_profile"))
    depths = [flags[0] for flags in re.findall(rb"av1C\x81.(.)", meta, re.DOTALL)]
    found.bits = max(
        [image.info.get("bit_depth", 8)] + [10 + (f >> 4 & 2) for f in depths if f & 64]
    )
    if not image.info.get("icc_profile"):
        for points in re.findall(rb"colrnclx(....)", meta, re.DOTALL):
            found.code_points(*struct.unpack(">HH", points))
    # Gain maps, depth maps and mattes: any auxiliary image but transparency.
    roles = re.findall(rb"auxC\0{4}([^\0]*)", meta)
    if b"\0\0tmap" in meta or any(not role.endswith((b":alpha", b":auxid:1")) for role in roles):
        found.hold(Kind.IMAGES, data)


def walk_jpeg2000(data: bytes, found: Contents) -> None:
    stream = data
    if not data.startswith(_CODESTREAM):
        top = _read_boxes(data, found, (b"jP  ", b"ftyp", b"rreq", b"jp2h", b"jp2c"))
        stream, header = top[b"jp2c"], top[b"jp2h"]
        for name, body in boxes(memoryview(header)):
            if name == b"colr" and body[0] != 1:
                found.profile(bytes(body[3:]))
    channels = int.from_bytes(stream[40:42])
    found.bits = max(depth % 128 + 1 for depth in stream[42 : 42 + 3 * channels : 3])
    if channels > 4:
        found.hold(Kind.IMAGES, data)
    at = 2
    for _ in blocks():
        marker, size = struct.unpack_from(">HH", stream, at)
        if marker == _FIRST_TILE:
            break
        if marker == _COMMENT:
            found.read(comment_fields, stream[at + 6 : at + 2 + size])
        at += 2 + size


def walk_jxl(data: bytes, found: Contents) -> None:
    if not data.startswith(b"\xff\x0a"):
        _read_boxes(data, found, (b"JXL ", b"ftyp", b"jxll", b"jxli", b"jxlc", b"jxlp", b"jbrd"))
    if not jxl_is_plain(data):
        found.hold(Kind.OPAQUE, data)


def _read_boxes(data: bytes, found: Contents, plain: tuple[bytes, ...]) -> dict[bytes, bytes]:
    """Gather what the top boxes hold, and return those that are `plain` picture data."""
    kept = {}
    for _, (name, view) in zip(blocks(), boxes(memoryview(data)), strict=False):
        body = bytes(view)
        if name in plain:
            kept[name] = body
        elif name == b"Exif":
            # The block should start with an offset, which some writers leave out.
            found.read(tags.exif_fields, body[4 + body[3] :] if body[:3] == bytes(3) else body)
        elif name == b"xml ":
            found.read(tags.xmp_fields, body)
        else:
            found.hold(Kind.OTHER, body)
    return kept
