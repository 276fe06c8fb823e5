"""The segments of a JPEG file."""

import re

from haarpoon.imaging import tags
from haarpoon.imaging.containers.contents import Contents, blocks, comment_fields
from haarpoon.imaging.facts import Kind
from haarpoon.imaging.jpeg import FRAMES

_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
_XMP, _MORE_XMP = b"http://ns.adobe.com/xap/1.0/\0", b"http://ns.adobe.com/xmp/extension/\0"
# The segments that only describe the encoding, or point to images in the trailer.
_PLAIN = (b"JFIF", b"JFXX", b"AVI1", b"Adobe", b"Ducky", b"MPF\0", b"AMPF")


def walk_jpeg(data: bytes, found: Contents) -> None:
    profile, photoshop, more_xmp, at = [], [], [], 2
    for _ in blocks():
        match = _MARKER.search(data, at)
        if match is None:
            raise ValueError("the picture has no end")
        marker, start = match[0][1], match.end()
        if marker == 0xD9:
            found.trailer(data[start:])
            break
        at = start + int.from_bytes(data[start : start + 2])
        block = data[start + 2 : at]
        if marker in FRAMES:
            found.bits = block[0]
        elif marker == 0xFE:
            found.read(comment_fields, block)
        elif not 0xE0 <= marker <= 0xEF or block.startswith(_PLAIN):
            continue
        elif block.startswith(b"Exif\0"):
            found.read(tags.exif_fields, block[6:])
        elif block.startswith(_XMP):
            found.read(tags.xmp_fields, block.removeprefix(_XMP))
        elif block.startswith(_MORE_XMP):
            more_xmp.append(block[len(_MORE_XMP) + 40 :])
        elif block.startswith(b"ICC_PROFILE\0"):
            profile.append(block[14:])
        elif block.startswith(b"Photoshop 3.0\0"):
            photoshop.append(block[14:])
        elif block.strip(b"\0"):
            found.hold(Kind.OTHER, block)
    found.profile(b"".join(profile))
    found.read(tags.photoshop_fields, b"".join(photoshop))
    found.read(tags.xmp_fields, b"".join(more_xmp))
