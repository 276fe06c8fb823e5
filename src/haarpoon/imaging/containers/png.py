"""The chunks of a PNG file."""

import struct

from haarpoon.imaging import tags
from haarpoon.imaging.containers.contents import Contents, blocks
from haarpoon.imaging.facts import Field, Kind, facts_of, is_known, text_of

_PLAIN = frozenset(
    b"PLTE IDAT tRNS gAMA cHRM sRGB sBIT bKGD hIST pHYs sPLT tIME oFFs fcTL fdAT vpAg caNv orNT"
    b" iDOT CgBI".split()
)
_LITTER = ("date:", "Thumb::", "jpeg:", "png:", "icc:", "tiff:", "signature")


def walk_png(data: bytes, found: Contents) -> None:
    texts: list[Field] = []
    at = 8
    for _ in blocks():
        size, name = struct.unpack_from(">I4s", data, at)
        start, at = at + 8, at + 12 + size
        if name == b"IEND":
            break
        if name in _PLAIN:
            continue
        block = data[start : start + size]
        with found.reading(block):
            if name == b"IHDR":
                found.bits = block[8]
            elif name == b"acTL":
                found.frames = int.from_bytes(block[:4])
            elif name == b"eXIf":
                found.read(tags.exif_fields, block)
            elif name == b"iCCP":
                found.profile(found.inflate(block.partition(b"\0")[2][1:]))
            elif name == b"cICP":
                found.code_points(block[0], block[1])
            elif name in (b"tEXt", b"zTXt", b"iTXt"):
                texts += _text(name, block, found)
            else:
                found.hold(Kind.OTHER, block)
    found.facts.update(facts_of(texts))
    found.trailer(data[at:])


def _text(chunk: bytes, block: bytes, found: Contents) -> list[Field]:
    """Return a text chunk as a field, unless it is litter or wraps a block of metadata."""
    keyword, _, text = block.partition(b"\0")
    if chunk == b"zTXt":
        text = found.inflate(text[1:])
    elif chunk == b"iTXt":
        compressed, text = text[0], text[2:].split(b"\0", 2)[2]
        text = found.inflate(text) if compressed else text
    name = text_of(keyword)
    if name == "XML:com.adobe.xmp":
        found.read(tags.xmp_fields, text)
    elif name.startswith("Raw profile type "):
        wrapped = bytes.fromhex(text.split(None, 2)[2].decode())
        kind = name.split()[-1].lower()
        if kind in ("icc", "icm"):
            found.profile(wrapped)
        else:
            readers = {"exif": tags.exif_fields, "app1": tags.exif_fields, "xmp": tags.xmp_fields}
            found.read(readers.get(kind, tags.photoshop_fields), wrapped)
    elif name.startswith("exif:"):
        # ImageMagick spells out every EXIF field once more.
        if is_known(name[5:]) and name[5:] not in ("MakerNote", "UserComment"):
            return [(name[5:], text_of(text))]
    elif not name.startswith(_LITTER):
        return [(name.removeprefix("xmp:"), text_of(text))]
    return []
