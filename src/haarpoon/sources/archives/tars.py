"""Reads tar files in one pass, compressed or not.

`tarfile` holds the GIL for longer on a header than it takes to open a loose file, and it trusts the
sizes of long names. Only names and sizes matter here, in their ustar, GNU and pax forms.
"""

import bz2
import gzip
import lzma
import re
import zlib
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO

from haarpoon.sources.archives.member import CUT_SHORT, Member, Wanted, Way, place_of, taken
from haarpoon.sources.problems import BrokenArchiveError, from_extra

_BLOCK = 512
_END = bytes(_BLOCK)
_REGULAR, _PAX, _LONG_NAME, _NO_BODY = b"0\x007", b"xX", b"L"[0], b"123456"
_MOST_HEADER = _CHUNK = 1 << 20
# A frame, or a skippable one, with which pzstd starts.
_ZSTANDARD = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")


def members(file: BinaryIO, wanted: Wanted) -> Iterator[Member]:
    stream = _decompressed(file)
    read, way = stream.read, Way.RANGE if stream is file else Way.STREAMED
    at, extended = 0, dict[bytes, bytes]()
    while found := _next_header(read):
        header, at = found[0], at + found[1]
        size, kind = _checked_size(header, at), header[156]
        at += _BLOCK
        if kind in _PAX or kind == _LONG_NAME:
            if size > _MOST_HEADER:
                raise BrokenArchiveError("a header is too long")
            body = read(size + -size % _BLOCK)[:size]
            extended |= {b"path": body.rstrip(b"\0")} if kind == _LONG_NAME else _pax(body)
            at += size + -size % _BLOCK
            continue
        name, done = extended.get(b"path") or _name(header), 0
        if extended:
            size, extended = int(extended.get(b"size", size)), {}
        if not 0 <= size < 1 << 56:
            raise BrokenArchiveError("a header is damaged")
        name, place = name.removeprefix(b"./"), place_of(way, at)
        if kind in _NO_BODY:
            continue
        if kind in _REGULAR and name and not name.endswith(b"/") and wanted.name(name, place):
            member = taken(read, name, place, size, wanted)
            yield member
            done = len(member.data)
        size += -size % _BLOCK
        at += size
        if stream is file and size - done >= _BLOCK:
            file.seek(at)
        else:
            _pass_over(stream, size - done)
    if stream is not file:
        read(_CHUNK)  # The compression's checksum comes after the padding.


def _next_header(read: Callable[[int], bytes]) -> tuple[bytes, int] | None:
    """Return a header and the length of the zeros before it: `cat` may have joined two archives."""
    zeros = 0
    while (block := read(_BLOCK)) == _END and zeros < _CHUNK:
        zeros += _BLOCK
    return (block, zeros) if not zeros or block[257:262] == b"ustar" else None


def _decompressed(file: BinaryIO) -> Any:
    head = file.read(_BLOCK)
    file.seek(0)
    if head[257:262] == b"ustar":
        return file
    if head.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=file)
    if head.startswith(b"BZh"):
        return bz2.BZ2File(file)
    if head.startswith(b"\xfd7zXZ\0"):
        return lzma.LZMAFile(file)
    if _ZSTANDARD.match(head):
        arrow = from_extra("pyarrow", "parquet", "Zstandard needs")
        return arrow.input_stream(file, compression="zstd", buffer_size=1 << 16)
    return file


def _checked_size(header: bytes, at: int) -> int:
    if len(header) == _BLOCK:
        # Adler-32 holds the sum of the bytes, plus one, modulo 65521.
        total = (zlib.adler32(header) & 0xFFFF) - 1 - sum(header[148:156]) + 8 * 32
        try:
            if (total - _number(header[148:156])) % 65521 == 0:
                return _number(header[124:136])
        except ValueError:
            pass
    if not at:
        raise BrokenArchiveError("it is no zip, tar or Parquet file")
    raise BrokenArchiveError("a header is damaged" if len(header) == _BLOCK else CUT_SHORT)


def _number(field: bytes) -> int:
    number = int.from_bytes(field[1:]) if field[0] == 0x80 else int(field.strip(b" \0") or b"0", 8)
    if number < 0:
        raise ValueError
    return number


def _name(header: bytes) -> bytes:
    name = header[:100].partition(b"\0")[0]
    if header[345] and header[257:263] == b"ustar\0":
        return header[345:500].partition(b"\0")[0] + b"/" + name
    return name


def _pax(body: bytes) -> dict[bytes, bytes]:
    """Parse records of the form "LENGTH KEY=VALUE\\n"."""
    found, at = {}, 0
    while (space := body.find(b" ", at)) > 0:
        end = at + int(body[at:space])
        if end <= space:
            raise BrokenArchiveError("a header is damaged")
        key, _, value = body[space + 1 : end - 1].partition(b"=")
        found[key], at = value, end
    return found


def _pass_over(stream: Any, count: int) -> None:
    while count and (passed := len(stream.read(min(count, _CHUNK)))):
        count -= passed
