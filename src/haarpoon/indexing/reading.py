"""Reads and signs what a scan found to be new, on the pool."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from haarpoon.entries import Kind
from haarpoon.errors import MissingExtraError, NotAPictureError, cause
from haarpoon.imaging.formats import named_like_a_picture
from haarpoon.indexing.contents import Share, member_content, pictures_in
from haarpoon.indexing.signing import Signer
from haarpoon.indexing.stamps import location_of
from haarpoon.indexing.work import Work
from haarpoon.results import Skipped
from haarpoon.sources import archives
from haarpoon.sources.problems import BrokenArchiveError
from haarpoon.storage.commit import Addition, Written
from haarpoon.storage.records import Record
from haarpoon.workers import ordered_map

BATCH_FILES, BATCH_BYTES = 32, 1 << 22


class Parcel(NamedTuple):
    """Signed pictures on their way to a commit."""

    outcomes: list[Addition | Skipped]
    stamp: Record | None = None  # of the archive that they are from
    written: Sequence[Written] = ()  # segments with the rows that the outcomes lack
    broken: str = ""  # why the archive ends here
    failed: str = ""  # the same, if another try may get further


class Unsigned(NamedTuple):
    read: list[tuple[Record, bytes]]
    parcel: Parcel

    def signed(self, signer: Signer) -> Parcel:
        return self.parcel._replace(outcomes=self.parcel.outcomes + signer.contents(self.read))


class Reader:
    def __init__(self, signer: Signer, work: Work) -> None:
        self._signer, self._work = signer, work

    def loose(self, records: list[Record]) -> Iterator[Parcel]:
        listed = batches(records, self._work.task_size(len(records), BATCH_FILES), BATCH_BYTES)
        return map(Parcel, ordered_map(self._signer.files, listed, self._work.workers))

    def archives(self, stamps: list[Record], globs: Sequence[str]) -> Iterator[Parcel]:
        """This thread reads one archive after another, while the pool signs."""
        read = (part for stamp in stamps for part in unpacked(stamp, Share(), globs))
        return ordered_map(lambda part: part.signed(self._signer), read, self._work.workers)


def unpacked(stamp: Record, share: Share, globs: Sequence[str]) -> Iterator[Unsigned]:
    """Yield an archive's members in batches, and one batch at least."""
    archive, kind = location_of(stamp), int(Kind.MEMBER)
    read: list[tuple[Record, bytes]] = []
    parcel, size = Parcel([], stamp), 0
    try:
        for member in archives.members(archive, pictures_in(share, globs), stamp.size):
            content, key = member_content(member), stamp.key + member.name
            if isinstance(content, NotAPictureError) and not named_like_a_picture(
                member.name.decode(errors="replace")
            ):
                continue
            # A member has no times of its own that matter: `changed` says where it lies.
            facts = member.size, stamp.modified, member.place
            record = Record(key, kind, *facts, None, 0, 0, stamp.partial, None, archive)
            if isinstance(content, bytes):
                read.append((record, content))
                size += len(content)
            else:
                parcel.outcomes.append(Addition(record._replace(reason=str(content))))
            if len(read) + len(parcel.outcomes) >= BATCH_FILES or size >= BATCH_BYTES:
                yield Unsigned(read, parcel)
                read, parcel, size = [], Parcel([], stamp), 0
    except BrokenArchiveError as error:
        parcel = parcel._replace(broken=str(error))
    except MissingExtraError as error:
        parcel = parcel._replace(failed=str(error))
    except OSError as error:
        parcel = parcel._replace(failed=cause(error))
    yield Unsigned(read, parcel)


def batches(records: Iterable[Record], most: int, most_bytes: int) -> Iterator[list[Record]]:
    batch, size = [], 0
    for record in records:
        batch.append(record)
        size += record.size
        if len(batch) >= most or size >= most_bytes:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
