"""A run of `clean`, and putting its files back."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from haarpoon.cleaning import transfer
from haarpoon.cleaning.history import History
from haarpoon.cleaning.journal import Header, Record, holds_journal, read_journal
from haarpoon.cleaning.quarantine import below, enclosing, files_in, remove_if_empty, using
from haarpoon.dupes.companions import same_bytes
from haarpoon.errors import CleanupError, cause
from haarpoon.places import QUARANTINE, absolute
from haarpoon.results import Move, Skipped
from haarpoon.workers import Progress, no_progress


@dataclass(frozen=True, slots=True)
class Undone:
    """What `undo` did. A move's `moved_to` is the place in the quarantine that it came from."""

    restored: tuple[Move, ...]
    failures: tuple[Skipped, ...]  # still in the quarantine: undo the run again later
    notices: tuple[Skipped, ...]  # files that someone changed or removed in the quarantine


@dataclass(frozen=True, slots=True)
class Run:
    """The files that one `clean` has moved to its quarantine, which is `folders`."""

    name: str
    folders: tuple[str, ...]
    moves: tuple[Move, ...]
    stays: tuple[Skipped, ...] = ()  # planned, but refused by the check just before the move
    failures: tuple[Skipped, ...] = ()  # planned, but the move failed
    _history: History | None = field(default=None, repr=False, compare=False)

    @property
    def bytes(self) -> int:
        return sum(move.bytes for move in self.moves)

    def undo(self, *, progress: Progress = no_progress) -> Undone:
        """Put the files back with their names, permissions and times. Nothing is overwritten."""
        with ExitStack() as held:
            if self._history:
                held.enter_context(self._history.turn())
            for folder in filter(holds_journal, sorted(set(self.folders))):
                held.enter_context(using(folder))
            return self._undo(progress)

    def _undo(self, progress: Progress) -> Undone:
        folders = [folder for folder in self.folders if holds_journal(folder)]
        in_reach = len(folders) == len(self.folders)
        later = []  # that the run has made since it was opened
        if folders and self._history:
            planned = read_journal(folders[0])[0].folders
            later = [other for other in planned if other not in folders and holds_journal(other)]
        folders += later
        items = [item for folder in folders for item in _items(folder)]
        restored, failures, notices = [], [], []
        for done, item in enumerate(items):
            progress("Restoring", done, len(items))
            try:
                if os.path.lexists(item.stored):
                    if not put_back(item.stored, item.home, item.record):
                        notices.append(Skipped(item.home, "it was changed in the quarantine"))
                    restored.append(item.move)
                elif not os.path.lexists(item.home):
                    notices.append(Skipped(item.home, "it is no longer in the quarantine"))
                for place in (item.stored, item.home):
                    with suppress(OSError):
                        transfer.unlink(transfer.partial_path(place))
            except OSError as error:
                taken = isinstance(error, FileExistsError)
                reason = "another file has its name" if taken else cause(error)
                failures.append(Skipped(item.home, f"{reason}; it is still at {item.stored}"))
        listed = {item.stored for item in items}
        reason = "the journal does not list it: move it back by hand; the folder mirrors its path"
        for folder in folders:
            failures += [Skipped(file, reason) for file in files_in(folder) if file not in listed]
        # A folder that is out of reach may be on a drive that comes back.
        if self._history and not failures and in_reach:
            self._history.close(self.name)
        for folder in later:
            remove_if_empty(folder)
        return Undone(tuple(restored), tuple(failures), tuple(notices))


class _Item(NamedTuple):
    record: Record
    stored: str
    home: str

    @property
    def move(self) -> Move:
        record = self.record
        return Move(self.home, record.keep, record.verdict, record.bytes, self.stored)


def put_back(stored: str, home: str, record: Record) -> bool:
    """Return a file from the quarantine, and say whether it still had its bytes."""
    if os.path.lexists(home):
        if _is_second_copy(home, stored):  # as a move that was cut short leaves it
            transfer.unlink(stored)
            return True
        raise FileExistsError(home)
    digest = transfer.digest_of(stored)
    if intact := digest == record.digest:
        transfer.set_attributes(stored, record)
    else:
        record = record._replace(digest=digest, mtime_ns=os.stat(stored).st_mtime_ns)
    transfer.move(stored, home, record, contested=True)
    return intact


def listed_runs(history: History) -> Iterator[Run]:
    """Yield the runs that can be undone now, the latest first."""
    for name, folders in reversed(history.runs().items()):
        with suppress(CleanupError):
            if (run := _read_run(name, folders, history)).moves:
                yield run


def find_run(given: str | None, history: History) -> Run:
    """Open a run by its name, its folder or a folder that holds runs. None is the latest.

    A run that was cut short before its first move comes last: undoing it only tidies up.
    """
    known = history.runs()
    if given is not None and given not in known:
        return _run_in(absolute(given), history)
    empty = None
    for name in [given] if given else reversed(known):
        if not any(map(holds_journal, known[name])):
            raise CleanupError(
                f"the quarantine {known[name][0]} is deleted, moved or unplugged: give the run's "
                "folder, or another run from 'haarpoon undo --list'"
            )
        if (run := _read_run(name, known[name], history)).moves:
            return run
        empty = empty or run
    if empty is None:
        raise CleanupError("this index knows no run to undo: give a run's folder in its quarantine")
    return empty


def _run_in(place: str, history: History) -> Run:
    folders = [place]
    if not holds_journal(place):
        folders = []
        for parent in (place, os.path.join(place, QUARANTINE)):
            with suppress(OSError):
                inside = (os.path.join(parent, name) for name in os.listdir(parent))
                folders += filter(holds_journal, inside)
        folders = [f for f in folders if _waiting(f)] or folders
    if not folders:
        raise CleanupError(f"there is no run at {place}: 'haarpoon undo --list' shows the runs")
    headers = {folder: read_journal(folder)[0] for folder in folders}
    folder, header = max(headers.items(), key=lambda pair: pair[1].started)
    if os.path.realpath(folder) != os.path.realpath(header.folder):
        # It was moved or copied, so the list and the other folders are about another place.
        return _read_run(header.run, [folder], None)
    made = history.runs().get(header.run, [])
    folders = [other for other in header.folders if holds_journal(other) or other in made]
    return _read_run(header.run, folders if header.folder in folders else [folder], history)


def _read_run(name: str, folders: list[str], history: History | None) -> Run:
    items = (item for folder in filter(holds_journal, folders) for item in _items(folder))
    moves = tuple(item.move for item in items if os.path.lexists(item.stored))
    return Run(name, tuple(folders), moves, _history=history)


def _waiting(folder: str) -> bool:
    with suppress(CleanupError):  # a damaged run must not hide the others
        return bool(_read_run("", [folder], None).moves)
    return False


def _items(folder: str) -> list[_Item]:
    header, records = read_journal(folder)
    root = _root_now(folder, header, records)
    return [_Item(record, below(folder, record), below(root, record)) for record in records]


def _root_now(folder: str, header: Header, records: list[Record]) -> str:
    """Follow a library that was renamed, copied or mounted elsewhere with its quarantine inside."""
    root, parent = os.path.split(os.path.dirname(folder))
    if parent != QUARANTINE or QUARANTINE not in header.folder or root == header.root:
        return header.root
    keepers = (
        os.path.join(root, os.path.relpath(record.keep, header.root))
        for record in records
        if enclosing(record.keep, [header.root])
    )
    followed = not os.path.isdir(header.root) or any(map(os.path.exists, keepers))
    return root if followed else header.root


def _is_second_copy(home: str, stored: str) -> bool:
    distinct = os.path.realpath(home) != os.path.realpath(stored) and not os.path.islink(home)
    return distinct and os.path.isfile(home) and same_bytes(home, stored)
