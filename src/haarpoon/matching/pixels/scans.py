"""A file's JPEG scans, read once for all that is asked of them."""

import threading

from haarpoon.arrays import Array
from haarpoon.errors import PictureError
from haarpoon.imaging.formats import identify

MAX_PIXELS = 128_000_000  # in one frame, for the whole pixel check


class Scans:
    """Threads may share it. A file of another format has no coefficients, and is not broken."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self._lock, self._unread = threading.Lock(), identify(data) == "JPEG"
        self._planes: list[Array] | None = None
        self._broken: bool | None = None

    def coefficients(self) -> list[Array] | None:
        """Return what `coefficients.coefficients` does, or None if the scans are broken."""
        with self._lock:
            if self._unread:
                self._planes, self._unread = self._read(keep=True), False
        return self._planes

    def broken(self) -> bool:
        with self._lock:
            if self._unread and self._broken is None:
                self._read(keep=False)
        return bool(self._broken)

    def _read(self, keep: bool) -> list[Array] | None:
        from haarpoon.matching.pixels.coefficients import BrokenScanError, coefficients

        try:
            planes = coefficients(self.data, keep)
        except (BrokenScanError, PictureError):
            self._broken = True
            return None
        self._broken = False
        return planes
