"""Move one file so that it is whole in one place or both at every moment, and replaces nothing."""

import errno
import hashlib
import os
import shutil
import stat
import sys
from contextlib import suppress

from haarpoon.cleaning.journal import Record

Stamp = tuple[int, int, int, int, int]

_CHUNK = 1 << 20


def stamp_of(status: os.stat_result) -> Stamp:
    """What changes when a file is written to or replaced."""
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def digest_of(path: str) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def move(source: str, target: str, record: Record, *, contested: bool) -> None:
    """Rename a file or, across drives, copy, sync, verify and then unlink it.

    `record` describes the source. A `contested` target is one that others may create meanwhile.
    """
    make_folders(os.path.dirname(target))
    try:
        _rename(source, target, contested)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        _move_across_drives(source, target, record, contested)


def set_attributes(path: str, record: Record) -> None:
    """Set the owner, permissions and times, as far as the user and the file system can."""
    status = os.stat(path)
    if hasattr(os, "chown") and (status.st_uid, status.st_gid) != (record.uid, record.gid):
        with suppress(OSError):
            os.chown(path, record.uid, record.gid)
    with suppress(OSError):
        os.utime(path, ns=(record.atime_ns, record.mtime_ns))
    with suppress(OSError):
        os.chmod(path, stat.S_IMODE(record.mode))


def partial_path(target: str) -> str:
    """Name an unfinished copy, such that `undo` finds it and a long name does not grow."""
    folder, name = os.path.split(target)
    mark = hashlib.sha256(os.fsencode(name)).hexdigest()[:16]
    return os.path.join(folder, f".haarpoon-{mark}.part")


def make_folders(folder: str) -> None:
    if not os.path.isdir(folder) and (parent := os.path.dirname(folder)) != folder:
        make_folders(parent)
        os.makedirs(folder, exist_ok=True)
        sync_folder(parent)


def sync_folder(folder: str) -> None:
    """Make the folder's names survive a power cut."""
    try:
        descriptor = os.open(folder, os.O_RDONLY)
    except PermissionError:  # as always on Windows
        return
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.EBADF):
            raise
    finally:
        os.close(descriptor)


def unlink(path: str) -> None:
    if os.name == "nt":  # which refuses to unlink a read-only file
        os.chmod(path, stat.S_IWRITE)
    os.unlink(path)


def _rename(source: str, target: str, contested: bool) -> None:
    if contested and _link(source, target):
        _finish(source, target)
    elif os.path.lexists(target):
        raise FileExistsError(errno.EEXIST, os.strerror(errno.EEXIST), target)
    else:
        os.rename(source, target)


def _link(source: str, target: str) -> bool:
    """Claim the name in one step: a POSIX rename would replace a file that has just appeared."""
    if os.name == "nt":
        return False
    try:
        os.link(source, target)
    except OSError:  # the name is taken, the drive is another, or it has no hard links
        return False
    return True


def _move_across_drives(source: str, target: str, record: Record, contested: bool) -> None:
    partial, before = partial_path(target), stamp_of(os.lstat(source))
    try:
        with suppress(FileNotFoundError):
            unlink(partial)
        with open(source, "rb") as original, open(partial, "xb") as copy:
            shutil.copyfileobj(original, copy, _CHUNK)
            copy.flush()
            os.fsync(copy.fileno())
            if sys.platform == "darwin":  # whose fsync leaves the data in the drive's own cache
                import fcntl

                with suppress(OSError):  # network drives refuse
                    fcntl.fcntl(copy, fcntl.F_FULLFSYNC)
            if hasattr(os, "posix_fadvise"):  # so that the drive is verified, not the cache
                os.posix_fadvise(copy.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        if digest_of(partial) != record.digest or stamp_of(os.lstat(source)) != before:
            raise OSError(errno.EIO, "the copy on the other drive differs from the file")
        with suppress(OSError):
            shutil.copystat(source, partial)  # for the extended attributes
        set_attributes(partial, record)
        _rename(partial, target, contested)
    except BaseException:
        with suppress(OSError):
            unlink(partial)
        raise
    _finish(source, target)


def _finish(source: str, target: str) -> None:
    """Give up the old name of a file that has two. If that fails, give up the new one."""
    try:
        sync_folder(os.path.dirname(target))
        unlink(source)
    except OSError:
        if os.path.lexists(source):
            with suppress(OSError):
                unlink(target)
            raise
