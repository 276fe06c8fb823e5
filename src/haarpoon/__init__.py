"""Reverse image search and duplicate finder. The papers' parts are in `paper1` and `paper2`."""

import importlib
from typing import TYPE_CHECKING, Any

from haarpoon.entries import Entry, Kind
from haarpoon.errors import (
    CleanupError,
    ClusterError,
    DamagedIndexError,
    HaarpoonError,
    IndexNotFoundError,
    InputError,
    MissingDecoderError,
    MissingExtraError,
    NotAPictureError,
    PictureError,
    SourceError,
    StorageError,
    TooLargeError,
)
from haarpoon.results import (
    CheckReport,
    Comparison,
    Copy,
    Group,
    Info,
    Match,
    Move,
    ScanReport,
    Skipped,
    Transform,
)

if TYPE_CHECKING:
    from haarpoon.cleanup import list_runs, open_run, plan_cleanup
    from haarpoon.index import Index
    from haarpoon.jobs.comparison import compare

__version__ = "0.2.0"
__all__ = [
    "CheckReport",
    "CleanupError",
    "ClusterError",
    "Comparison",
    "Copy",
    "DamagedIndexError",
    "Entry",
    "Group",
    "HaarpoonError",
    "Index",
    "IndexNotFoundError",
    "Info",
    "InputError",
    "Kind",
    "Match",
    "MissingDecoderError",
    "MissingExtraError",
    "Move",
    "NotAPictureError",
    "PictureError",
    "ScanReport",
    "Skipped",
    "SourceError",
    "StorageError",
    "TooLargeError",
    "Transform",
    "compare",
    "list_runs",
    "open_run",
    "plan_cleanup",
]

# Loaded on first use, so that `haarpoon --help` pays for none of them.
_HOMES = {"Index": "index", "compare": "jobs.comparison"}
_HOMES |= dict.fromkeys(("list_runs", "open_run", "plan_cleanup"), "cleanup")


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(importlib.import_module(f"haarpoon.{_HOMES[name]}"), name)
    if name in ("paper1", "paper2"):
        return importlib.import_module(f"haarpoon.{name}")
    raise AttributeError(f"module 'haarpoon' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
