"""What a store knows of an archive as a whole. Nothing here opens one.

Besides its members, an archive has one record with no digest, under the key `ARCHIVE!`. This stamp
is committed once all members are in, and its reason says whether the archive is broken. Its height
counts the members, so that one which was removed since is missed.
"""

import os
import zlib
from collections.abc import Sequence

from haarpoon.entries import Kind
from haarpoon.results import Skipped
from haarpoon.sources.folders import Item
from haarpoon.sources.locations import INTO
from haarpoon.storage.records import Record, Records


def stamp_of(archive: Item, globs: Sequence[str], partial: bool) -> Record:
    """The width stands for the exclusions and the reader: others would take other members."""
    location, size, modified, changed = archive
    # 0.1.0 passed over pictures that are nested in a table, so its stamps of tables must not hold.
    reader = int(location.lower().endswith(b".parquet"))
    excluded = zlib.crc32(os.fsencode("\0".join(sorted(globs))), reader)
    return Record(
        location + INTO,
        int(Kind.MEMBER),
        size,
        modified,
        changed,
        None,
        excluded,
        0,
        int(partial),
        "",
        location,
    )


def location_of(stamp: Record) -> bytes:
    assert stamp.container is not None
    return stamp.container


def holds(records: Records, stamp: Record, *, for_good: bool = True) -> bool:
    """Are the members of the archive, as it is now, all stored?

    Not `for_good` if some may read well next time, as when their decoder gets installed.
    """
    stored = records.by_key([stamp[:2]]).get(stamp[:2])
    if stored is None or stored[:7] != stamp[:7] or stored.partial < stamp.partial:
        return False
    return not for_good or stored.height == records.count_members(location_of(stamp)) - 1


def skipped_of(record: Record) -> Skipped:
    is_stamp = record.container is not None and record.key == record.container + INTO
    return Skipped(record.name[: -len(INTO)] if is_stamp else record.name, record.reason or "")


def skipped_in(records: Records, stamp: Record) -> list[Skipped]:
    return list(map(skipped_of, records.members(location_of(stamp), "reason != ''")))
