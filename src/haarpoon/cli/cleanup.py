"""The commands that touch picture folders: clean and undo."""

import os
import shlex
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import haarpoon
from haarpoon.cli.terminal import (
    Exclude,
    IndexFolder,
    Json,
    Location,
    Status,
    Workers,
    emit,
    name_skipped,
    notice,
    progress_bar,
    say,
)
from haarpoon.errors import InputError
from haarpoon.report.text import counted, human_size
from haarpoon.results import Move, Skipped

if TYPE_CHECKING:
    from haarpoon.cleanup import Run


def clean(
    *paths: Location,
    apply: bool = False,
    keep: tuple[Location, ...] = (),
    to: Location | None = None,
    listing: Annotated[Location | None, Parameter(name="--from", allow_leading_hyphen=True)] = None,
    exclude: Exclude = (),
    index: IndexFolder = None,
    workers: Workers = None,
    json: Json = False,
) -> Status:
    """Show which files are redundant, or move them to a quarantine. Nothing is ever deleted.

    Parameters
    ----------
    paths
        Folders or files, looked at as they are now.
    apply
        Move the files, each after checking it once more against the file that stays.
    keep
        Search this folder too, but move nothing out of it. Repeatable.
    to
        Put the quarantine in this folder, and not at the top of the cleaned one.
    listing
        Move the copies marked "move" in this CSV or JSON Lines from dupes; - is standard input.
    """
    with progress_bar() as progress:
        plan = haarpoon.plan_cleanup(
            paths,
            keep=keep,
            to=to,
            listing=sys.stdin.buffer if listing == "-" else listing,
            index=index,
            workers=workers,
            exclude=exclude,
            progress=progress,
            on_skip=lambda skipped: name_skipped([skipped]),
        )
        try:
            run = plan.apply(progress=progress) if apply else None
        except KeyboardInterrupt:
            notice("'haarpoon undo --list' shows what was moved so far.")
            raise
    moves = run.moves if run else plan.moves
    _show_moves(moves, json)
    _name("Stays", (*plan.stays, *(run.stays if run else ())))
    tell = notice if json else say
    if plan.for_review and listing is None:
        copies = counted(plan.for_review, "copy is", "copies are")
        tell(f"{copies} turned, edited or unchecked: review with 'haarpoon dupes --html FILE'.")
    if run and moves:
        tell(f"Moved {_amount(moves)} to {', '.join(run.folders)}")
        those = "that folder" if len(run.folders) == 1 else "those folders"
        tell(f"The space comes back when you delete {those}. Until then, you can put them back:")
        tell(f"  haarpoon undo {_quoted(run.folders[0])}")
    elif moves:
        tell(f"Would move {_amount(moves)} to a quarantine. Add --apply to do so.")
        tell("The space comes back when you delete the quarantine.")
    elif not (run and run.failures):
        tell("Nothing to move.")
    if run and run.failures:
        _name("Cannot move", run.failures)
        files = counted(len(run.failures), "file")
        notice(f"haarpoon: {files} stayed in place: mend the cause, or give --to another folder")
        return Status.ERROR
    return Status.DONE


def undo(
    run: Location | None = None,
    /,
    *,
    listed: Annotated[bool, Parameter(name="--list")] = False,
    index: IndexFolder = None,
    json: Json = False,
) -> Status:
    """Put back the files that clean has moved. Nothing is overwritten.

    Parameters
    ----------
    run
        A run's folder in the quarantine, or its name. By default, the latest run.
    listed
        Show the runs that can be undone, the latest first.
    """
    if listed:
        if run is not None:
            raise InputError("give a run or --list, not both")
        _show_runs(haarpoon.list_runs(index=index), json)
        return Status.DONE
    with progress_bar() as progress:
        undone = haarpoon.open_run(run, index=index).undo(progress=progress)
    for move in undone.restored:
        if json:
            emit({"key": move.key, "bytes": move.bytes, "restored_from": move.moved_to})
        else:
            say(("restored", "green"), f"  {move.key}")
    _name("Notice on", undone.notices)
    (notice if json else say)(f"Restored {_amount(undone.restored)}.")
    if undone.failures:
        _name("Cannot restore", undone.failures)
        files = counted(len(undone.failures), "file")
        notice(f"haarpoon: {files} stayed in the quarantine: mend the cause and undo again")
        return Status.ERROR
    return Status.DONE


def _show_moves(moves: Sequence[Move], json: bool) -> None:
    by_keeper: dict[str, list[Move]] = {}
    for move in moves:
        if json:
            emit(move)
        else:
            by_keeper.setdefault(move.keep, []).append(move)
    for keeper, copies in by_keeper.items():
        say(("keep     ", "bold"), (keeper, "bold"))
        for move in copies:
            action = "moved" if move.moved_to else "move ", "green"
            say(
                "  ",
                action,
                f"  {move.key}",
                (f"  ({move.verdict}, {human_size(move.bytes)})", "dim"),
            )
    if by_keeper:
        say()


def _show_runs(runs: "list[Run]", json: bool) -> None:
    for run in runs:
        if json:
            size = {"files": len(run.moves), "bytes": run.bytes}
            emit({"run": run.name, "folders": list(run.folders), **size})
        else:
            say((run.name, "bold"), f"  {_amount(run.moves)}  ", (", ".join(run.folders), "dim"))
    if not runs and not json:
        say("No run to undo.")


def _name(words: str, files: Iterable[Skipped]) -> None:
    sys.stdout.flush()  # keeps the order where both outputs go to one file
    for file in files:
        notice(f"{words} {file.key}: {file.reason}")


def _amount(moves: Sequence[Move]) -> str:
    return f"{counted(len(moves), 'file')} ({human_size(sum(move.bytes for move in moves))})"


def _quoted(path: str) -> str:
    return f'"{path}"' if os.name == "nt" else shlex.quote(path)
