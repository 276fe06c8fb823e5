"""Signs that a file which still decodes was cut short or garbled."""

from haarpoon.errors import PictureError
from haarpoon.imaging.formats import identify
from haarpoon.imaging.jpeg import END, read_header
from haarpoon.matching.pixels.scans import Scans


def is_damaged(scans: Scans) -> bool:
    """Read a JPEG's coded data, since its decoder passes over flaws in silence."""
    return _lacks_its_end(scans.data) or scans.broken()


def _lacks_its_end(data: bytes) -> bool:
    format = identify(data)
    if format != "JPEG":
        return format == "PNG" and data.rfind(b"IEND\xaeB`\x82") < 0
    try:
        return data.rfind(END) < read_header(data).first_scan
    except PictureError:
        return True
