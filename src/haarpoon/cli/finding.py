"""The commands that find copies: search, dupes and compare."""

import os
import sys
from typing import Annotated, Literal

from cyclopts import Parameter

import haarpoon
from haarpoon.cli import showing
from haarpoon.cli.terminal import (
    Archives,
    Cluster,
    Exclude,
    Html,
    IndexFolder,
    Json,
    Location,
    MinScore,
    Status,
    Workers,
    emit,
    hushed,
    name_skipped,
    notice,
    progress_bar,
)
from haarpoon.errors import InputError, PictureError
from haarpoon.places import absolute, index_folder
from haarpoon.report.records import record
from haarpoon.report.text import counted
from haarpoon.results import Match, Skipped

STANDARD_INPUT = "-"


def search(
    *images: Location,
    within: Annotated[tuple[Location, ...], Parameter(name="--in")] = (),
    similar: bool = False,
    limit: int | None = None,
    min_score: MinScore = 0.0,
    archives: Archives = False,
    html: Html = None,
    index: IndexFolder = None,
    workers: Workers = None,
    cluster: Cluster = None,
    json: Json = False,
) -> Status:
    """List the copies of each picture, best first.

    Parameters
    ----------
    images
        Pictures or their keys; folders, archives or s3:// prefixes of them; - for standard input.
    within
        Search this path as it is now, instead of the index. Repeatable.
    similar
        Fill the list with the nearest pictures that are not copies.
    limit
        List at most this many. By default every copy, or 20 with --similar.
    """
    if not images:
        raise InputError("name a picture to search for: haarpoon search IMAGE")
    _check_page(html)
    piped = sys.stdin.buffer.read((2 << 30) + 1) if STANDARD_INPUT in images else b""
    searches: list[tuple[str, bytes | None, list[Match]]] = []
    answered = found = alone = False
    with progress_bar() as progress:
        options = {"workers": workers, "cluster": hushed(cluster), "progress": progress}
        opened = haarpoon.Index.if_present if within else _existing
        with opened(index_folder(index), on_skip=lambda s: name_skipped([s]), **options) as library:
            answers = library.search_paths(
                [(name, piped) if name == STANDARD_INPUT else name for name in images],
                limit=limit,
                similar=similar,
                min_score=min_score,
                within=within,
                archives=archives,
                with_data=bool(html),
            )
            for name, matches, named, data in answers:
                if isinstance(matches, PictureError):
                    alone = named and len(images) == 1
                    if json:
                        emit({"query": name, "error": str(matches)})
                    notice(f"{'haarpoon:' if alone else 'Skipped'} {name}: {matches}")
                    continue
                answered, found = True, found or any(match.is_copy for match in matches)
                if json:
                    emit({"query": name, "matches": [record(match) for match in matches]})
                else:
                    showing.matches(name, matches)
                if html:
                    searches.append((name, data, matches))
            if html and answered:
                from haarpoon.report.pages import write_matches

                keys = (match.key for *_, matches in searches for match in matches)
                shown = library.originals(cached=bool(within)).expecting(keys)
                write_matches(absolute(html), searches, shown, workers=workers)
    if not answered:
        if not alone:
            notice("haarpoon: found no picture to search for that could be read")
        return Status.ERROR
    return Status.DONE if found else Status.NO_COPY


def dupes(
    *paths: Location,
    against: tuple[Location, ...] = (),
    only: Literal["identical", "same"] | None = None,
    min_score: MinScore = 0.0,
    quick: bool = False,
    partial: bool = False,
    keep: tuple[Location, ...] = (),
    exclude: Exclude = (),
    check: bool = False,
    csv: bool = False,
    archives: Archives = False,
    html: Html = None,
    index: IndexFolder = None,
    workers: Workers = None,
    cluster: Cluster = None,
    json: Json = False,
) -> Status:
    """List groups of copies under these paths, or in the whole index.

    Parameters
    ----------
    paths
        Folders, files, archives or s3:// prefixes, looked at as they are now.
    against
        List only pictures that have a copy under this path. Repeatable.
    only
        List only copies that are identical, or at least the same.
    quick
        Skip the pixel check.
    partial
        Also find small crops, collages and any rotation, by local features.
    keep
        Also search this folder, and prefer its files as keepers, as clean --keep does. Repeatable.
    check
        Exit with 1 if there is any copy, and with 2 if a file cannot be read.
    csv
        Write CSV, one row a copy.
    """
    if csv and json:
        raise InputError("choose one of --csv and --json")
    _check_page(html)
    skipped: list[Skipped] = []
    with progress_bar() as progress:
        options = {"workers": workers, "progress": progress, "on_skip": skipped.append}
        opened = haarpoon.Index.if_present if paths or against else _existing
        with opened(index_folder(index), cluster=hushed(cluster), **options) as library:
            try:
                groups = library.duplicates(
                    paths,
                    against=against,
                    only=only,
                    min_score=min_score,
                    quick=quick,
                    partial=partial,
                    keep=keep,
                    exclude=exclude,
                    archives=archives,
                )
            finally:
                name_skipped(skipped)
            if html:
                from haarpoon.report.pages import write_groups

                keys = (key for g in groups for key in (g.keep, *(c.key for c in g.copies)))
                shown = library.originals(cached=bool(paths)).expecting(keys)
                write_groups(absolute(html), groups, shown, workers=workers)
    if csv:
        from haarpoon.cleaning.listing import write_csv

        write_csv(groups, sys.stdout)
    elif json:
        for group in groups:
            emit(group)
    else:
        showing.groups(groups)
    if skipped:
        notice(f"Skipped {counted(len(skipped), 'file')}.")
    if check and skipped:
        return Status.ERROR
    return Status.COPY_FOUND if check and groups else Status.DONE


def compare(
    a: Location,
    b: Location,
    /,
    *,
    picture: Location | None = None,
    index: Annotated[str | None, Parameter(show=False)] = None,
    workers: Annotated[int | None, Parameter(show=False)] = None,
    json: Json = False,
) -> Status:
    """Give the verdict on two pictures. No index is needed.

    Parameters
    ----------
    a
        The first picture: a file, an s3:// object, or ARCHIVE!MEMBER.
    b
        The second picture. The transform and region say how it shows the first.
    picture
        Draw them aligned in this file, with the differences marked.
    """
    comparison = haarpoon.compare(a, b, picture=picture)
    if json:
        emit(comparison)
    else:
        showing.comparison(comparison)
    return Status.NO_COPY if comparison.verdict == "different" else Status.DONE


def _check_page(html: str | None) -> None:
    """Refuse a bad name before the work, not after it."""
    if html is not None:
        from haarpoon.report.pages import check_target

        check_target(absolute(html))


def _existing(folder: "os.PathLike[str]", **options: object) -> "haarpoon.Index":
    return haarpoon.Index(folder, create=False, **options)  # type: ignore[arg-type]
