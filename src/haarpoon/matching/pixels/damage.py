"""Signs that a file which still decodes was cut short or garbled."""

from haarpoon.arrays import Bytes
from haarpoon.errors import PictureError
from haarpoon.imaging.formats import identify
from haarpoon.imaging.jpeg import END, read_header
from haarpoon.matching.pixels.scans import Scans

_FILLER = 128  # what libjpeg paints where the data ran out


def is_cut_short(scans: Scans, stored: Bytes) -> bool:
    """The quick test, given the file's pixels with no orientation applied."""
    filled = (stored[-1] == _FILLER).all() and not (stored[0] == _FILLER).all()
    return _lacks_its_end(scans.data) or bool(filled and scans.broken())


def is_damaged(scans: Scans) -> bool:
    """Also read a JPEG's coded data, since its decoder passes over flaws in silence."""
    return _lacks_its_end(scans.data) or scans.broken()


def _lacks_its_end(data: bytes) -> bool:
    format = identify(data)
    if format != "JPEG":
        return format == "PNG" and data.rfind(b"IEND\xaeB`\x82") < 0
    try:
        return data.rfind(END) < read_header(data).first_scan
    except PictureError:
        return True
