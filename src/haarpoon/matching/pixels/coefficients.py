"""The quantized coefficients that a JPEG stores, which its pixels only approximate."""

import itertools
import math

import numpy as np

from haarpoon.arrays import Array
from haarpoon.imaging import jpeg_codes
from haarpoon.imaging.jpeg import Header, next_marker, read_header
from haarpoon.imaging.jpeg_codes import PADDING, TABLE_SIZE, unstuff
from haarpoon.matching.pixels.huffman import decode_scan
from haarpoon.matching.pixels.scans import MAX_PIXELS

_BASELINE, _EXTENDED, _PROGRESSIVE = 0xC0, 0xC1, 0xC2
_MOST_TABLES = 800  # eight for each scan that `decode` allows
_SPARE_BYTES = 16  # that some encoders leave after a scan


class BrokenScanError(ValueError):
    """The coded data does not end where the picture does."""


def coefficients(data: bytes, keep: bool = True) -> list[Array] | None:
    """Return each component's [block row, frequency, block column], in units of its steps.

    The file must be one that `decode` accepts. None means a coding that is not read here.
    Without `keep`, the scans are only tested, and the result is None.
    """
    header = read_header(data)
    if (
        header.kind not in (_BASELINE, _EXTENDED, _PROGRESSIVE)
        or math.prod(header.size) > MAX_PIXELS
    ):
        return None
    frame, interval = _Frame(header, keep or header.kind == _PROGRESSIVE), 0
    tables: list[tuple[int, Array]] = []
    try:
        for marker, fields, end in jpeg_codes.segments(data):
            if marker == jpeg_codes.HUFFMAN_TABLES:
                tables += jpeg_codes.huffman_tables(fields)
                if len(tables) > _MOST_TABLES:
                    return None
            elif marker == jpeg_codes.INTERVAL:
                interval = int.from_bytes(fields)
            elif marker == jpeg_codes.SCAN:
                stop = match.start() if (match := next_marker(data, end)) else len(data)
                frame.add(fields, data[end:stop], dict(tables), interval)
    except BrokenScanError:
        raise
    except (LookupError, ValueError):  # such as video frames, which leave their tables out
        return None
    return frame.planes() if keep else None


class _Frame:
    def __init__(self, header: Header, keep: bool) -> None:
        # Fresh memory costs as much as the decoding, so blocks that nobody wants share one place.
        self.header, self.keep = header, keep
        self.factors = header.factors
        self.most = [max(each[axis] for each in self.factors) for axis in (0, 1)]
        self.units = self._blocks((1, 1))
        sizes = [
            64 * self.units[0] * self.units[1] * down * across for down, across in self.factors
        ]
        self.starts = [sum(sizes[:index]) for index in range(len(sizes) + 1)]
        self.values = np.zeros(self.starts[-1] if keep else 64, np.int16)

    def _blocks(self, factors: tuple[int, int]) -> list[int]:
        sides = self.header.size[::-1]
        return [-(-sides[axis] * factors[axis] // (8 * self.most[axis])) for axis in (0, 1)]

    def planes(self) -> list[Array]:
        return [
            self.values[start:end].reshape(-1, 64, self.units[1] * across)
            for start, end, (_, across) in zip(
                self.starts, self.starts[1:], self.factors, strict=False
            )
        ]

    def add(self, fields: bytes, coded: bytes, known: dict[int, Array], interval: int) -> None:
        first, last, bits = fields[-3:] if self.header.kind == _PROGRESSIVE else (0, 63, 0)
        if not 1 <= fields[0] <= 4 or last > 63:
            raise ValueError("not a scan")
        layout, used, grid = [], list[int](), self.units
        for name, choice in zip(fields[1:-3:2], fields[2:-3:2], strict=True):
            component = self.header.components[::3].index(name)
            columns = self.units[1] * self.factors[component][1]
            down, across = self.factors[component]
            if len(fields) == 6:  # A lone component comes block by block.
                grid, down, across = self._blocks((down, across)), 1, 1
            wanted = [choice >> 4] * (first == 0 and bits < 16) + [16 | choice & 15] * (last > 0)
            used += [table for table in wanted if table not in used]
            slots = [used.index(table) for table in wanted] or [0]
            for y, x in itertools.product(range(down), range(across)):
                start = self.starts[component] + 64 * columns * y + x
                place = (start, 64 * columns * down, across, columns) if self.keep else (0, 0, 0, 1)
                layout.append((component, slots[0], slots[-1], *place))
        data = np.empty(len(coded) + PADDING, np.uint8)
        ends = np.empty(-(-math.prod(grid) // interval) if interval else 1, np.int64)
        if (taken := unstuff(np.frombuffer(coded, np.uint8), data, ends)) < 0:
            raise BrokenScanError
        end = ends[-1]
        data[end : end + PADDING] = 0
        read = decode_scan(
            data[: end + PADDING],
            np.array([known[table] for table in used], np.int32).reshape(-1, TABLE_SIZE),
            np.array(layout, np.int64).reshape(-1, 7),
            np.array([*grid, interval], np.int64),
            np.array([first, last, bits >> 4, bits & 15], np.int64),
            self.values,
        )
        spare = data[read // 8 : end].tobytes() + coded[taken:]
        if read < 0 or len(spare.rstrip(b"\0\xff")) > _SPARE_BYTES:
            raise BrokenScanError
