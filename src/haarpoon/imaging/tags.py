"""Readers of EXIF, XMP and IPTC blocks.

They raise on damage. Pillow's skip it with a warning, which would make a damaged caption look
like no caption.
"""

import re
import struct
from collections.abc import Iterator
from xml.etree import ElementTree

from PIL import ExifTags

from haarpoon.imaging.facts import Field, is_known, text_of

_EXIF_DIRECTORY, _GPS_DIRECTORY, _MAKER_NOTE, _USER_COMMENT = 34665, 34853, 37500, 37510
_WINDOWS_TEXT = range(40091, 40096)
_EXIF_NAMES = {tag: name for tag, name in ExifTags.TAGS.items() if is_known(name)}
_GPS_NAMES = {tag: name for tag, name in ExifTags.GPSTAGS.items() if is_known(name)}
_FIELD_TYPES = {1: "B", 2: "B", 3: "H", 4: "I", 5: "2I", 6: "b", 7: "B", 8: "h", 9: "i", 10: "2i"}
_FIELD_TYPES |= {11: "f", 12: "d", 13: "I", 16: "Q", 17: "q", 18: "Q", 129: "B"}
_MAX_PAGES = 100_000

_RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
# Histories of saves, and thumbnails.
_XMP_LITTER = re.compile(r"\{http://(ns.adobe.com/xap/1.0/(mm|g/img)/|www.gimp.org/xmp/)")
_XMP_TECHNICAL = re.compile(r"\{http://(ns.adobe.com/(tiff|exif)/|cipa.jp/exif/)")
_IPTC_NAMES = {5: "title", 25: "keywords", 80: "creator", 90: "city", 92: "location"}
_IPTC_NAMES |= {95: "state", 100: "countrycode", 101: "country", 105: "headline", 110: "credit"}
_IPTC_NAMES |= {116: "rights", 120: "description"}
_IPTC_TIMES = {55: 60, 62: 63}  # each date's time of day
_IPTC_LITTER = {0, 65, 70, *_IPTC_TIMES.values()}


class Directory:
    """One directory of a TIFF file or an EXIF block. Values are read on request."""

    def __init__(self, data: bytes, at: int | None = None) -> None:
        self.data = data
        self.order = {b"II": "<", b"MM": ">"}[data[:2]]
        big = b"+" in data[2:4]
        self.pointer = struct.Struct(self.order + ("Q" if big else "I"))
        if at is None:
            at = self.pointer.unpack_from(data, self.pointer.size)[0]
        counter = struct.Struct(self.order + ("Q" if big else "H"))
        entry = struct.Struct(self.order + ("HHQ8s" if big else "HHI4s"))
        start = at + counter.size
        end = start + entry.size * counter.unpack_from(data, at)[0]
        rows = entry.iter_unpack(_slice(data, start, end - start))
        self.entries = {tag: (type, count, inline) for tag, type, count, inline in rows}
        self.next = int.from_bytes(
            data[end : end + self.pointer.size], "little" if self.order == "<" else "big"
        )

    def raw(self, tag: int) -> bytes:
        type, count, inline = self.entries[tag]
        size = count * struct.calcsize(self.order + _FIELD_TYPES[type])
        if size <= len(inline):
            return bytes(inline[:size])
        return _slice(self.data, self.pointer.unpack(inline)[0], size)

    def numbers(self, tag: int) -> list[int]:
        if tag not in self.entries:
            return []
        layout = self.order + _FIELD_TYPES[self.entries[tag][0]]
        return [row[0] for row in struct.iter_unpack(layout, self.raw(tag)[:1024])]

    def text(self, tag: int) -> str:
        if tag == _MAKER_NOTE:
            # Its bytes hold offsets, which change whenever any other field is edited.
            return "present"
        raw, layout = self.raw(tag), _FIELD_TYPES[self.entries[tag][0]]
        if tag in _WINDOWS_TEXT:
            return raw.decode("utf-16-le")
        if tag == _USER_COMMENT and raw.startswith(b"UNICODE\0"):
            # Writers disagree on the byte order; in most text the high bytes are the zeros.
            high_first = raw[8::2].count(0) - raw[9::2].count(0) or (self.order == ">")
            return raw[8:].decode("utf-16-be" if high_first > 0 else "utf-16-le")
        if layout == "B":
            return text_of(raw.removeprefix(b"ASCII\0\0\0"))
        rows = struct.iter_unpack(self.order + layout, raw[:1024])
        return " ".join("/".join(map(str, row)) for row in rows)

    def pages(self) -> Iterator["Directory"]:
        """Yield this directory and those that follow it."""
        directory, seen = self, set[int]()
        yield directory
        while directory.next:
            if directory.next in seen or len(seen) > _MAX_PAGES:
                raise ValueError("the pages have no end")
            seen.add(directory.next)
            yield (directory := Directory(self.data, directory.next))


def exif_fields(block: bytes) -> list[Field]:
    top = Directory(block.removeprefix(b"Exif\0\0"))
    directories = [(top, _EXIF_NAMES)]
    for tag, names in ((_EXIF_DIRECTORY, _EXIF_NAMES), (_GPS_DIRECTORY, _GPS_NAMES)):
        directories += [(Directory(top.data, at), names) for at in top.numbers(tag)[:1] if at]
    return [
        (names[tag], directory.text(tag))
        for directory, names in directories
        for tag in directory.entries
        if tag in names
    ]


def xmp_fields(block: bytes) -> list[Field]:
    if b"<!ENTITY" in block:
        raise ValueError("XMP allows no entities")
    root = ElementTree.fromstring(block.strip(b"\0 \t\r\n"))
    return [
        (tag.rpartition("}")[2], value)
        for tag, value in _properties(root, "")
        if not _XMP_LITTER.match(tag)
        and (not _XMP_TECHNICAL.match(tag) or is_known(tag.rpartition("}")[2]))
    ]


def _properties(element: ElementTree.Element, owner: str) -> Iterator[Field]:
    if _XMP_LITTER.match(element.tag):
        return
    if element.tag.endswith("}Flash") and _XMP_TECHNICAL.match(element.tag):
        return
    if not element.tag.startswith(_RDF):
        owner = element.tag
    yield owner, element.text or ""
    yield from element.attrib.items()
    for child in element:
        yield from _properties(child, owner)


def iptc_fields(block: bytes) -> list[Field]:
    records, at = [], 0
    while block[at : at + 1] == b"\x1c":
        record, number, size = struct.unpack_from(">BBH", block, at + 1)
        if record == 2:
            records.append((number, text_of(_slice(block, at + 5, size))))
        at += 5 + size
    if block[at:].strip(b"\0"):
        raise ValueError("IPTC records end in something else")
    last = dict(records)
    return [
        ("date", value + last.get(_IPTC_TIMES[number], ""))
        if number in _IPTC_TIMES
        else (_IPTC_NAMES.get(number, f"iptc{number}"), value)
        for number, value in records
        if number not in _IPTC_LITTER
    ]


def photoshop_fields(block: bytes) -> list[Field]:
    """Read the IPTC records and the clipping paths among Photoshop's resources."""
    fields, at = [], 0
    if block.startswith(b"\x1c"):
        return iptc_fields(block)
    while at < len(block) and block[at]:
        resource, name_size = struct.unpack_from(">HB", block, at + 4)
        at += 6 + (name_size + 2) // 2 * 2
        (size,) = struct.unpack_from(">I", block, at)
        content = _slice(block, at + 4, size)
        if resource == 0x0404:
            fields += iptc_fields(content)
        elif 2000 <= resource < 2998:
            fields.append(("path", content.hex()))
        at += 4 + size + size % 2
    return fields


def _slice(data: bytes, start: int, size: int) -> bytes:
    if start + size > len(data):
        raise ValueError("a value lies past the end")
    return data[start : start + size]
