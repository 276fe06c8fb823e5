"""One file in an archive, and the bounded reading of it."""

from collections.abc import Callable
from enum import IntEnum
from typing import NamedTuple

from haarpoon.sources.problems import BrokenArchiveError

MAX_MEMBER_BYTES = 256 << 20
OVERSIZED = f"it is larger than the limit of {MAX_MEMBER_BYTES >> 20} MiB for a file in an archive"
CUT_SHORT = "it is cut short"
_ONE_READ, _HEAD = 1 << 18, 1024


class Way(IntEnum):
    """How to get at a member again. The numbers are stored."""

    RANGE = 0  # its bytes lie at the position
    ZIPPED = 1  # its zip header does
    STREAMED = 2  # the position is in a stream that has to be decompressed from its start
    TABLED = 3  # the position is a row group


def place_of(way: Way, position: int) -> int:
    return position << 2 | way


def way_and_position(place: int) -> tuple[Way, int]:
    return Way(place & 3), place >> 2


class Member(NamedTuple):
    name: bytes
    place: int
    size: int
    data: bytes  # only its head, if that shows it to be of no interest or there is a problem
    problem: str = ""


class Wanted(NamedTuple):
    """Which members to read: by name and place, and of large ones also by their first bytes."""

    name: Callable[[bytes, int], bool] = lambda name, place: True
    head: Callable[[bytes, bytes], bool] = lambda head, name: True
    groups: frozenset[int] | None = None  # of a table's rows
    sole: bytes | None = None  # the only name that is wanted, from which a table knows the row


def taken(
    read: Callable[[int], bytes], name: bytes, place: int, size: int, wanted: Wanted
) -> Member:
    data = read(size if size <= _ONE_READ else _HEAD)
    if size > _ONE_READ and len(data) == _HEAD:
        if not wanted.head(data, name):
            return Member(name, place, size, data)
        if size > MAX_MEMBER_BYTES:
            return Member(name, place, size, data, OVERSIZED)
        data += read(size - _HEAD)
    if len(data) < size:
        raise BrokenArchiveError(CUT_SHORT)
    return Member(name, place, size, data)
