"""Plan a cleanup, and find its run again: what `clean` and `undo` do, for Python."""

import os
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any

from haarpoon.cleaning import selection
from haarpoon.cleaning.history import History
from haarpoon.cleaning.listing import Listing, Row, read_listing
from haarpoon.cleaning.plan import Plan, Task, changed
from haarpoon.cleaning.quarantine import roots_for
from haarpoon.cleaning.runs import Run, Undone, find_run, listed_runs
from haarpoon.errors import InputError
from haarpoon.places import PathLike, absolute, index_folder
from haarpoon.results import Skipped
from haarpoon.sources.locations import is_archive, is_remote, locations_of
from haarpoon.workers import Progress, no_progress, ordered_map

if TYPE_CHECKING:
    from haarpoon.index import Index

__all__ = ["Plan", "Run", "Undone", "list_runs", "open_run", "plan_cleanup"]

Paths = Iterable[PathLike] | str | os.PathLike[str]


def plan_cleanup(
    *paths: Paths,
    keep: Paths = (),
    to: "PathLike | None" = None,
    listing: Listing | None = None,
    index: "Index | PathLike | None" = None,
    workers: int | None = None,
    exclude: Iterable[str] = (),
    progress: Progress = no_progress,
    on_skip: Callable[[Skipped], None] | None = None,
) -> Plan:
    """Find the redundant files under `paths`. Nothing moves until the plan's `apply` is called.

    Files under `keep` may be keepers, and never move. `to` places the quarantine. With a
    `listing` (the output of `dupes`, or its groups), the copies marked `move` are taken instead,
    whatever their verdict. `index` is only a cache and the place of the list of runs.
    `on_skip` hears of the files that cannot be read, which are logged otherwise.
    """
    stays: list[Skipped] = []
    cleaned = _cleanable([path for each in paths for path in _listed(each)], stays)
    protected = [_existing(path) for path in _listed(keep or ())]
    if not cleaned and listing is None:
        raise InputError("nothing to clean: give a folder, or a listing made by 'haarpoon dupes'")
    quarantine = None if to is None else os.path.realpath(absolute(to))
    if quarantine and os.path.exists(quarantine) and not os.path.isdir(quarantine):
        raise InputError(f"{quarantine} is a file: give a folder for the quarantine")
    real = [os.path.realpath(path) for path in cleaned]
    options = {"workers": workers, "progress": progress} | ({"on_skip": on_skip} if on_skip else {})
    with _opened(index, options) as library:
        distinct = library.distinct_pairs()
        if listing is None:
            groups = library.duplicates(cleaned, protected, keep=protected, exclude=exclude)
            marked, for_review = selection.triage(groups, protected, stays)
        else:
            rows = read_listing(listing)
            marked = [row for row in rows if row.move]
            for_review = len(rows) - len(marked)
    tops = real or _around(marked)
    linked = selection.link_targets({*tops, *protected}) if marked else set()
    places = selection.Places(real, protected, linked)
    marked = selection.sift(marked, map(places.objection, marked), stays)
    marked = selection.sift(marked, (_distinction(row, distinct) for row in marked), stays)
    if by_hand := listing is not None:
        marked = selection.sift(marked, ordered_map(changed, marked, workers), stays)
    marked = selection.once_each(marked)
    marked = selection.sift(marked, map(selection.lost_keepers(marked), marked), stays)
    roots = roots_for({os.path.realpath(row.key) for row in marked}, tops, one=bool(quarantine))
    pinned = linked.union(map(os.path.realpath, protected))
    task = Task(marked, roots, pinned, by_hand, quarantine, _history(index), workers)
    return Plan(tuple(selection.planned_moves(marked, pinned)), tuple(stays), for_review, task)


def open_run(run: "PathLike | None" = None, *, index: "Index | PathLike | None" = None) -> Run:
    """Open a run by its name or its folder in the quarantine, or else the latest with files."""
    return find_run(None if run is None else os.fspath(run), _history(index))


def list_runs(*, index: "Index | PathLike | None" = None) -> list[Run]:
    """List the runs whose files are still in their quarantine, the latest first."""
    return list(listed_runs(_history(index)))


def _listed(paths: Paths) -> list[str]:
    return [
        os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)
    ]


def _existing(path: str) -> str:
    """Make a path absolute. A mistyped one must not quietly protect or clean nothing."""
    if not os.path.exists(absolute(path)):
        locations_of([path])  # refuses a URL without showing its secrets
        raise InputError(f"there is no file or folder {path}: check the path")
    return absolute(path)


def _cleanable(paths: list[str], stays: list[Skipped]) -> list[str]:
    """Return the paths that files can be moved out of, and add the others to `stays`."""
    found = []
    for path in paths:
        if is_remote(locations_of([path])[0]):
            stays.append(Skipped(path, "it is in an object store, where no move can be undone"))
        elif is_archive(os.fsencode(_existing(path))):
            stays.append(Skipped(path, "it is an archive, which clean never rewrites"))
        else:
            found.append(_existing(path))
    if stays and not found:
        key, reason = stays[0].key, stays[0].reason
        raise InputError(f"cannot clean {key}: {reason}; 'haarpoon dupes' lists its copies")
    return found


def _around(rows: list[Row]) -> list[str]:
    """Guess the folders that a listing was made from."""
    named = {path for row in rows for path in (row.key, row.keep) if os.path.isabs(path)}
    files = {os.path.realpath(path) for path in named if os.path.isfile(path)}
    return sorted(set(roots_for(files, (), one=False).values()))


def _history(index: "Index | PathLike | None") -> History:
    given = index if isinstance(index, str | os.PathLike | None) else index.path
    return History(index_folder(given))


def _opened(
    index: "Index | PathLike | None", options: dict[str, Any]
) -> "AbstractContextManager[Index]":
    from haarpoon.index import Index

    return nullcontext(index) if isinstance(index, Index) else Index.if_present(index, **options)


def _distinction(row: Row, distinct: set[tuple[bytes, bytes]]) -> str | None:
    pair = tuple(sorted(map(bytes.fromhex, (row.digest, row.keep_digest))))
    return "it was marked as no duplicate of the keeper" if pair in distinct else None
