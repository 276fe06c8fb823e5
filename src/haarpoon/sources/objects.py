"""Lists and reads S3 through obstore, which pages, and retries throttling and time-outs."""

import errno
import functools
import hashlib
import io
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, BinaryIO

from haarpoon.errors import SourceError, cause
from haarpoon.sources.folders import SCHEME, Item
from haarpoon.sources.locations import named_like_an_archive
from haarpoon.sources.problems import from_extra

INSTANCE_ROLE = "HAARPOON_S3_INSTANCE_ROLE"
_BLOCK = 8 << 20  # of an archive, in one request
_UNKNOWN_SIZE = 1 << 62
_REMEDY = "check the name, AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY, AWS_REGION, AWS_ENDPOINT_URL"


def settings(environment: Mapping[str, str]) -> dict[str, Any]:
    """Given no keys, obstore would ask the cloud's metadata address. That takes an opt-in.

    >>> settings({})
    {'skip_signature': True}
    """
    found: dict[str, Any] = {}
    key, secret = (
        environment.get(f"AWS_{name}") for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY")
    )
    if key and secret:
        found |= {"access_key_id": key, "secret_access_key": secret}
        if token := environment.get("AWS_SESSION_TOKEN"):
            found["session_token"] = token
    elif key or secret:
        raise SourceError("set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or neither")
    elif environment.get(INSTANCE_ROLE) != "1":
        found["skip_signature"] = True
    names = "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT"
    if endpoint := next(filter(None, map(environment.get, names)), None):
        if not re.match(r"https?://[^/\s]+\S*$", endpoint):
            raise SourceError("AWS_ENDPOINT_URL is no address: write https://HOST or http://HOST")
        found["endpoint"] = endpoint
    return found


def listing(root: bytes) -> list[Item]:
    """Return the objects at or under a prefix, in order of key: all of them, or an error."""
    store, prefix = _split(root)
    top = root[: len(root) - len(prefix.encode())].rstrip(b"/") + b"/"
    try:
        # A public bucket may give out its objects, and yet not its listing.
        found = _exactly(root) if named_like_an_archive(root) else []
        if not found:
            with _explained(root):
                pages = store.list(prefix or None, chunk_size=1000)
                items = [_item(top, meta) for page in pages for meta in page]
            if items or not prefix:
                # Consoles make an empty object for each folder, the prefix's own included.
                return sorted(item for item in items if item[1] or item[0] != root)
            found = _exactly(root)
    except OSError as error:
        raise SourceError(f"cannot list {os.fsdecode(root)} ({cause(error)}): {_REMEDY}") from None
    return [_item(top, meta) for meta in found]


def fetch(url: bytes, length: int | None = None) -> bytes:
    """Return an object, or its first bytes. One that is gone or forbidden is an OSError."""
    store, path = _split(url)
    with _explained(url):
        return bytes(
            store.get_range(path, start=0, end=length) if length else store.get(path).bytes()
        )


def opened(url: bytes, size: int | None, piece: int | None) -> BinaryIO:
    if size is None and piece is None:
        store, path = _split(url)
        with _explained(url):
            size = store.head(path)["size"]
    ranges = _Ranges(url, _UNKNOWN_SIZE if size is None else size)
    return io.BufferedReader(ranges, min(piece or _BLOCK, _BLOCK))


class _Ranges(io.RawIOBase):
    def __init__(self, url: bytes, size: int) -> None:
        self._url, self._size, self._at = url, size, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        at = offset + (0, self._at, self._size)[whence]
        if at < 0:
            raise OSError("a seek leads before the start")
        self._at = at
        return at

    def readinto(self, buffer: Any) -> int:
        end = min(self._size, self._at + min(len(buffer), _BLOCK))
        if end <= self._at:
            return 0
        store, path = _split(self._url)
        with _explained(self._url):
            data = memoryview(store.get_range(path, start=self._at, end=end))
        buffer[: len(data)] = data
        self._at += len(data)
        if self._at < end:
            self._size = self._at
        return len(data)


def _exactly(url: bytes) -> list[Any]:
    store, path = _split(url)
    with suppress(FileNotFoundError), _explained(url):
        return [store.head(path)] if path else []
    return []


def _item(top: bytes, meta: Mapping[str, Any]) -> Item:
    tag = hashlib.sha256((meta["e_tag"] or "").strip('"').encode()).digest()
    # A listing gives milliseconds, but a look at one object only seconds.
    modified = int(meta["last_modified"].timestamp()) * 10**9
    return top + meta["path"].encode(), meta["size"], modified, int.from_bytes(tag[:7])


def _split(url: bytes) -> tuple[Any, str]:
    bucket, _, path = url.removeprefix(SCHEME).decode(errors="replace").partition("/")
    return _store(bucket, os.getpid(), **settings(os.environ)), path


@functools.lru_cache(16)
def _store(bucket: str, process: int, **chosen: Any) -> Any:
    stores = from_extra("obstore.store", "s3", "s3:// needs")
    plain = chosen.get("endpoint", "").startswith("http://")
    with _explained(SCHEME + bucket.encode()):
        return stores.S3Store(bucket, config=chosen, client_options={"allow_http": plain})


@contextmanager
def _explained(url: bytes) -> Iterator[None]:
    """Word obstore's errors anew: a server's answer can quote the request, with its credentials."""
    exceptions = from_extra("obstore.exceptions", "s3", "s3:// needs")
    try:
        yield
    except (FileNotFoundError, exceptions.NotFoundError):
        raise OSError(errno.ENOENT, "there is no such bucket or object") from None
    except (exceptions.PermissionDeniedError, exceptions.UnauthenticatedError):
        raise OSError(errno.EACCES, "access is denied") from None
    except (exceptions.BaseError, ValueError) as error:
        raise SourceError(f"cannot read {os.fsdecode(url)} {_cause(str(error))}") from None


def _cause(text: str) -> str:
    if re.search(r"(?i)invalid ?path|empty path segment|illegal character", text):
        return (
            "(a key is no valid path): rename keys with an empty part, '.', '..' or a control code"
        )
    if answer := re.search(r"status code: (\d{3} [A-Za-z ]{,30}[a-z])", text):
        return f"(the server answers {answer[1]}): try again, or {_REMEDY}"
    if "redirect" in text.lower():
        return "(the bucket is in another region): set AWS_REGION"
    return f"(no usable answer from the server): try again, or {_REMEDY}"
