"""The list of runs in the index folder. It only finds them: a run folder is enough for `undo`."""

import logging
import os
from contextlib import AbstractContextManager, suppress

from haarpoon.cleaning.journal import append_line, read_lines
from haarpoon.cleaning.turns import turn

HISTORY_NAME = "cleanups.jsonl"


class History:
    """A list that cannot be read is empty, and one that cannot be written fails nothing."""

    def __init__(self, index_folder: str | os.PathLike[str]) -> None:
        self._path = os.path.join(os.path.abspath(index_folder), HISTORY_NAME)

    def turn(self) -> AbstractContextManager[None]:
        """Wait for the other runs and undos of this list."""
        return turn(f"{self._path}.lock")

    def add(self, run: str, folder: str) -> None:
        try:
            os.makedirs(os.path.dirname(self._path), exist_ok=True)
            append_line(self._path, {"run": run, "folder": folder}, create=True)
        except OSError as error:
            message = "Cannot list the run in %s (%s): to undo it, give its folder."
            logging.getLogger("haarpoon").warning(message, self._path, error.strerror)

    def close(self, run: str) -> None:
        """Note that nothing of a run is left to put back."""
        with suppress(OSError):
            append_line(self._path, {"run": run, "closed": True})

    def runs(self) -> dict[str, list[str]]:
        """Return the folders of each run that is not closed, the oldest run first."""
        runs: dict[str, list[str]] = {}
        with suppress(OSError):
            for line in read_lines(self._path):
                run = str(line.get("run"))
                if line.get("closed"):
                    runs.pop(run, None)
                elif "folder" in line:
                    runs.setdefault(run, []).append(str(line["folder"]))
        return runs
