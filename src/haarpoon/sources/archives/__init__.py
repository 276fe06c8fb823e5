"""Zip, tar and Parquet files, on disk or in an object store, read without unpacking them."""

import lzma
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from haarpoon.errors import HaarpoonError
from haarpoon.sources.archives import tables, tars, zips
from haarpoon.sources.archives.member import (
    CUT_SHORT,
    Member,
    Wanted,
    Way,
    way_and_position,
)
from haarpoon.sources.locations import opened
from haarpoon.sources.problems import BrokenArchiveError

_DAMAGE = OSError, ValueError, RuntimeError, zipfile.BadZipFile, lzma.LZMAError, zlib.error


def members(archive: bytes, wanted: Wanted, size: int | None = None) -> Iterator[Member]:
    """Yield members in their stored order. Raises OSError if the fault is not the archive's."""
    with opened(archive, size=size) as file, _explained():
        head = file.read(262)
        file.seek(0)
        if head[257:] == b"ustar":
            yield from tars.members(file, wanted)
        elif head.startswith(b"PAR1"):
            yield from tables.members(file, wanted)
        elif head.startswith(b"PK") or archive.lower().endswith((b".zip", b".cbz")):
            yield from zips.members(file, wanted)
        else:
            yield from tars.members(file, wanted)


def member_named(archive: bytes, name: bytes, wanted: Wanted) -> Member | None:
    """Find what a scan keeps under a name: the last such member, even before a break."""
    found, only = None, wanted._replace(name=lambda other, _: other == name, sole=name)
    try:
        for member in members(archive, only):
            found = member
    except BrokenArchiveError:
        if found is None:
            raise
    return found


def is_direct(place: int) -> bool:
    """Can the member be read without the rest of its archive?"""
    return way_and_position(place)[0] in (Way.RANGE, Way.ZIPPED)


def read_direct(archive: bytes, place: int, size: int) -> bytes:
    way, position = way_and_position(place)
    with opened(archive, piece=size + 8192) as file, _explained():
        if way == Way.ZIPPED:
            return zips.reader(file, position, size, 2 * size + 1024)(size)
        file.seek(position)
        return file.read(size)


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except HaarpoonError:
        raise
    except (EOFError, struct.error) as error:
        raise BrokenArchiveError(CUT_SHORT) from error
    except _DAMAGE as error:
        if getattr(error, "errno", None):
            raise
        raise BrokenArchiveError("it is damaged or cut short") from error
