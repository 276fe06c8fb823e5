"""Opens the index as the commands do."""

from __future__ import annotations

import logging
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import haarpoon
from haarpoon.cli.terminal import progress_bar
from haarpoon.places import index_folder


@contextmanager
def opened(
    folder: str | None, *, optional: bool = False, cluster: str | None = None, **options: Any
) -> Iterator[haarpoon.Index]:
    """Open it with a progress bar. A command that was given paths finds it `optional`."""
    if cluster is not None:
        _hush_dask()
    with progress_bar() as progress:
        options |= {"cluster": cluster, "progress": progress}
        if optional:
            library = haarpoon.Index.if_present(folder, **options)
        else:
            library = haarpoon.Index(index_folder(folder), **{"create": False, **options})
        with library:
            yield library


def _hush_dask() -> None:
    """Keep Dask from logging tracebacks: the command's own error says what happened."""
    with suppress(ImportError):
        import distributed  # noqa: F401  (It sets up its log on import.)

    for name in "distributed", "distributed.client":
        dask = logging.getLogger(name)
        dask.handlers, dask.propagate = [logging.NullHandler()], False
