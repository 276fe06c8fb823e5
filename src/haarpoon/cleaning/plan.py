"""A plan of moves, and carrying it out with a fresh check of each file."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import NamedTuple

from haarpoon.cleaning.history import History
from haarpoon.cleaning.journal import Record
from haarpoon.cleaning.listing import Row
from haarpoon.cleaning.quarantine import Quarantine
from haarpoon.cleaning.runs import Run, put_back
from haarpoon.cleaning.transfer import digest_of, stamp_of
from haarpoon.dupes.companions import travel_with, why_it_stays
from haarpoon.errors import PictureError, cause
from haarpoon.imaging.inputs import read_file
from haarpoon.results import Move, Skipped
from haarpoon.workers import Progress, no_progress, ordered_map

CHANGED = "it has changed since it was listed"
KEEPER_CHANGED = "the keeper has changed since it was listed"


class Task(NamedTuple):
    """What `apply` needs besides the plan's public fields."""

    rows: list[Row]
    roots: dict[str, str]  # by a copy's real path
    pinned: set[str]  # real paths that are protected, or that symbolic links lead to
    by_hand: bool  # the user has decided, so no pixels are checked
    to: str | None
    history: History
    workers: int | None


@dataclass(frozen=True, slots=True)
class Plan:
    """What `clean` would move. Nothing is touched until `apply`."""

    moves: tuple[Move, ...]
    stays: tuple[Skipped, ...]  # copies that were held back, and why
    for_review: int  # copies that are turned, edited or unchecked, or were not marked
    _task: Task = field(repr=False, compare=False)

    @property
    def bytes(self) -> int:
        """The space that deleting the quarantine would free."""
        return sum(move.bytes for move in self.moves)

    def apply(self, *, progress: Progress = no_progress) -> Run:
        """Move the files to a quarantine, each after checking it against its keeper once more.

        A file that fails the check or cannot be moved stays, and the run says why.
        """
        with self._task.history.turn():
            return self._apply(progress)

    def _apply(self, progress: Progress) -> Run:
        task = self._task
        quarantine = Quarantine(set(task.roots.values()), task.to, task.history)
        moves, stays, failures = list[Move](), list[Skipped](), list[Skipped]()
        checks = ordered_map(lambda row: _check(row, task.by_hand), task.rows, task.workers)
        with closing(quarantine):
            for done, (row, checked) in enumerate(zip(task.rows, checks, strict=True)):
                progress("Moving", done, len(task.rows))
                for outcome in _carry_out(row, checked, task, quarantine):
                    if isinstance(outcome, Move):
                        moves.append(outcome)
                    else:
                        (failures if outcome.failed else stays).append(Skipped(*outcome[:2]))
        folders = tuple(filter(os.path.isdir, quarantine.made))
        if quarantine.made and not folders:
            task.history.close(quarantine.name)
        return Run(
            quarantine.name, folders, tuple(moves), tuple(stays), tuple(failures), task.history
        )


class _Checked(NamedTuple):
    """A row that passed, and its two files as they were before they were read."""

    row: Row
    copy: os.stat_result
    keeper: os.stat_result


class _Refusal(NamedTuple):
    key: str
    reason: str
    failed: bool = False


def changed(row: Row) -> str | None:
    """Say why a row no longer describes the disk, if it does not."""
    checked = _check(row, by_hand=True)
    return checked.reason if isinstance(checked, _Refusal) else None


def _check(row: Row, by_hand: bool) -> _Checked | _Refusal:
    statuses, contents = [], []
    for path, digest, whose in ((row.key, row.digest, "it"), (row.keep, row.keep_digest, None)):
        try:
            statuses.append(os.lstat(path))
            contents.append(read_file(path))
        except FileNotFoundError:
            return _Refusal(row.key, f"{whose or 'the keeper'} is gone")
        except (OSError, PictureError) as error:
            words = cause(error) if isinstance(error, OSError) else error
            return _Refusal(row.key, f"{whose or 'the keeper'} cannot be read: {words}")
        if hashlib.sha256(contents[-1]).hexdigest() != digest:
            return _Refusal(row.key, CHANGED if whose else KEEPER_CHANGED)
    if not by_hand and contents[0] != contents[1]:
        from haarpoon.dupes.redundancy import why_it_is_needed  # heavy

        if reason := why_it_is_needed(keeper=contents[1], copy=contents[0]):
            return _Refusal(row.key, reason)
    return _Checked(row, *statuses)


def _carry_out(
    row: Row, checked: _Checked | _Refusal, task: Task, quarantine: Quarantine
) -> Iterator[Move | _Refusal]:
    """Move a copy, and after it the sidecars and videos that the keeper has too."""
    if isinstance(checked, _Refusal):
        yield checked
        return
    key, root = row.key, task.roots.get(os.path.realpath(row.key))
    try:
        if (reason := why_it_stays(row.key, row.keep)) or root is None:
            yield _Refusal(key, reason or CHANGED)
            return
        companions = travel_with(row.key, row.keep)
        yield (outcome := _move(checked, root, quarantine))
        for key, twin in companions if isinstance(outcome, Move) else ():
            statuses, digest = (os.lstat(key), os.lstat(twin)), digest_of(key)
            if os.path.realpath(key) not in task.pinned and digest_of(twin) == digest:
                pair = Row(key, digest, twin, digest, "identical", True)
                yield _move(_Checked(pair, *statuses), root, quarantine)
    except OSError as error:
        place = "" if error.filename in (None, key) else f" at {error.filename}"
        yield _Refusal(key, cause(error) + place, failed=True)


def _move(checked: _Checked, root: str, quarantine: Quarantine) -> Move | _Refusal:
    row, status, home = checked.row, checked.copy, os.path.realpath(checked.row.key)
    if not _is_still(row.key, status):
        return _Refusal(row.key, CHANGED)
    if not _is_still(row.keep, checked.keeper):
        return _Refusal(row.key, KEEPER_CHANGED)
    record = Record(
        PurePath(home).relative_to(root).as_posix(),
        os.path.realpath(row.keep),
        row.verdict,
        row.digest,
        status.st_size,
        status.st_mode,
        status.st_uid,
        status.st_gid,
        status.st_atime_ns,
        status.st_mtime_ns,
    )
    stored = quarantine.put(root, record)
    # Another program may have got in between: even a second run, with the opposite keeper.
    if not _is_still(row.keep, checked.keeper) or not _holds(stored, record):
        put_back(stored, home, record)
        return _Refusal(row.key, "it or the keeper changed during the move")
    return Move(row.key, row.keep, row.verdict, status.st_size, stored)


def _is_still(path: str, status: os.stat_result) -> bool:
    with suppress(FileNotFoundError):
        return stamp_of(os.lstat(path)) == stamp_of(status)
    return False


def _holds(stored: str, record: Record) -> bool:
    now = os.lstat(stored)
    untouched = (now.st_size, now.st_mtime_ns) == (record.bytes, record.mtime_ns)
    return untouched or digest_of(stored) == record.digest  # some drives round the time
