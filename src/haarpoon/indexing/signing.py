"""Turns files and uploads into additions to a store. This is the work that the pool does."""

from __future__ import annotations

import hashlib
import os
import time
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from haarpoon.entries import Kind, picture_id
from haarpoon.errors import (
    MissingDecoderError,
    NotAPictureError,
    PictureError,
    TooLargeError,
    cause,
)
from haarpoon.imaging.decode import decode
from haarpoon.imaging.formats import named_like_a_picture
from haarpoon.imaging.inputs import Picture, content_of, resolve
from haarpoon.imaging.previews import preview
from haarpoon.indexing.contents import loose_contents
from haarpoon.indexing.originals import Originals
from haarpoon.indexing.scan import EVERYWHERE, Intake
from haarpoon.matching.recipes import Recipe
from haarpoon.results import ScanReport, Skipped
from haarpoon.storage.commit import Addition
from haarpoon.storage.records import Record, added_key
from haarpoon.workers import batched, ordered_map

if TYPE_CHECKING:
    from haarpoon.storage.records import Records

PREVIEW_SIDE = 160


def sign_upload(
    recipe: Recipe, key: str, picture: Picture, *, partial: bool, untrusted: bool = False
) -> Addition:
    """Sign a picture that is given through the API. Raises PictureError."""
    stored_key = added_key(key)
    content, digest = resolve(picture)
    rows, decoded = recipe.sign(content, partial=partial, untrusted=untrusted)
    size = len(content) if isinstance(content, bytes) else decoded.pixels.nbytes
    stamp, shape = (size, time.time_ns(), 0), (decoded.width, decoded.height)
    record = Record(stored_key, int(Kind.ADDED), *stamp, digest, *shape, int(partial))
    return Addition(record, rows, preview(decoded.pixels, PREVIEW_SIDE))


class Signer:
    """Signs files, but no content that is stored already or that it has just signed."""

    def __init__(self, recipe: Recipe, stored: Records | None) -> None:
        self.recipe, self._stored = recipe, stored
        self.recent: dict[bytes, Addition] = {}  # cleared at each commit

    def files(self, records: Sequence[Record]) -> list[Addition | Skipped]:
        """Read files or objects, and fill in their records. A Skipped may read well next time."""
        outcomes: list[Addition | Skipped] = []
        read: list[tuple[Record, bytes]] = []
        for record, content in zip(records, loose_contents(records), strict=True):
            if isinstance(content, bytes):
                read.append((record, content))
            elif isinstance(content, OSError):
                outcomes.append(Skipped(record.name, cause(content)))
            else:
                outcomes.append(failure(record, content))
        return outcomes + self.contents(read)

    def contents(self, read: list[tuple[Record, bytes]]) -> list[Addition | Skipped]:
        digests = [hashlib.sha256(data).digest() for _, data in read]
        stored = self._stored.one_of_each(map(picture_id, digests)) if self._stored else {}
        outcomes: list[Addition | Skipped] = []
        for (record, data), digest in zip(read, digests, strict=True):
            twin = stored.get(picture_id(digest))
            try:
                outcomes.append(self._signed(record._replace(digest=digest), data, twin))
            except PictureError as error:
                outcomes.append(failure(record, error))
        return outcomes

    def _signed(self, record: Record, data: bytes, stored: Record | None) -> Addition:
        assert record.digest
        for twin in (stored and Addition(stored)), self.recent.get(record.digest):
            if (
                twin
                and twin.record.digest == record.digest
                and twin.record.partial >= record.partial
            ):
                shape = {"width": twin.record.width, "height": twin.record.height}
                return Addition(record._replace(**shape), twin.rows)  # type: ignore[arg-type]
        rows, decoded = self.recipe.sign(data, partial=bool(record.partial))
        signed = Addition(record._replace(width=decoded.width, height=decoded.height), rows)
        self.recent[record.digest] = signed
        return signed


def signed_again(originals: Originals, recipe: Recipe, record: Record) -> Addition | Skipped:
    try:
        data = originals.of_record(record)
        return Addition(record, recipe.sign(data, partial=bool(record.partial))[0])
    except PictureError as error:
        return Skipped(record.name, str(error))


def add_uploads(
    intake: Intake, recipe: Recipe, pairs: Iterable[tuple[str, Picture]], workers: int
) -> ScanReport:
    partial = EVERYWHERE in intake.store.places("partial")

    def sign(batch: list[tuple[str, Picture | PictureError]]) -> list[Addition | Skipped]:
        outcomes: list[Addition | Skipped] = []
        for key, picture in batch:
            try:
                if isinstance(picture, PictureError):
                    raise picture
                outcomes.append(sign_upload(recipe, key, picture, partial=partial))
            except PictureError as error:
                outcomes.append(Skipped(key, str(error)))
        return outcomes

    batches = batched(((key, detached(picture)) for key, picture in pairs), 8)
    for outcomes in ordered_map(sign, batches, workers):
        intake.take(outcomes)
    return intake.finish()


def failure(record: Record, error: PictureError) -> Addition | Skipped:
    """Record why a file is no picture, unless the cause lies outside the file."""
    # A limit may be raised one day, but that is not worth reading a whole archive at each scan.
    too_large = isinstance(error, TooLargeError) and record.kind != Kind.MEMBER
    if too_large or isinstance(error, MissingDecoderError):
        return Skipped(record.name, str(error))
    plain = isinstance(error, NotAPictureError) and not named_like_a_picture(record.name)
    if plain and os.path.basename(record.name).startswith(".") and record.key.endswith(b".icloud"):
        return Addition(record._replace(reason="a cloud placeholder, not the picture itself"))
    return Addition(record._replace(reason="" if plain else str(error)))


def detached(picture: Picture) -> Picture | PictureError:
    """Take hold of a picture's content, as a caller's loop may close or reuse it at once."""
    if isinstance(picture, str | bytes | os.PathLike):
        return picture
    try:
        content = content_of(picture)
        if isinstance(content, bytes):
            return content
        return content.copy() if isinstance(content, np.ndarray) else decode(content).pixels
    except PictureError as error:
        return error
