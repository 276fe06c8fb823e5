"""What ties a file to its place: links, the files that belong to it, and other programs."""

import os
import re
import stat
from collections.abc import Container
from contextlib import suppress
from pathlib import PurePath

from haarpoon.dupes.siblings import VIDEO_SUFFIXES, owners_of, siblings
from haarpoon.errors import cause
from haarpoon.imaging.formats import named_like_a_picture, named_like_raw

LIBRARY = re.compile(
    r".+\.(?:(?:migrated)?(?:photos?|ap)library|lr(?:data|library|cat-data)|cocatalog|library"
    r"|fcpbundle|imovielibrary|app)|(?:iphoto|photo booth) library|\.git",
    re.IGNORECASE | re.DOTALL,
)
_CHUNK = 1 << 20


def why_it_stays(copy_path: str, keeper_path: str) -> str | None:
    """Say why a copy must stay whatever its pixels are, or return None if nothing holds it.

    The answer is about the disk as it is now. A sidecar or a video holds the copy unless the
    keeper has one with the same bytes.
    """
    try:
        return (
            _link_reason(copy_path, keeper_path)
            or _library_reason(copy_path, keeper_path)
            or _companion_reason(copy_path, keeper_path)
        )
    except OSError as error:
        return f"it cannot be checked: {cause(error)}"


def travel_with(
    copy_path: str, keeper_path: str, leaving: Container[str] = ()
) -> list[tuple[str, str]]:
    """Pair the sidecars and videos that go where a copy goes with the keeper's equal ones.

    One that another picture shares stays with that picture, unless it is `leaving` as well.
    """
    return [
        (companion, twin)
        for companion in siblings(copy_path)
        if not named_like_a_picture(companion)
        and all(owner in leaving for owner in owners_of(companion, copy_path))
        and (twin := _twin(companion, siblings(keeper_path)))
        and not _link_reason(companion, twin)
    ]


def identity(path: str, status: os.stat_result | None = None) -> object:
    """Return what all names of one file or folder share."""
    with suppress(OSError):
        status = status or os.stat(path)
        if status.st_ino:  # some network drives number no files
            return status.st_dev, status.st_ino
    return os.path.normcase(os.path.realpath(path))


def same_bytes(first: str, second: str) -> bool:
    # filecmp remembers its answers by size and time, which is no proof.
    if os.path.getsize(first) != os.path.getsize(second):
        return False
    with open(first, "rb") as one, open(second, "rb") as other:
        while chunk := one.read(_CHUNK):
            if chunk != other.read(_CHUNK):
                return False
        return not other.read(1)


def _link_reason(copy_path: str, keeper_path: str) -> str | None:
    copy, keeper = os.lstat(copy_path), os.lstat(keeper_path)
    for status, whose in ((copy, "it"), (keeper, "the keeper")):
        if not stat.S_ISREG(status.st_mode):
            return f"{whose} is {'a link' if stat.S_ISLNK(status.st_mode) else 'not a file'}"
    if identity(copy_path, copy) == identity(keeper_path, keeper) or (
        os.path.realpath(copy_path) == os.path.realpath(keeper_path)
    ):
        return "it is the keeper under another name"
    if copy.st_nlink > 1:
        return "it has another hard link, so moving it would free no space"
    return None


def _library_reason(copy_path: str, keeper_path: str) -> str | None:
    # The program may drop its own file at any time, so that is no keeper either.
    for path, whose in ((copy_path, "it"), (keeper_path, "the keeper")):
        for folder in PurePath(os.path.realpath(path)).parent.parts:
            if LIBRARY.fullmatch(folder):
                return f"{whose} is in {folder}, which another program manages"
    return None


def _companion_reason(copy_path: str, keeper_path: str) -> str | None:
    beside_copy = siblings(copy_path)
    beside_keeper = siblings(keeper_path) if beside_copy else []
    for sibling in beside_copy:
        name = os.path.basename(sibling)
        if not named_like_a_picture(name):
            if not _twin(sibling, beside_keeper):
                kind = "a video" if name.lower().endswith(VIDEO_SUFFIXES) else "a sidecar"
                return f"it has {kind} that the keeper lacks, {name}"
        elif named_like_raw(name) != named_like_raw(copy_path):
            # Only a second, whole pair makes a RAW file and its JPEG redundant.
            others = [other for other in beside_keeper if other not in (sibling, copy_path)]
            if named_like_raw(name):
                paired = _twin(sibling, others) is not None
            else:
                paired = any(named_like_a_picture(o) and not named_like_raw(o) for o in others)
            if not paired:
                return f"it and {name} are a RAW file and its picture"
    return None


def _twin(path: str, candidates: list[str]) -> str | None:
    equal = (other for other in candidates if not os.path.islink(other) and same_bytes(path, other))
    return path if path in candidates else next(equal, None)
