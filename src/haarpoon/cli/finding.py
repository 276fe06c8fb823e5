"""The commands that start from given pictures: search and compare."""

import sys
from typing import Annotated

from cyclopts import Parameter

import haarpoon
from haarpoon.cli import showing
from haarpoon.cli.opening import opened
from haarpoon.cli.terminal import (
    Archives,
    Cluster,
    Html,
    IndexFolder,
    Json,
    Location,
    MinScore,
    Status,
    Workers,
    emit,
    name_skipped,
    notice,
)
from haarpoon.errors import InputError, PictureError
from haarpoon.report.records import record
from haarpoon.report.target import page_at
from haarpoon.results import Match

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
    from haarpoon.imaging.inputs import read_stream

    if not images:
        raise InputError("name a picture to search for: haarpoon search IMAGE")
    page = page_at(html)
    piped = read_stream(sys.stdin.buffer) if STANDARD_INPUT in images else b""
    searches: list[tuple[str, bytes | None, list[Match]]] = []
    answered = found = alone = False
    with opened(
        index,
        optional=bool(within),
        workers=workers,
        cluster=cluster,
        on_skip=lambda skipped: name_skipped([skipped]),
    ) as library:
        answers = library.search_paths(
            [(name, piped) if name == STANDARD_INPUT else name for name in images],
            limit=limit,
            similar=similar,
            min_score=min_score,
            within=within,
            archives=archives,
            with_data=bool(page),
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
            if page:
                searches.append((name, data, matches))
        if page and answered:
            from haarpoon.report.pages import write_matches

            keys = (match.key for *_, matches in searches for match in matches)
            shown = library.originals(cached=bool(within)).expecting(keys)
            write_matches(page, searches, shown, workers=workers)
    if not answered:
        if not alone:
            notice("haarpoon: found no picture to search for that could be read")
        return Status.ERROR
    return Status.DONE if found else Status.NO_COPY


def compare(
    a: Location,
    b: Location,
    /,
    *,
    picture: Location | None = None,
    # Unused, but taken, so that a script can pass it the options of search and dupes.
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
