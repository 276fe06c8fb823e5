"""The blocks of WebP and GIF files, and the header of PNM."""

import re
import struct

from haarpoon.imaging import tags
from haarpoon.imaging.containers.contents import Contents, blocks, comment_fields
from haarpoon.imaging.facts import Kind


def walk_webp(data: bytes, found: Contents) -> None:
    at, end = 12, 8 + int.from_bytes(data[4:8], "little")
    for _ in blocks():
        if at >= end:
            break
        name, size = struct.unpack_from("<4sI", data, at)
        block, at = data[at + 8 : at + 8 + size], at + 8 + size + size % 2
        if name == b"EXIF":
            found.read(tags.exif_fields, block)
        elif name in (b"XMP ", b"XMP\0"):  # ImageMagick writes the second
            found.read(tags.xmp_fields, block)
        elif name == b"ICCP":
            found.profile(block)
        elif name == b"ANMF":
            found.frames += 1
        elif name not in (b"VP8 ", b"VP8L", b"VP8X", b"ALPH", b"ANIM"):
            found.hold(Kind.OTHER, block)
    found.trailer(data[end:])


def walk_gif(data: bytes, found: Contents) -> None:
    def palette(flags: int) -> int:
        return 6 << (flags & 7) if flags & 0x80 else 0

    at = 13 + palette(data[10])
    for _ in blocks():
        if data[at] == 0x3B:
            break
        label = {0x2C: None, 0x21: data[at + 1]}[data[at]]
        start = at = at + (11 + palette(data[at + 9]) if label is None else 2)
        pieces = []
        while size := data[at]:
            if label is not None:
                pieces.append(data[at + 1 : at + 1 + size])
            at += 1 + size
        at += 1
        if label is None:
            found.frames += 1
        elif label == 0xFE:
            found.read(comment_fields, b"".join(pieces))
        elif label == 0xF9 or pieces[0] in (b"NETSCAPE2.0", b"ANIMEXTS1.0", b"ImageMagick"):
            continue
        elif pieces[0] == b"XMP DataXMP":
            # The packet is not cut into pieces; a ramp of 258 bytes ends it.
            found.read(tags.xmp_fields, data[start + 12 : at - 258])
        elif pieces[0] == b"ICCRGBG1012":
            found.profile(b"".join(pieces[1:]))
        else:
            found.hold(Kind.OTHER, b"".join(pieces))
    found.trailer(data[at + 1 :])


def walk_pnm(data: bytes, found: Contents) -> None:
    header = re.match(rb"P[2356](?:(?:\s|#[^\r\n]*+)++(\d++)){3}", data)
    found.bits = int(header[1]).bit_length() if header else 32 if data[1:2] == b"f" else 1
    for comment in re.findall(rb"#([^\r\n]*)", header[0] if header else b""):
        found.read(comment_fields, comment)
