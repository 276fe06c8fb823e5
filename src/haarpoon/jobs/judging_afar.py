"""The pixel check on a cluster. Workers read the pictures, and send back groups and answers."""

import functools
import os
import secrets
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from haarpoon.cluster.connection import absent, require_gone
from haarpoon.cluster.shared import Claim
from haarpoon.dupes.collection import Star
from haarpoon.entries import Entry, Kind
from haarpoon.errors import PictureError
from haarpoon.indexing.originals import read_original
from haarpoon.indexing.spool import Spool, extracted, streamed
from haarpoon.indexing.work import Spread
from haarpoon.jobs.judging import Pictures, Rules
from haarpoon.matching.recipes import Shelves
from haarpoon.results import Group
from haarpoon.sources.archives.member import Member, Way, place_of
from haarpoon.sources.locations import INTO
from haarpoon.storage.records import Record

_TASK_STARS = 64


class _Judged(NamedTuple):
    groups: list[Group]
    answers: dict[bytes, bytes]
    unseen: list[bytes]


def judged_afar(
    stars: list[Star], records: Mapping[Entry, Record], rules: Rules, spread: Spread, here: Pictures
) -> Iterator[list[Group]]:
    """Yield each star's groups. The workers' answers are cached `here`."""
    shown = [[entry for member in star for entry in member.entries] for star in stars]
    moved = _made_direct([records[entry] for entries in shown for entry in entries], spread)
    tasks = [
        (star, {entry: moved.get(records[entry], records[entry]) for entry in entries})
        for star, entries in zip(stars, shown, strict=True)
    ]
    try:
        for groups, answers, unseen in spread.map(
            functools.partial(_judge, rules), tasks, _TASK_STARS
        ):
            require_gone(unseen)
            for question, answer in answers.items():
                here.remember(question, answer)
            yield groups
    finally:
        here.save()


def _judge(
    rules: Rules, scopes: Sequence[Shelves], task: tuple[Star, Mapping[Entry, Record]]
) -> _Judged:
    (star, records), spool, unseen = task, Spool(), []

    def read(entry: Entry) -> bytes:
        try:
            return read_original(records[entry], spool)
        except PictureError:
            if entry.kind != Kind.ADDED:
                unseen.extend(absent([records[entry].container or records[entry].key]))
            raise

    pictures = Pictures(scopes, rules, read, None)
    return _Judged(list(pictures.judged([star], 1)), pictures.unsaved, unseen)


def _made_direct(records: list[Record], spread: Spread) -> dict[Record, Record]:
    """Have each compressed archive read once, into a plain file that all workers can seek in."""
    moved: dict[Record, Record] = {}
    if (archives := list(streamed(records).values())) and (cluster := spread.work.cluster):
        extract = functools.partial(_extract, spread.published.claim)
        for done, found in enumerate(cluster.map(extract, archives), 1):
            moved |= found
            spread.work.progress("Extracting", done, len(archives))
    return moved


def _extract(claim: Claim, records: list[Record]) -> dict[Record, Record]:
    # Named like a segment, so that it is swept away like one.
    path = claim.folder / f"{claim.prefix}-{secrets.token_hex(6)}.seg"
    archive, starts = records[0].container or b"", {}
    with claim.files(), open(path, "xb") as file:
        for member in _if_readable(records):
            starts[archive + INTO + member.name] = file.tell()
            file.write(member.data)
    return {
        r: r._replace(
            container=os.fsencode(path), changed=place_of(Way.RANGE, starts.get(r.key, 0))
        )
        for r in records
        if starts  # One that is missing then fails its digest, without another pass.
    }


def _if_readable(records: list[Record]) -> Iterator[Member]:
    with suppress(OSError):  # The judge meets it again, and says so.
        yield from extracted(records)
