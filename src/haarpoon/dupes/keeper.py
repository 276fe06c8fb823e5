"""Which file to keep, as far as its place, kind, date and name decide it."""

import functools
import os
import re
import stat
from collections.abc import Callable, Iterable
from typing import NamedTuple

from haarpoon.dupes.companions import LIBRARY, identity
from haarpoon.entries import Entry, Kind

Protected = Callable[[Entry], bool]

# What file managers and browsers add to a name, in some of their languages.
_COPY_LIKE = re.compile(
    r"(?<![a-z])(?:copy|kopie|copie|copia|cópia|kopia|копия|duplicate)(?![a-z])"
    r"|副本|コピー|\(\d{1,3}\)\.\w+$",
    re.IGNORECASE,
)
_CAMERA_SUFFIXES = ".heic", ".heif", ".hif"
_STANDING_REASONS = (
    "not added through the API",
    "not a link",
    "protected",
    "not in an archive or a store",
    "not in another program's library",
)
_TIE_REASONS = (
    "a camera's format",
    "oldest",
    "not named like a copy",
    "shortest name",
    "first by name",
)


class Name(NamedTuple):
    """An entry with its claim to be kept. The lowest sorts first and is the best."""

    standing: tuple[bool, ...]  # outranks the picture itself
    ties: tuple[bool, int, bool, int, str]  # decides between equal pictures
    entry: Entry

    @property
    def protected(self) -> bool:
        return not self.standing[2]


def nothing(entry: Entry) -> bool:
    return False


def names_of(entries: Iterable[Entry], protected: Protected, fixed: bool = False) -> list[Name]:
    """Rank entries with one content, and keep only the best path to each file.

    With `fixed`, the first entry stays first.
    """
    found = []
    for entry in entries:
        link, file = _identity(entry)
        folder, _, base = entry.key.rpartition(os.sep)
        added, remote = entry.kind == Kind.ADDED, entry.kind != Kind.FILE
        standing = added, link, not protected(entry), remote, not remote and _is_managed(folder)
        exported = not base.lower().endswith(_CAMERA_SUFFIXES)
        ties = exported, entry.modified, bool(_COPY_LIKE.search(base)), len(base), entry.key
        found.append((Name(standing, ties, entry), file))
    found[fixed:] = sorted(found[fixed:], key=lambda pair: pair[0])
    files: dict[object, Name] = {}
    for name, file in found:
        files.setdefault(file, name)
    return list(files.values())


@functools.lru_cache(maxsize=4096)
def _is_managed(folder: str) -> bool:
    return any(map(LIBRARY.fullmatch, folder.split(os.sep)))


def _identity(entry: Entry) -> tuple[bool, object]:
    """Say whether an entry is a symbolic link, and which file it leads to."""
    if entry.kind != Kind.FILE:
        return False, (entry.kind, entry.key)
    try:
        status = os.lstat(entry.key)
    except (OSError, ValueError):
        return False, entry.key
    link = stat.S_ISLNK(status.st_mode)
    return link, identity(entry.key, None if link else status)


def standing_reason(keeper: Name, other: Name) -> str | None:
    return _first_lead(keeper.standing, other.standing, _STANDING_REASONS)


def tie_reason(keeper: Name, other: Name) -> str:
    return _first_lead(keeper.ties, other.ties, _TIE_REASONS) or _TIE_REASONS[-1]


def _first_lead(
    mine: tuple[object, ...], theirs: tuple[object, ...], reasons: tuple[str, ...]
) -> str | None:
    if mine < theirs:
        return next(why for a, b, why in zip(mine, theirs, reasons, strict=True) if a != b)
    return None
