"""The command line. Commands parse, call the library and format; `main` words their errors."""

import gc
import io
import logging
import os
import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from haarpoon import __version__
from haarpoon.cli import cleanup, dupes, finding, indexing, serve
from haarpoon.cli.terminal import Notices, Status, notice
from haarpoon.errors import HaarpoonError, cause

_INTERRUPTED, _PIPE_CLOSED = 130, 141  # as a shell reports those signals

app = App(
    name="haarpoon",
    help="Find where else a picture is, and which pictures are the same.",
    version=__version__,
    default_parameter=Parameter(negative=(), json_list=False, show_default=False),
    result_action="return_value",
    suppress_keyboard_interrupt=False,
)
app.register_install_completion_command()
_COMMANDS: tuple[Callable[..., object], ...] = (
    dupes.dupes,
    indexing.index,
    finding.search,
    finding.compare,
    cleanup.clean,
    cleanup.undo,
    serve.serve,
    indexing.info,
    indexing.check,
    indexing.remove,
)
for _place, _command in enumerate(_COMMANDS):
    app.command(_command, sort_key=_place)


def main(arguments: Sequence[str] | None = None) -> int:
    log, notices = logging.getLogger("haarpoon"), Notices()
    log.setLevel(logging.INFO)
    log.addHandler(notices)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Windows would write to a file or a pipe in a code page that cannot spell every name.
        encoding = None if os.environ.get("PYTHONIOENCODING") else sys.getfilesystemencoding()
        sys.stdout.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        status = app(arguments, exit_on_error=False, print_error=False)
        sys.stdout.flush()
        return int(status or Status.DONE)
    except CycloptsError as error:
        notice(f"haarpoon: {' '.join(str(error).split())} See 'haarpoon --help'.")
    except HaarpoonError as error:
        notice(f"haarpoon: {error}")
    except MemoryError:
        notice("haarpoon: out of memory: try fewer --workers")
    except KeyboardInterrupt:
        notice("haarpoon: interrupted. What was done is kept, and the next run goes on from there.")
        return _INTERRUPTED
    except OSError as error:
        _flush_or_drop_output()
        if isinstance(error, BrokenPipeError):
            return _PIPE_CLOSED
        place = os.fsdecode(error.filename) if error.filename else "the output"
        notice(f"haarpoon: cannot use {place}: {cause(error)}")
    finally:
        log.removeHandler(notices)
    return Status.ERROR


def _flush_or_drop_output() -> None:
    try:
        sys.stdout.flush()
    except OSError:  # It would fail again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def run() -> None:
    """The installed command."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:  # closed by the shell
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    # BLAS would start a thread on each core, only to spin beside haarpoon's own.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports and scans make many objects and little garbage.
    gc.set_threshold(100_000, 50, 100)
    status = main()
    gc.freeze()  # spares the exit a collection of everything
    sys.exit(status)
