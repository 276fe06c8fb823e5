"""Where a run puts its files: a run folder for each cleaned path, which mirrors that path."""

import os
import re
import secrets
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import PurePath

from haarpoon.cleaning import transfer
from haarpoon.cleaning.history import History
from haarpoon.cleaning.journal import Header, Record, add_record, start_journal
from haarpoon.cleaning.turns import turn
from haarpoon.places import JOURNAL, QUARANTINE

_LOCK = f"{JOURNAL}.lock"
_LITTER = re.compile(
    rf"{re.escape(JOURNAL)}.*|\.DS_Store|\._.*|\.directory|(?i:Thumbs\.db|desktop\.ini)"
)


class Quarantine:
    """The run folders of one run. Each is held from its first file until `close`."""

    def __init__(self, roots: Iterable[str], to: str | None, history: History) -> None:
        now = datetime.now(UTC)
        self.name = f"{now.astimezone():%Y-%m-%d-%H%M%S}-{secrets.token_hex(2)}"
        self.made: list[str] = []
        self._held = ExitStack()
        self._started, self._history = now.isoformat(timespec="microseconds"), history
        self._folders = {
            # Only paths on several Windows drives have several roots under `to`.
            root: os.path.join(to, f"{self.name}-{place}" if place else self.name)
            if to
            else os.path.join(root, QUARANTINE, self.name)
            for place, root in enumerate(sorted(roots))
        }

    def put(self, root: str, record: Record) -> str:
        """Write the journal, move the file, and return its new path."""
        folder = self._folders[root]
        if folder not in self.made:
            self._make(root, folder)
        add_record(folder, record)
        stored = below(folder, record)
        transfer.move(below(root, record), stored, record, contested=False)
        return stored

    def close(self) -> None:
        self._held.close()

    def _make(self, root: str, folder: str) -> None:
        header = Header(self.name, self._started, root, folder, [*self._folders.values()])
        try:
            transfer.make_folders(os.path.dirname(folder))
            os.mkdir(folder, 0o700)  # the files may come from private folders
            with ExitStack() as held:
                held.enter_context(using(folder))
                start_journal(header)
                transfer.sync_folder(folder)
                transfer.sync_folder(os.path.dirname(folder))
                self._held.push(held.pop_all())
        except OSError:
            remove_if_empty(folder)
            raise
        self.made.append(folder)
        self._history.add(self.name, folder)


@contextmanager
def using(folder: str) -> Iterator[None]:
    """Have a run folder to oneself, whatever index the others use. Tidy it up afterwards."""
    try:
        with turn(os.path.join(folder, _LOCK)):
            yield
    finally:
        remove_if_empty(folder)


def below(folder: str, record: Record) -> str:
    return os.path.normpath(os.path.join(folder, record.path))


def files_in(folder: str) -> Iterator[str]:
    """Yield a run folder's files, but for its journal and what a file manager has left there."""
    for inner, _, names in os.walk(os.path.normpath(folder)):
        yield from (os.path.join(inner, name) for name in names if not _LITTER.fullmatch(name))


def remove_if_empty(folder: str) -> None:
    """Remove a run folder's empty folders, and the run folder if only its journal is left."""
    for inner, _, _ in os.walk(folder, topdown=False):
        with suppress(OSError):
            if inner == folder and (names := set(os.listdir(folder))) <= {JOURNAL, _LOCK}:
                for name in sorted(names, reverse=True):  # the journal last: `undo` looks for it
                    os.unlink(os.path.join(folder, name))
            os.rmdir(inner)
    if os.path.basename(parent := os.path.dirname(folder)) == QUARANTINE:
        with suppress(OSError):
            os.rmdir(parent)


def roots_for(files: Collection[str], cleaned: Collection[str], one: bool) -> dict[str, str]:
    """Map each file to the folder that its run folder mirrors. All paths are real ones.

    That is the outermost cleaned folder that holds it, or else one that holds the other such
    files too. With `one`, all files of a drive share a root.
    """
    tops = {path if os.path.isdir(path) else os.path.dirname(path) for path in cleaned}
    roots = {file: enclosing(file, tops) for file in files}
    loose = {os.path.dirname(file) for file, root in roots.items() if root is None}
    shared = set(_shared_folders(loose))
    found = {file: root or enclosing(file, shared) or "" for file, root in roots.items()}
    if one:
        shared = {os.path.commonpath(group) for group in _split(set(found.values()), 1)}
        return {file: enclosing(file, shared) or "" for file in files}
    return found


def enclosing(path: str, folders: Collection[str]) -> str | None:
    """Return the outermost of the folders that holds the path."""
    parents = map(str, reversed(PurePath(path).parents))
    return next((parent for parent in parents if parent in folders), None)


def _shared_folders(folders: set[str], depth: int = 1) -> Iterator[str]:
    """Cover folders with few that a rename reaches and that the user may write to."""
    for group in _split(folders, depth):
        common = os.path.commonpath(group)
        drives = {os.stat(folder).st_dev for folder in {common, *group} if os.path.isdir(folder)}
        parts = len(PurePath(common).parts)
        if common in group or (parts > 1 and len(drives) == 1 and os.access(common, os.W_OK)):
            yield common
        else:
            yield from _shared_folders(set(group), parts + 1)


def _split(folders: set[str], depth: int) -> Iterable[list[str]]:
    groups = defaultdict(list)
    for folder in folders:
        groups[PurePath(folder).parts[:depth]].append(folder)
    return groups.values()
