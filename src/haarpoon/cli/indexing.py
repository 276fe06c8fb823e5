"""The commands that keep an index: index, info, check and remove."""

from typing import Literal

import haarpoon
from haarpoon.cli.opening import opened
from haarpoon.cli.terminal import (
    Archives,
    Cluster,
    Exclude,
    IndexFolder,
    Json,
    Location,
    Status,
    Workers,
    emit,
    name_skipped,
    notice,
    say,
)
from haarpoon.errors import InputError
from haarpoon.places import index_folder
from haarpoon.report.text import counted, human_size


def index(
    *paths: Location,
    exclude: Exclude = (),
    archives: Archives = False,
    partial: bool = False,
    recipe: Literal["copies", "similar", "paper"] | None = None,
    theta: float | None = None,
    coefficients: int | None = None,
    bits: int | None = None,
    index: IndexFolder = None,
    workers: Workers = None,
    cluster: Cluster = None,
    json: Json = False,
) -> Status:
    """Bring the index up to date with these paths, reading only what is new or changed.

    Parameters
    ----------
    paths
        Folders, files, archives or s3:// prefixes.
    partial
        Also store local features, which find small crops, collages and any rotation.
    recipe
        For a new index: copies (the default), similar or paper.
    theta
        For the recipe paper: the quantizer's threshold. By default it is fitted.
    coefficients
        For the recipe paper: how many to keep, M. By default 102.
    bits
        For the recipe paper: bits of a label. By default 2.
    """
    if not paths:
        raise InputError("name what to index: haarpoon index FOLDER")
    with opened(
        index,
        create=True,
        workers=workers,
        cluster=cluster,
        recipe=recipe,
        theta=theta,
        coefficients=coefficients,
        bits=bits,
    ) as library:
        report = library.scan(paths, exclude=exclude, partial=partial, archives=archives)
    name_skipped(report.skipped)
    if json:
        emit(report)
    else:
        say(
            f"{report.added:,} added, {report.updated:,} updated, {report.unchanged:,} unchanged, "
            f"{report.removed:,} removed, {len(report.skipped):,} skipped"
        )
    if report.skipped and not report.added + report.updated + report.unchanged:
        notice("haarpoon: no picture could be read; see the reasons above")
        return Status.ERROR
    return Status.DONE


def info(*, index: IndexFolder = None, json: Json = False) -> Status:
    """Say what the index holds."""
    with haarpoon.Index(index_folder(index), create=False) as library:
        held = library.info()
    if json:
        emit(held)
    else:
        say((str(library.path), "bold"))
        say(f"{counted(held.pictures, 'picture')} in {human_size(held.bytes)}")
        say(f"recipe {held.recipe}, format {held.format}")
    return Status.DONE


def check(*, index: IndexFolder = None, workers: Workers = None, json: Json = False) -> Status:
    """Verify the index, and rebuild what can be derived again."""
    with opened(index, workers=workers) as library:
        report = library.check()
    if json:
        emit(report)
    else:
        for repair in report.repaired:
            say(("Repaired: ", "yellow"), repair)
        for lost in report.lost:
            say(("Lost: ", "red"), f"{lost.key}: {lost.reason}")
        say(f"The index is sound, with {counted(report.pictures, 'picture')}.")
    if report.lost:
        notice("haarpoon: damage cost the index some entries: index or add those pictures again")
    return Status.ERROR if report.lost else Status.DONE


def remove(*paths: Location, index: IndexFolder = None, json: Json = False) -> Status:
    """Forget pictures. No file is touched.

    Parameters
    ----------
    paths
        Folders, files, archives, s3:// prefixes, or keys given through the API.
    """
    if not paths:
        raise InputError("name what to forget: haarpoon remove PATH")
    removed, unknown = 0, []
    with haarpoon.Index(index_folder(index), create=False) as library:
        for path in paths:
            count = library.remove(path) or library.remove_paths(path)
            removed += count
            unknown += [] if count else [path]
    for path in unknown:
        notice(f"The index has nothing at {path}.")
    if json:
        emit({"removed": removed})
    else:
        say(f"Forgot {counted(removed, 'picture')}.")
    return Status.DONE
