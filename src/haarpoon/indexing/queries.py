"""The pictures at a path, as queries: listed here, and read by whoever searches for them."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from typing import NamedTuple

from haarpoon.errors import MissingExtraError, NotAPictureError, PictureError, cause
from haarpoon.imaging.inputs import read_file, unreadable
from haarpoon.indexing.contents import Share, loose_content, member_content, pictures_in
from haarpoon.indexing.scan import require_present
from haarpoon.places import PathLike
from haarpoon.results import Skipped
from haarpoon.sources import archives
from haarpoon.sources.listing import Listing
from haarpoon.sources.locations import (
    INTO,
    MemberKey,
    is_archive,
    is_remote,
    locations_of,
    member_key,
)
from haarpoon.sources.problems import BrokenArchiveError
from haarpoon.storage.records import Record

_LAST = 1 << 62


class Query(NamedTuple):
    name: str
    named: bool  # by the user, and not just met in a folder or an archive
    content: str | bytes | Record | MemberKey | PictureError
    order: int = 0  # in its archive

    @property
    def location(self) -> bytes:
        """Where the file that holds it lies."""
        return (
            self.content.archive if isinstance(self.content, MemberKey) else os.fsencode(self.name)
        )

    def read(self) -> bytes:
        """Raises PictureError."""
        content = self.content
        try:
            if isinstance(content, str):
                return read_file(content)
            if isinstance(content, Record):
                return loose_content(content)
            if isinstance(content, MemberKey):
                content = _content_of_member(content)
        except OSError as error:
            raise unreadable(error) from error
        if isinstance(content, PictureError):
            raise content
        return content


class Packed(NamedTuple):
    """An archive of queries."""

    name: str
    size: int
    share: Share = Share()

    @property
    def location(self) -> bytes:
        return os.fsencode(self.name)


def query_at(path: PathLike) -> Query:
    """Return the one picture that a key names: a file, an object or an archive's member."""
    if picture := _unlisted(path):
        return picture
    [root] = locations_of([path])
    for query in _listed(Listing([root]), lambda _: None) if is_remote(root) else ():
        if isinstance(query, Query) and query.named:
            return query
    name = os.fsdecode(root)
    if is_archive(root):
        raise NotAPictureError(f"{name}: it is an archive: name a picture in it, as ARCHIVE!MEMBER")
    raise NotAPictureError(f"{name}: it is a folder, not a file")


def queries_at(
    path: PathLike | tuple[str, bytes], open_archives: bool, on_skip: Callable[[Skipped], None]
) -> list[Query | Packed]:
    if isinstance(path, tuple):
        return [Query(path[0], True, path[1])]
    if picture := _unlisted(path):
        return [picture]
    return _listed(Listing(locations_of([path]), (), open_archives), on_skip)


def _unlisted(path: PathLike) -> Query | None:
    """Return a member or a file as a query. What else a path can name takes a listing."""
    if member := member_key(path):
        return Query(os.fsdecode(INTO.join(member)), True, member)
    [root] = locations_of([path])
    if is_remote(root) or os.path.isdir(root) or (is_archive(root) and os.path.isfile(root)):
        return None
    return Query(os.fsdecode(root), True, os.fsdecode(root))


def _listed(listing: Listing, on_skip: Callable[[Skipped], None]) -> list[Query | Packed]:
    require_present(listing.roots, listing)
    [root] = listing.roots
    loose = [Record(item[0], listing.kind(root), *item[1:]) for item in listing.items(root)]
    for skipped in listing.walk.skipped:
        on_skip(skipped)
    return [
        *(Query(record.name, record.key == root, record) for record in loose),
        *(Packed(os.fsdecode(item[0]), item[1]) for item in listing.archives.values()),
    ]


def unpacked(given: Query | Packed) -> Iterator[Query]:
    if isinstance(given, Query):
        yield given
        return
    archive, wanted, order = given.location, pictures_in(given.share), 0

    def counted(name: bytes, place: int) -> bool:
        nonlocal order
        order += 1
        return wanted.name(name, place)

    try:
        for member in archives.members(archive, wanted._replace(name=counted), given.size):
            name = os.fsdecode(archive + INTO + member.name)
            yield Query(name, False, member_content(member), order)
    except (BrokenArchiveError, MissingExtraError, OSError) as error:
        reason = cause(error) if isinstance(error, OSError) else str(error)
        yield Query(given.name, False, PictureError(reason), _LAST)


def _content_of_member(key: MemberKey) -> bytes | PictureError:
    try:
        member = archives.member_named(*key, pictures_in(Share()))
    except (BrokenArchiveError, MissingExtraError) as error:
        return PictureError(f"its archive cannot be read: {error}")
    if member is None:
        return PictureError("its archive has no such member: copy the key as 'dupes' prints it")
    return member_content(member)
