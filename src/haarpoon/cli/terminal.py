"""What all commands share: options, output, notices and progress bars."""

from __future__ import annotations

import functools
import logging
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from haarpoon.report.records import line, record
from haarpoon.report.text import visible
from haarpoon.results import Skipped

if TYPE_CHECKING:
    from rich.console import Console

    from haarpoon.workers import Progress

    Location = str
else:
    # It arrives as typed, for a Path would spoil "" and "s3://". Path only makes Tab offer files.
    Location = Annotated[str | Path, Parameter(metavar="PATH")]

IndexFolder = Annotated[
    Location | None,
    Parameter(
        name="--index", help="The index's folder. Else HAARPOON_INDEX, else your data folder."
    ),
]
Json = Annotated[bool, Parameter(name="--json", help="Write JSON Lines.")]
Workers = Annotated[int | None, Parameter(help="How many threads. By default, one for each core.")]
Exclude = Annotated[
    tuple[str, ...],
    Parameter(metavar="GLOB", help="Leave out files and folders that match this glob. Repeatable."),
]
Archives = Annotated[bool, Parameter(help="Also open the zip, tar and Parquet files in folders.")]
Cluster = Annotated[
    str | None, Parameter(metavar="ADDRESS", help="Work on the Dask cluster at this address.")
]
MinScore = Annotated[float, Parameter(help="List only scores of at least this, from 0 to 1.")]
Html = Annotated[Location | None, Parameter(help="Also write a page with thumbnails to this file.")]

# Text, or text and its Rich style.
Part = str | tuple[str, str]


class Status(IntEnum):
    DONE = 0
    NO_COPY = 1
    COPY_FOUND = 1  # for --check
    ERROR = 2


def say(*parts: Part) -> None:
    """Print one line of results. Whatever it holds stays text."""
    styled = [(part, "") if isinstance(part, str) else part for part in parts]
    if sys.stdout.isatty():
        from rich.text import Text

        text = Text.assemble(*((visible(text), style) for text, style in styled))
        _console(stderr=False).print(text, soft_wrap=True)
    else:
        print(visible("".join(text for text, _ in styled)))


def emit(result: Any) -> None:
    """Print a result dataclass, or a dictionary of plain values, as one line of JSON."""
    print(line(result if isinstance(result, dict) else record(result)))


def notice(message: str) -> None:
    print(visible(message), file=sys.stderr)


def name_skipped(skipped: Iterable[Skipped]) -> None:
    for each in skipped:
        notice(f"Skipped {each.key}: {each.reason}")


class Notices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        notice(record.getMessage())


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """Show the current stage with its rate and time left, if standard error is a terminal."""
    if not sys.stderr.isatty():
        yield lambda stage, done, total: None
        return
    from rich import progress

    columns = progress.BarColumn(), progress.MofNCompleteColumn(), "{task.fields[rate]}"
    bars = progress.Progress(
        "{task.description}",
        *columns,
        progress.TimeRemainingColumn(),
        console=_console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        refresh_per_second=5,
    )

    def show(stage: str, done: int, total: int | None) -> None:
        task = next(iter(bars.tasks), None)
        if task and task.description == stage and done >= task.completed and total == task.total:
            bars.update(task.id, completed=done, rate=f"{task.speed or 0:,.0f}/s")
            return
        if task:
            bars.remove_task(task.id)
        bars.add_task(stage, total=total, completed=done, rate="")

    with bars:
        yield show


@functools.cache
def _console(*, stderr: bool) -> Console:
    from rich.console import Console

    # One console for both keeps results from tearing a bar.
    if not stderr and sys.stderr.isatty():
        return _console(stderr=True)
    return Console(stderr=stderr, highlight=False)
