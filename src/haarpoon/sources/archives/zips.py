"""Reads zip files. `zipfile` lists them, but it puts no bound on what bzip2 and LZMA expand to."""

import bz2
import lzma
import os
import stat
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import BinaryIO

from haarpoon.sources.archives.member import Member, Wanted, Way, place_of, taken
from haarpoon.sources.problems import BrokenArchiveError

_HEADER = struct.Struct("<4s2xHH16xHH")
_ENCRYPTED, _UTF_8 = 0x1, 0x800
_DAMAGED = "it is damaged in its archive"


class _UnreadableError(BrokenArchiveError):
    """One member cannot be read, for a reason of its own."""


def members(file: BinaryIO, wanted: Wanted) -> Iterator[Member]:
    with zipfile.ZipFile(file) as archive:
        listed = sorted(archive.infolist(), key=lambda info: info.header_offset)
    free = 0  # Members that share their bytes could expand without end.
    for info in listed:
        if info.header_offset < free or max(info.header_offset, info.file_size) >= 1 << 56:
            raise BrokenArchiveError("its members overlap, or lie outside it")
        free = info.header_offset + _HEADER.size + info.compress_size
        name, place = _name(info), place_of(Way.ZIPPED, info.header_offset)
        if not name or name.endswith(b"/") or stat.S_ISLNK(info.external_attr >> 16):
            continue
        if wanted.name(name, place):
            yield _member(file, info, name, place, wanted)


def _member(
    file: BinaryIO, info: zipfile.ZipInfo, name: bytes, place: int, wanted: Wanted
) -> Member:
    problem = _DAMAGED
    try:
        read = reader(file, info.header_offset, info.file_size, info.compress_size)
        member = taken(read, name, place, info.file_size, wanted)
        if len(member.data) < member.size or zlib.crc32(member.data) == info.CRC:
            return member
    except _UnreadableError as error:
        problem = str(error)
    except (
        BrokenArchiveError,
        EOFError,
        OSError,
        lzma.LZMAError,
        struct.error,
        zlib.error,
    ) as error:
        if getattr(error, "errno", None):
            raise
    return Member(name, place, info.file_size, b"", problem)


def reader(file: BinaryIO, offset: int, size: int, packed: int) -> Callable[[int], bytes]:
    """Return the `read` of the member whose header is at `offset`. It takes `packed` at most."""
    file.seek(offset)
    magic, flags, method, name_length, extra_length = _HEADER.unpack(file.read(_HEADER.size))
    if magic != b"PK\3\4":
        raise _UnreadableError(_DAMAGED)
    if flags & _ENCRYPTED:
        raise _UnreadableError("it is encrypted")
    file.seek(name_length + extra_length, os.SEEK_CUR)
    if method == zipfile.ZIP_STORED:
        return file.read
    if method == zipfile.ZIP_DEFLATED:
        info = zipfile.ZipInfo()
        info.compress_type, info.compress_size, info.file_size = method, packed, size
        return zipfile.ZipExtFile(file, "r", info).read
    if method == zipfile.ZIP_BZIP2:
        return bz2.BZ2File(file).read
    if method == zipfile.ZIP_LZMA:
        bits, window = struct.unpack("<4xBI", file.read(9))
        chosen = {"id": lzma.FILTER_LZMA1, "dict_size": max(4096, min(window, size, 1 << 28))}
        chosen |= {"lc": bits % 9, "lp": bits // 9 % 5, "pb": bits // 45}
        return lzma.LZMAFile(file, format=lzma.FORMAT_RAW, filters=[chosen]).read
    raise _UnreadableError(f"its compression method {method} is not supported: use deflate")


def _name(info: zipfile.ZipInfo) -> bytes:
    name = info.filename
    if not info.flag_bits & _UTF_8:
        with suppress(UnicodeError):  # macOS and Linux write UTF-8, and do not say so
            name = name.encode("cp437").decode()
    return name.encode().removeprefix(b"./")
