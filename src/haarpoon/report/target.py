"""Where a page may be written. Light enough to ask before the work, and not after it."""

import os

from haarpoon.errors import InputError
from haarpoon.places import PathLike, absolute
from haarpoon.report.text import visible
from haarpoon.sources.locations import named_like_an_archive


def page_at(given: str | None) -> str | None:
    """Return the checked, absolute path of a page, if one is asked for."""
    if given is None:
        return None
    check_target(path := absolute(given))
    return path


def check_target(path: PathLike) -> None:
    """Refuse to write over pictures, as `search --html a.jpg b.jpg` would."""
    if not (os.path.isfile(path) and os.access(path, os.R_OK)):
        return
    from haarpoon.imaging.formats import HEAD_BYTES, sniff

    name, archive = os.fspath(path), named_like_an_archive(os.fsencode(path))
    with open(path, "rb") as file:
        if archive or sniff(file.read(HEAD_BYTES), name):
            what = "an archive" if archive else "a picture"
            raise InputError(f"{visible(name)} is {what}: give the page a name like report.html")
