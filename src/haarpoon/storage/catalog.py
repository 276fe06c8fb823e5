"""The SQLite catalog: its schema, its transactions, and its errors in plain words."""

import json
import os
import sqlite3
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from haarpoon.errors import (
    DamagedIndexError,
    HaarpoonError,
    IndexNotFoundError,
    StorageError,
    cause,
)
from haarpoon.places import CATALOG
from haarpoon.storage.forking import resting_lock

FORMAT = 1
SEGMENTS = "segments"
_APPLICATION = int.from_bytes(b"haar")
_PATIENCE = 120  # seconds to wait for another writer's commit
# The recipes of this format, and the names in their settings.
_SETTINGS = {
    "copies": {"name"},
    "similar": {"name"},
    "paper": {"name", "theta", "coefficients", "bits"},
}

_SCHEMA = """
CREATE TABLE settings (recipe TEXT NOT NULL);
CREATE TABLE entries (
    key BLOB, kind INTEGER, size INTEGER, modified INTEGER, changed INTEGER, digest BLOB,
    width INTEGER, height INTEGER, partial INTEGER, reason TEXT, container BLOB,
    picture INTEGER, seal INTEGER, PRIMARY KEY (key, kind)
) WITHOUT ROWID;
CREATE INDEX entries_by_picture ON entries (picture, partial) WHERE picture IS NOT NULL;
CREATE TABLE segments (name TEXT PRIMARY KEY, track TEXT, as_of INTEGER, stamp TEXT);
CREATE TABLE removals (mark INTEGER PRIMARY KEY AUTOINCREMENT, track TEXT, picture INTEGER);
CREATE TABLE pending (
    number INTEGER PRIMARY KEY AUTOINCREMENT, track TEXT, picture INTEGER, seal INTEGER,
    rows BLOB, UNIQUE (track, picture)
);
CREATE TABLE previews (picture INTEGER PRIMARY KEY, jpeg BLOB);
CREATE TABLE places (role TEXT, path BLOB, PRIMARY KEY (role, path)) WITHOUT ROWID;
CREATE TABLE distinct_pairs (first BLOB, second BLOB, PRIMARY KEY (first, second)) WITHOUT ROWID;
CREATE TABLE notes (question BLOB UNIQUE, seal INTEGER, answer BLOB)
"""


class Catalog:
    """One connection, which threads take turns on. With no folder, it is in memory."""

    def __init__(self, folder: Path | None, new_recipe: Mapping[str, Any] | None) -> None:
        """Open the catalog. If there is none, make one for `new_recipe` or else fail."""
        self.folder = folder
        self._closed, self._lock = False, resting_lock()
        if folder is not None:
            self._prepare(folder, new_recipe is not None)
        self._connect()
        try:
            self.recipe = self._recipe(new_recipe)
        except BaseException:
            self.close()
            raise

    def query(self, sql: str, arguments: Sequence[Any] = ()) -> list[Any]:
        with self._turn():
            try:
                return self._connection.execute(sql, arguments).fetchall()
            except (sqlite3.Error, UnicodeDecodeError) as error:
                raise self._explained(error) from error

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[None]:
        """Within it, this thread's queries see one state, and take effect together."""
        with self._turn():
            self.query("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                yield
                self.query("COMMIT")
            except BaseException:
                with suppress(sqlite3.Error):
                    self._connection.rollback()
                raise

    def version(self) -> tuple[int, int, int]:
        """A value that differs after any commit, by this process or another."""
        with self._turn():
            elsewhere = self.query("PRAGMA data_version")[0][0]
            return self._process, elsewhere, self._connection.total_changes

    def damaged(self, what: str) -> DamagedIndexError:
        return DamagedIndexError(
            f"the index at {self.folder} is damaged ({what}): run 'haarpoon check', "
            "and if that cannot mend it, restore a backup or index into a new folder"
        )

    def unwritable(self, why: str) -> StorageError:
        return StorageError(
            f"cannot write the index at {self.folder} ({why}): "
            "free some space, check its permissions, or choose another with --index"
        )

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._connection.close()

    def _turn(self) -> threading.RLock:
        if self._closed:
            raise StorageError("the index is closed: open it again")
        if self._process != os.getpid() and self.folder is not None:
            with self._lock:
                if self._process != os.getpid():
                    self._inherited = self._connection  # closing it would drop this process's locks
                    self._connect()
        return self._lock

    def _connect(self) -> None:
        self._process = os.getpid()
        try:
            self._connection = sqlite3.connect(
                ":memory:" if self.folder is None else self.folder / CATALOG,
                timeout=_PATIENCE,
                isolation_level=None,
                check_same_thread=False,
            )
        except sqlite3.Error as error:
            raise self._explained(error) from error

    def _prepare(self, folder: Path, create: bool) -> None:
        try:
            if folder.exists() and not folder.is_dir():
                raise StorageError(f"{folder} is a file, but an index is a folder: name another")
            if not (folder / CATALOG).exists():
                self._refuse_unless(create)
                folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            if create:
                raise self.unwritable(cause(error)) from error
            raise IndexNotFoundError(
                f"cannot open the index at {folder} ({cause(error)}): "
                "check its path and permissions"
            ) from error

    def _refuse_unless(self, create: bool) -> None:
        # A new catalog would disown the segments, and the next sweep would delete them.
        if self.folder and any(self.folder.glob(f"{SEGMENTS}/*.seg")):
            raise self.damaged("its catalog is missing or empty")
        if not create:
            raise self._not_found()

    def _not_found(self) -> IndexNotFoundError:
        return IndexNotFoundError(f"no index at {self.folder}: make one with 'haarpoon index PATH'")

    def _recipe(self, new: Mapping[str, Any] | None) -> dict[str, Any]:
        self.query("PRAGMA synchronous = FULL")
        self.query("PRAGMA cache_size = -32000")
        self.query("PRAGMA temp_store = MEMORY")  # or each long INSERT writes a journal of its own
        if not self.query("SELECT 1 FROM sqlite_master"):
            self._refuse_unless(new is not None)
            self.query("PRAGMA auto_vacuum = FULL")
            with self.transaction(write=True):
                if not self.query("SELECT 1 FROM sqlite_master"):
                    for statement in _SCHEMA.split(";"):
                        self.query(statement)
                    self.query("INSERT INTO settings VALUES (?)", [json.dumps(new)])
                    self.query(f"PRAGMA application_id = {_APPLICATION}")
                    self.query(f"PRAGMA user_version = {FORMAT}")
        if self.query("PRAGMA application_id") != [(_APPLICATION,)]:
            raise self.damaged("its catalog is another program's database")
        [(format,)] = self.query("PRAGMA user_version")
        if format != FORMAT:
            raise StorageError(
                f"the index at {self.folder} has format {format}, and this release reads "
                f"format {FORMAT}: upgrade haarpoon"
            )
        try:
            recipe = dict(json.loads(self.query("SELECT recipe FROM settings")[0][0]))
            if recipe.keys() != _SETTINGS[recipe["name"]]:
                raise ValueError
        except (ValueError, TypeError, LookupError) as error:
            raise self.damaged("its recipe cannot be read") from error
        return recipe

    def _explained(self, error: Exception) -> HaarpoonError:
        name = getattr(error, "sqlite_errorname", "")
        if name.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            return StorageError(
                f"another program has locked the index at {self.folder} for {_PATIENCE} seconds: "
                "stop it, or try again later"
            )
        if name == "SQLITE_READONLY_DBMOVED":
            return StorageError(f"the index at {self.folder} was moved or deleted: open it again")
        if name.startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY", "SQLITE_CANTOPEN")):
            return self.unwritable(str(error))
        return self.damaged(str(error))
