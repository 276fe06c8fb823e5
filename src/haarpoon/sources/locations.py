"""A location is an absolute path or an `s3://` URL, as bytes."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from typing import BinaryIO, NamedTuple

from haarpoon.errors import InputError, SourceError
from haarpoon.places import PathLike
from haarpoon.sources.folders import SCHEME, roots_of, within

INTO = b"!"  # between an archive's location and a member's name
_SECRETS = rb"(?s)(?<=://)[^?]*@|\?.*"  # a URL's user and password, and a presigned one's query
_SUFFIXES = (
    *(b".zip", b".cbz", b".parquet", b".tar", b".tgz", b".tbz2", b".txz", b".tzst"),
    *(b".tar.gz", b".tar.bz2", b".tar.xz", b".tar.zst"),
)


class MemberKey(NamedTuple):
    archive: bytes
    name: bytes


def is_remote(location: bytes) -> bool:
    return location.startswith(SCHEME)


def named_like_an_archive(location: bytes) -> bool:
    return location[-8:].lower().endswith(_SUFFIXES)


def is_archive(root: bytes) -> bool:
    return named_like_an_archive(root) and (is_remote(root) or not os.path.isdir(root))


def member_key(path: PathLike) -> MemberKey | None:
    """Split ARCHIVE!MEMBER, unless there is a file or an object of that very name."""
    key = os.fsencode(path)
    for mark in re.finditer(INTO, key):
        archive, name = key[: mark.start()], key[mark.end() :]
        if name and named_like_an_archive(archive):
            [archive] = locations_of([os.fsdecode(archive)])
            if _exists(archive + INTO + name):
                return None
            if is_remote(archive) or os.path.isfile(archive):
                return MemberKey(archive, name)
    return None


def _exists(location: bytes) -> bool:
    if not is_remote(location):
        return os.path.lexists(location)
    from haarpoon.sources import objects

    with suppress(SourceError):  # A bucket may refuse listings, and a member's name be no key.
        return bool(objects.listing(location))
    return False


def real(location: bytes) -> bytes:
    return location if is_remote(location) else os.path.realpath(location)


def locations_of(paths: Iterable[PathLike]) -> list[bytes]:
    """Drop the paths that another one covers. A folder does not cover the archives in it.

    >>> locations_of(["s3://bucket/train/", "s3://bucket/train/0.tar", "s3://bucket/trainer"])
    [b's3://bucket/train', b's3://bucket/trainer']
    """
    urls, archives, others = set(), [], []
    for path in paths:
        name = os.fsencode(path)
        if is_remote(name):
            urls.add(_url(name))
        elif re.match(rb"\w+://", name) and not os.path.lexists(name):
            shown = os.fsdecode(re.sub(_SECRETS, b"", name))
            raise InputError(f"{shown} is a URL: only s3:// is read, so download it")
        elif is_archive(os.path.expanduser(name)):
            archives.append(path)
        else:
            others.append(path)
    outer = [url for url in urls if not within(os.path.dirname(url), urls)]
    return sorted([*outer, *roots_of(archives), *roots_of(others)])


def _url(name: bytes) -> bytes:
    bucket, _, prefix = name.removeprefix(SCHEME).partition(b"/")
    if b"@" in bucket or b":" in bucket:  # not shown, as it may hold a secret
        raise InputError(
            "an s3:// URL holds only a bucket and a prefix: put keys in AWS_ACCESS_KEY_ID and "
            "AWS_SECRET_ACCESS_KEY, and a server's address in AWS_ENDPOINT_URL"
        )
    if not bucket.replace(b"-", b"").replace(b".", b"").replace(b"_", b"").isalnum():
        raise InputError(f"{os.fsdecode(name)} names no bucket: write s3://BUCKET/PREFIX")
    return (SCHEME + bucket + b"/" + prefix).rstrip(b"/")


def opened(location: bytes, *, size: int | None = None, piece: int | None = None) -> BinaryIO:
    """Open for reading and seeking. With `piece`, only about that much will be read."""
    if not is_remote(location):
        return open(location, "rb", buffering=1 << 16)
    from haarpoon.sources import objects

    return objects.opened(location, size, piece)
