"""The globs of `--exclude`."""

import fnmatch
import os
import re
from collections.abc import Iterable

from haarpoon.places import absolute


class Exclusions:
    """A glob with no separator matches names. One with a separator matches the end of a path
    below the root, or a whole path. Letter case does not count.

    >>> globs = Exclusions(["*.png", "2019/raw/"])
    >>> [globs.match(path, b"/a") for path in (b"/a/b/C.PNG", b"/a/2019/raw", b"/a/raw")]
    [True, True, False]
    """

    def __init__(self, globs: Iterable[str]) -> None:
        cleaned = [glob.replace("/", os.sep).rstrip(os.sep) for glob in globs]
        paths = [glob for glob in cleaned if os.sep in glob]
        ends = [os.path.join("*", re.sub(r"^\*+[/\\]", "", glob)) for glob in paths]
        self._name = _pattern(glob for glob in cleaned if os.sep not in glob)
        whole = [absolute(glob) for glob in paths if not glob.startswith("*")]
        self._end, self._whole = _pattern(ends), _pattern(whole)
        self._any = bool(cleaned)

    def __bool__(self) -> bool:
        return self._any

    def match(self, path: bytes, root: bytes) -> bool:
        whole, below = os.fsdecode(path), os.fsdecode(path[len(root.rstrip(b"/\\")) :])
        name = os.path.basename(whole)
        return bool(self._name.match(name) or self._end.match(below) or self._whole.match(whole))

    def match_any_part(self, name: bytes) -> bool:
        """Match a name in an archive or under a prefix, and each folder that it lies in."""
        parts = [b"", *name.split(b"/")]
        paths = (os.fsencode(os.sep).join(parts[:end]) for end in range(2, len(parts) + 1))
        return any(self.match(path, b"") for path in paths)


def _pattern(globs: Iterable[str]) -> re.Pattern[str]:
    return re.compile("|".join(map(fnmatch.translate, globs)) or "(?!)", re.IGNORECASE)
