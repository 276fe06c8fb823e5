"""The dupes command."""

import sys
from typing import Literal

from haarpoon.cli import showing
from haarpoon.cli.opening import opened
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
    name_skipped,
    notice,
)
from haarpoon.errors import InputError
from haarpoon.report.target import page_at
from haarpoon.report.text import counted
from haarpoon.results import Skipped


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
    page = page_at(html)
    skipped: list[Skipped] = []
    with opened(
        index,
        optional=bool(paths or against),
        workers=workers,
        cluster=cluster,
        on_skip=skipped.append,
    ) as library:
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
        if page:
            from haarpoon.report.pages import keys_in, write_groups

            shown = library.originals(cached=bool(paths)).expecting(keys_in(groups))
            write_groups(page, groups, shown, workers=workers)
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
