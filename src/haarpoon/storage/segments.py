"""Segments: immutable files of arrays, each with a checksum. See docs/index-format.md."""

import json
import mmap
import os
import re
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from xxhash import xxh3_64

from haarpoon.arrays import Array, Bytes, Ints, frozen, release
from haarpoon.postings.shelf import Postings, frozen_postings

_MAGIC = b"haarpoon"
_ALIGNMENT = 64
_CHUNK = 1 << 25
_DERIVED = "postings/"
_OWN_NAME = re.compile(r"[\w-]+\.(seg|lock)")

Derive = Callable[[Bytes], Postings]


class Segment(NamedTuple):
    name: str
    owners: Ints
    rows: Bytes
    postings: Postings


class SegmentError(Exception):
    """A segment is missing or fails a checksum."""


class SegmentMemory:
    """Segments of an index that is not on disk."""

    def __init__(self) -> None:
        self._held: dict[str, Segment] = {}

    @contextmanager
    def claim(self) -> Iterator[str]:
        yield ""

    def write(self, claim: str, owners: Ints, rows: Iterable[Bytes], derive: Derive) -> str:
        name, joined = secrets.token_hex(8), frozen(np.concatenate(list(rows)))
        postings = frozen_postings(derive(joined))
        self._held[name] = Segment(name, frozen(owners), joined, postings)
        return name

    def open(self, name: str, trusted: str | None = None, *, postings: bool = True) -> Segment:
        return self._held[name]

    def stamp(self, name: str) -> str:
        return ""

    def delete(self, name: str) -> None:
        del self._held[name]

    def sweep(self, named: Callable[[], set[str]]) -> None:
        pass


class SegmentFolder:
    """Segment files. Failures to write are OSErrors."""

    ALWAYS_VERIFIED = 1 << 26  # bytes that take only milliseconds to checksum

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    @contextmanager
    def claim(self) -> Iterator[str]:
        """Yield a prefix for files that `sweep` must spare, though the catalog lacks them yet."""
        from filelock import FileLock

        self.folder.mkdir(exist_ok=True)
        prefix = secrets.token_hex(6)
        try:
            with FileLock(self.folder / f"{prefix}.lock"):
                yield prefix
        finally:
            self.delete(f"{prefix}.lock")

    def write(self, claim: str, owners: Ints, rows: Iterable[Bytes], derive: Derive) -> str:
        """Write and sync a segment whose rows come in pieces, and return its name."""
        name = f"{claim}-{secrets.token_hex(6)}.seg"
        try:
            with open(self.folder / name, "xb+") as file:
                file.write(_MAGIC)
                table = {"owners": _append(file, [owners]), "rows": _append(file, rows)}
                file.flush()
                for label, array in derive(_array(_mapped(file), table["rows"])).items():
                    table[_DERIVED + label] = _append(file, [array])
                footer = json.dumps(table).encode()
                file.write(footer + len(footer).to_bytes(8) + xxh3_64(footer).digest())
                file.flush()
                os.fsync(file.fileno())
            _sync_folder(self.folder)
        except BaseException:
            self.delete(name)
            raise
        return name

    def open(self, name: str, trusted: str | None = None, *, postings: bool = True) -> Segment:
        """Map a segment. It is checksummed, unless it is large and has the `trusted` stamp."""
        try:
            with open(self.folder / name, "rb") as file:
                data = _mapped(file)
        except PermissionError:
            raise
        except (OSError, ValueError) as error:
            raise SegmentError(f"segment {name} is missing or empty") from error
        footer = data[max(0, len(data) - 16 - min(int.from_bytes(data[-16:-8]), 1 << 20)) : -16]
        if xxh3_64(footer).digest() != data[-8:]:
            raise SegmentError(f"segment {name} is cut short or fails its checksum")
        table = json.loads(footer)
        wanted = [label for label in table if postings or not label.startswith(_DERIVED)]
        try:
            arrays = {label: _array(data, table[label]) for label in wanted}
        except ValueError as error:
            raise SegmentError(f"segment {name} has lost bytes") from error
        if len(data) <= self.ALWAYS_VERIFIED or trusted != self.stamp(name):
            for label, array in arrays.items():
                if _checksum(array) != table[label]["xxh3"]:
                    raise SegmentError(f"segment {name} fails the checksum of its {label}")
        owners, rows = arrays.pop("owners"), arrays.pop("rows")
        return Segment(name, owners, rows, {k.removeprefix(_DERIVED): v for k, v in arrays.items()})

    def stamp(self, name: str) -> str:
        status = (self.folder / name).stat()
        return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"

    def delete(self, name: str) -> None:
        if _OWN_NAME.fullmatch(name):  # a damaged catalog may name any path
            with suppress(OSError):  # Windows refuses while it is mapped; a later sweep gets it
                (self.folder / name).unlink()

    def sweep(self, named: Callable[[], set[str]]) -> None:
        """Delete what interrupted writers have left."""
        from filelock import FileLock, Timeout

        known = named()
        for path in [*self.folder.glob("*-*.seg"), *self.folder.glob(f"{'[0-9a-f]' * 12}.lock")]:
            lock = f"{path.stem.partition('-')[0]}.lock"
            if path.name not in known:
                with suppress(Timeout), FileLock(self.folder / lock, timeout=0):
                    if path.name not in named():
                        self.delete(path.name)
                    self.delete(lock)


def _append(file: IO[bytes], pieces: Iterable[Array]) -> dict[str, Any]:
    file.write(bytes(-file.tell() % _ALIGNMENT))
    start, length, checksum = file.tell(), 0, xxh3_64()
    for piece in pieces:
        raw = np.ascontiguousarray(piece).reshape(-1).view(np.uint8).data
        file.write(raw)
        checksum.update(raw)
        length += len(piece)
    shape = [length, *piece.shape[1:]]
    return {"start": start, "dtype": piece.dtype.str, "shape": shape, "xxh3": checksum.hexdigest()}


def _mapped(file: IO[bytes]) -> mmap.mmap:
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def _array(data: mmap.mmap, place: dict[str, Any]) -> Array:
    count = int(np.prod(place["shape"]))
    return np.frombuffer(data, place["dtype"], count, place["start"]).reshape(place["shape"])


def _checksum(array: Array) -> str:
    raw, checksum = array.reshape(-1).view(np.uint8), xxh3_64()
    for start in range(0, len(raw), _CHUNK):
        checksum.update(raw[start : start + _CHUNK].data)
        if len(raw) > _CHUNK:
            release(array)
    return checksum.hexdigest()


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
