"""Walks folders, in the byte order of the paths, visiting each file once."""

import errno
import os
import re
import stat
from collections.abc import Iterable, Iterator, Sequence

from haarpoon.errors import cause
from haarpoon.places import CATALOG, JOURNAL, QUARANTINE, PathLike, absolute
from haarpoon.results import Skipped
from haarpoon.sources.exclusions import Exclusions

# A file's path, size, and times of modification and of any change, which `touch` cannot fake.
Item = tuple[bytes, int, int, int]

SCHEME = b"s3://"
SEPARATOR = os.fsencode(os.sep)
_LITTER = re.compile(
    rb"(?i)%b|@eaDir|#recycle|#snapshot|@Recycle|@Recently-Snapshot|\.@__thumb|\.thumbnails"
    rb"|\.Trash(es|-\d+)?|\.dtrash|\$RECYCLE\.BIN|RECYCLER|System Volume Information|lost\+found"
    rb"|__MACOSX|\.AppleDouble|\.picasaoriginals|\.stversions|\.snapshots?|\.git"
    % re.escape(QUARANTINE.encode())
)
_CATALOG, _JOURNAL = CATALOG.encode(), JOURNAL.encode()
_INDEX_PARTS = re.compile(rb"%b.*|segments|cache|merge\.lock|cleanups\.jsonl" % _CATALOG)
_LATEST = (1 << 63) - 1  # nanoseconds that the catalog holds; NTFS's unset time, 1601, is past it
_DATALESS = 0x4000_0000  # macOS: SF_DATALESS
_RECALLED = 0x44_1000  # Windows: RECALL_ON_DATA_ACCESS, RECALL_ON_OPEN or OFFLINE
_JUNCTION = 0xA000_0003  # Windows: a link to a folder, which does not count as a symbolic one
_HAS_FLAGS = hasattr(os.stat_result, "st_flags") or os.name == "nt"
_PLACEHOLDER = "a cloud placeholder, which reading would download"


def inside(path: bytes, folder: bytes) -> bool:
    return path == folder or path.startswith(below(folder))


def below(folder: bytes) -> bytes:
    """Return what the paths in a folder, or the URLs under a prefix, start with."""
    separator = b"/" if folder.startswith(SCHEME) else SEPARATOR
    return folder.rstrip(separator) + separator


def roots_of(paths: Iterable[PathLike]) -> list[bytes]:
    """Make paths absolute, and drop those that another one covers."""
    roots = [os.fsencode(absolute(path)) for path in paths]
    ranked = sorted((below(os.path.realpath(root)), os.path.islink(root), root) for root in roots)
    kept: list[tuple[bytes, bytes]] = []
    for real, _, root in ranked:
        if not kept or not real.startswith(kept[-1][0]):
            kept.append((real, root))
    return sorted(root for _, root in kept)


class Walk:
    """One walk of some roots. Links are followed, unless they lead to what is visited anyway."""

    def __init__(self, roots: Sequence[bytes], exclude: Iterable[str] = ()) -> None:
        self.skipped: list[Skipped] = []
        self.unseen: list[bytes] = []  # could not be looked at, so may well still be there
        self.mounts: list[bytes] = []
        self._covered = {os.path.realpath(root) for root in roots}
        self._linked: set[bytes] = set()
        self._exclusions = Exclusions(exclude)
        self._root = b""

    def items(self, root: bytes) -> Iterator[Item]:
        self._root = root
        try:
            status = os.stat(root)
            parent = os.stat(os.path.dirname(root))
        except OSError as error:
            self._failed(root, error)
            return
        if not stat.S_ISDIR(status.st_mode):
            if self._is_plain(root, status):
                yield _item(root, status)
            return
        # A stack, as folders may nest deeper than Python's recursion allows.
        stack = [iter(self._listing(root, status.st_dev, parent.st_dev))]
        while stack:
            for item in stack[-1]:
                if item[1] < 0:
                    stack.append(iter(self._listing(item[0][:-1], item[2], item[3])))
                    break
                yield item
            else:
                stack.pop()

    def _listing(self, folder: bytes, device: int, parent_device: int) -> list[Item]:
        """List a folder. A subfolder is (path and separator, -1, its device, this device)."""
        if device != parent_device:
            self.mounts.append(folder)
        try:
            with os.scandir(folder) as listing:
                found = list(listing)
        except OSError as error:
            self._failed(folder, error)
            return []
        names = [entry.name for entry in found]
        if _JOURNAL in names:
            return []
        if _CATALOG in names:  # an index may have been made in a folder of pictures
            found = [entry for entry in found if not _INDEX_PARTS.fullmatch(entry.name)]
        if self._exclusions:
            found = [entry for entry in found if not self._exclusions.match(entry.path, self._root)]
        items, links = [], []
        for entry in found:
            try:
                status = entry.stat(follow_symlinks=False)
            except OSError as error:
                self._failed(entry.path, error)
                continue
            if stat.S_ISREG(status.st_mode) and not _HAS_FLAGS:
                items.append(_item(entry.path, status))
            elif stat.S_ISLNK(status.st_mode) or getattr(status, "st_reparse_tag", 0) == _JUNCTION:
                links.append(entry.path)
            else:
                items += self._items_of(entry.path, status, device)
        for link in sorted(links):
            if target := self._followed(link):
                items += self._items_of(link, target, target.st_dev)
        items.sort()
        return items

    def _items_of(self, path: bytes, status: os.stat_result, device: int) -> list[Item]:
        if stat.S_ISDIR(status.st_mode):
            litter = _LITTER.fullmatch(os.path.basename(path))
            own = status.st_dev or device  # A listing on Windows leaves it at 0.
            return [] if litter else [(path + SEPARATOR, -1, own, device)]
        return [_item(path, status)] if self._is_plain(path, status) else []

    def _is_plain(self, path: bytes, status: os.stat_result) -> bool:
        if not stat.S_ISREG(status.st_mode):
            self._skip(path, "it is a pipe or device, not a file")
            return False
        flags, attributes = getattr(status, "st_flags", 0), getattr(status, "st_file_attributes", 0)
        if flags & _DATALESS or attributes & _RECALLED:
            self._skip(path, _PLACEHOLDER)
            self.unseen.append(path)
            return False
        return True

    def _followed(self, link: bytes) -> os.stat_result | None:
        """Return the status of a link's target, if that is to be visited under the link's name."""
        try:
            status = os.stat(link)
        except OSError as error:
            self._failed(link, error)
            return None
        target = os.path.realpath(link)
        if inside(os.path.realpath(os.path.dirname(link)), target):
            self._skip(link, "the link loops back to a folder that holds it")
            return None
        if target in self._linked or within(target, self._covered):
            return None
        if not stat.S_ISDIR(status.st_mode):
            self._linked.add(target)
        elif any(inside(other, target) for other in self._covered):
            self._skip(link, "the link leads above a folder that is scanned already")
            return None
        else:
            self._covered.add(target)
        parts = target.split(SEPARATOR)
        return None if QUARANTINE.encode() in parts else status

    def _failed(self, path: bytes, error: OSError) -> None:
        if error.errno == errno.ELOOP:
            self._skip(path, "the link loops")
        elif error.errno == errno.ENOENT and os.path.islink(path):
            self._skip(path, "the link leads to nothing")
        else:
            self._skip(path, cause(error))
        self.unseen.append(path)

    def _skip(self, path: bytes, reason: str) -> None:
        self.skipped.append(Skipped(os.fsdecode(path), reason))


def _item(path: bytes, status: os.stat_result) -> Item:
    modified, changed = status.st_mtime_ns, status.st_ctime_ns
    if not (-_LATEST < modified < _LATEST and -_LATEST < changed < _LATEST):
        modified, changed = (max(-_LATEST, min(time, _LATEST)) for time in (modified, changed))
    return path, status.st_size, modified, changed


def within(path: bytes, folders: set[bytes]) -> bool:
    """Is the path one of these, or in one of them?"""
    while folders and path not in folders and (parent := os.path.dirname(path)) != path:
        path = parent
    return path in folders


def is_vacant(folder: bytes) -> bool:
    """Is it gone or quite empty, as a mount point is without its drive?"""
    try:
        with os.scandir(folder) as listing:
            return next(listing, None) is None
    except OSError as error:
        return error.errno != errno.ENOTDIR


def closed_folder(path: bytes) -> bytes | None:
    """Return the folder above a path that this user may not enter, if there is one."""
    while not os.path.lexists(path) and (parent := os.path.dirname(path)) != path:
        path = parent
    return path if os.path.isdir(path) and not os.access(path, os.X_OK) else None
