"""Which of the copies that are marked to move may really go, as far as their places decide it."""

import os
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import PurePath

from haarpoon.cleaning.journal import holds_journal
from haarpoon.cleaning.listing import Row, row_of
from haarpoon.cleaning.quarantine import enclosing
from haarpoon.dupes.companions import identity, travel_with, why_it_stays
from haarpoon.results import Copy, Group, Move, Skipped


class Places:
    """The cleaned paths, the protected ones and the quarantines, however they are spelled."""

    def __init__(self, cleaned: Iterable[str], keep: Iterable[str], linked: set[str]) -> None:
        self._cleaned = {identity(path) for path in cleaned}
        self._protected = {identity(path) for path in keep}
        self._linked = linked
        self._marks: dict[PurePath, frozenset[str]] = {}

    def objection(self, row: Row) -> str | None:
        for path, whose in ((row.key, "it"), (row.keep, "the keeper")):
            if reason := _why_no_file(path):
                return f"{whose} {reason}"
        if reason := why_it_stays(row.key, row.keep):
            return reason
        copy, keeper = (PurePath(os.path.realpath(path)) for path in (row.key, row.keep))
        marks = self._marks_of(copy)
        if "protected" in marks:
            return "it is protected"
        if "quarantined" in marks | self._marks_of(keeper):
            return f"{'it' if 'quarantined' in marks else 'the keeper'} is in a quarantine"
        return self.tie(row.key)

    def tie(self, key: str) -> str | None:
        copy = PurePath(os.path.realpath(key))
        if self._cleaned and "cleaned" not in self._marks_of(copy):
            return f"it lies outside the given paths, in {copy.parent}"
        return "a symbolic link leads to it" if str(copy) in self._linked else None

    def _marks_of(self, path: PurePath) -> frozenset[str]:
        """Say which kinds of place a real path is, or lies in."""
        marks = frozenset[str]()
        for place in (*reversed(path.parents), path):
            if place not in self._marks:
                found = identity(str(place))
                kinds = {
                    "cleaned": found in self._cleaned,
                    "protected": found in self._protected,
                    "quarantined": holds_journal(place),
                }
                self._marks[place] = marks.union(filter(kinds.get, kinds))
            marks = self._marks[place]
        return marks


def link_targets(folders: Iterable[str]) -> set[str]:
    """Return the real paths of what the symbolic links under these folders lead to."""
    targets, waiting = set(), list(folders)
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                if entry.is_symlink():
                    targets.add(os.path.realpath(entry.path))
                elif entry.is_dir():
                    waiting.append(entry.path)
    return targets


def as_clean_would(groups: list[Group], roots: list[str]) -> list[Group]:
    """Unmark the copies that links tie down, or that links have led to outside the roots."""
    roots = [root for root in roots if os.path.exists(root)]
    if not roots or not any(copy.move for group in groups for copy in group.copies):
        return groups
    places = Places(roots, (), link_targets(roots))

    def marked(copy: Copy) -> Copy:
        reason = places.tie(copy.key) if copy.move else None
        return replace(copy, move=False, reason=reason) if reason else copy

    return [replace(group, copies=tuple(map(marked, group.copies))) for group in groups]


def triage(groups: list[Group], keep: list[str], stays: list[Skipped]) -> tuple[list[Row], int]:
    """Return the copies marked to move, and how many are left to the user's eye.

    The other true copies are added to `stays`, unless they are protected and so no news.
    """
    marked, for_review, protected = [], 0, {os.path.realpath(path) for path in keep}
    for group in groups:
        for copy in group.copies:
            if copy.move:
                marked.append(row_of(group, copy))
            elif protected and enclosing(os.path.realpath(copy.key), protected):
                continue
            elif copy.verdict in ("identical", "same"):
                stays.append(Skipped(copy.key, copy.reason or "it may be the better file"))
            else:
                for_review += 1
    return marked, for_review


def sift(rows: list[Row], objections: Iterable[str | None], stays: list[Skipped]) -> list[Row]:
    """Return the rows that meet no objection, and add the others to `stays`."""
    passed = []
    for row, reason in zip(rows, objections, strict=True):
        if reason:
            stays.append(Skipped(row.key, reason))
        else:
            passed.append(row)
    return passed


def once_each(rows: list[Row]) -> list[Row]:
    first: dict[str, Row] = {}
    for row in rows:
        first.setdefault(os.path.realpath(row.key), row)
    return list(first.values())


def lost_keepers(rows: list[Row]) -> Callable[[Row], str | None]:
    """Return the objection to a row whose keeper moves. In a ring of keepers, every file stays."""
    keeper_of = {os.path.realpath(row.key): os.path.realpath(row.keep) for row in rows}
    moves: dict[str, bool] = {}
    for file in keeper_of:
        chain: dict[str, None] = {}
        while file in keeper_of and file not in moves and file not in chain:
            chain[file] = None
            file = keeper_of[file]
        ring = file in chain
        for link in reversed(chain):
            moves[link] = not ring and not moves.get(keeper_of[link], False)
    return lambda row: None if moves[os.path.realpath(row.key)] else "the keeper is marked to move"


def planned_moves(rows: list[Row], pinned: Collection[str]) -> list[Move]:
    """List each copy, followed by the sidecars and videos that leave with it."""
    moves, leaving = [], set[str]()
    for row in rows:
        with suppress(OSError):  # gone meanwhile, which `apply` reports
            moves.append(Move(row.key, row.keep, row.verdict, os.path.getsize(row.key)))
            moves += [
                Move(companion, twin, "identical", os.path.getsize(companion))
                for companion, twin in travel_with(row.key, row.keep, leaving)
                if os.path.realpath(companion) not in pinned
            ]
        leaving.add(row.key)
    return moves


def _why_no_file(key: str) -> str | None:
    if not os.path.isabs(key):
        return "is not a file on this computer"
    if os.path.lexists(key):
        return None
    archived = any(os.path.isfile(key[:at]) for at, letter in enumerate(key) if letter == "!")
    return "is inside an archive" if archived else "is gone"
