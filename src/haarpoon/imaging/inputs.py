"""Whatever a caller gives as a picture, as content that `decode` takes."""

from __future__ import annotations

import hashlib
import io
import os
import stat
from typing import IO, TYPE_CHECKING, TypeAlias

from haarpoon.errors import NotAPictureError, PictureError, TooLargeError, cause
from haarpoon.imaging.formats import HEAD_BYTES, sniff
from haarpoon.imaging.limits import MAX_BYTES

if TYPE_CHECKING:
    from PIL.Image import Image

    from haarpoon.arrays import Array

Content: TypeAlias = "bytes | Image | Array"
Picture: TypeAlias = (
    "str | os.PathLike[str] | bytes | bytearray | memoryview | IO[bytes] | Image | Array"
)

# Opening a pipe must not wait for a writer, nor opening a terminal adopt it.
_OPEN_FLAGS = os.O_RDONLY | sum(
    getattr(os, flag, 0) for flag in ("O_NONBLOCK", "O_NOCTTY", "O_BINARY")
)
# Up to this size, one read of the whole file costs less than a look at its head first.
_ONE_READ = 1 << 18
_CHUNK = 1 << 20


def read_file(path: str | bytes | os.PathLike[str] | os.PathLike[bytes]) -> bytes:
    """Return the bytes of a regular file that starts like a picture. OSError passes through."""
    descriptor = os.open(path, _OPEN_FLAGS)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            kind = "a folder" if stat.S_ISDIR(status.st_mode) else "a pipe or device"
            raise NotAPictureError(f"it is {kind}, not a file")
        size = status.st_size
        data = os.read(descriptor, size if size <= _ONE_READ else HEAD_BYTES)
        if not sniff(data, os.fsdecode(path)):
            raise not_a_picture(data)
        if len(data) == size:
            return data
        _check_bytes(size)
        os.lseek(descriptor, 0, os.SEEK_SET)
        data = os.read(descriptor, size)
        # Network file systems may deliver less than was asked for.
        while len(data) < size and (more := os.read(descriptor, size - len(data))):
            data += more
        return data
    finally:
        os.close(descriptor)


def content_of(picture: Picture) -> Content:
    """Read a path or an open file; pass on what is in memory already."""
    if isinstance(picture, bytes):
        return picture
    if isinstance(picture, bytearray | memoryview):
        return bytes(picture)
    try:
        if isinstance(picture, str | os.PathLike):
            return read_file(os.path.expanduser(picture))
        if hasattr(picture, "read"):
            return read_stream(picture)  # type: ignore[arg-type]
    except PictureError:
        raise
    except (OSError, ValueError) as error:
        raise unreadable(error) from error

    import numpy as np
    from PIL import Image

    if isinstance(picture, np.ndarray | Image.Image):
        return picture
    if hasattr(picture, "__array__"):
        return np.asarray(picture)
    raise NotAPictureError(
        f"a picture is a path, bytes, a binary file, a PIL image or an array, "
        f"not {type(picture).__name__}"
    )


def resolve(picture: Picture) -> tuple[Content, bytes]:
    """Return the content and its SHA-256 digest.

    The digest covers a file's bytes, or else the shape and values of the decoded pixels.
    """
    content = content_of(picture)
    if isinstance(content, bytes):
        return content, hashlib.sha256(content).digest()

    from haarpoon.imaging.decode import decode

    pixels = decode(content).pixels
    digest = hashlib.sha256(b"pixels %d %d %d\n" % pixels.shape)
    digest.update(pixels.data)
    return pixels, digest.digest()


def not_a_picture(data: bytes) -> NotAPictureError:
    return NotAPictureError("not a picture in any known format" if data else "the file is empty")


def unreadable(error: Exception) -> PictureError:
    return PictureError(f"the file cannot be read: {cause(error)}")


def read_stream(stream: IO[bytes]) -> bytes:
    if isinstance(stream, io.TextIOBase):
        raise NotAPictureError('the file is open as text: open it with mode "rb"')
    gathered = io.BytesIO()
    while chunk := stream.read(_CHUNK):
        gathered.write(chunk)
        _check_bytes(gathered.tell())
    return gathered.getvalue()


def _check_bytes(size: int) -> None:
    if size > MAX_BYTES:
        raise TooLargeError(f"the file is larger than the limit of {MAX_BYTES >> 30} GiB")
