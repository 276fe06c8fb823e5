"""The quantized coefficients that a JPEG stores, which its pixels only approximate."""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from haarpoon.arrays import Array
from haarpoon.imaging.jpeg import Header, next_marker, read_header
from haarpoon.matching.pixels.huffman import PADDING, TABLE_SIZE, decode_scan, lookup_table, unstuff
from haarpoon.matching.pixels.scans import MAX_PIXELS

_BASELINE, _EXTENDED, _PROGRESSIVE = 0xC0, 0xC1, 0xC2
_TABLES, _END, _SCAN, _INTERVAL = 0xC4, 0xD9, 0xDA, 0xDD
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
    tables: dict[int, Array] = {}
    try:
        for marker, fields, coded in _segments(data):
            if marker == _TABLES:
                tables.update(_tables(fields))
            elif marker == _INTERVAL:
                interval = int.from_bytes(fields)
            elif marker == _SCAN:
                frame.add(fields, coded, tables, interval)
    except BrokenScanError:
        raise
    except (LookupError, ValueError):  # such as video frames, which leave their tables out
        return None
    return frame.planes() if keep else None


def _segments(data: bytes) -> Iterator[tuple[int, bytes, bytes]]:
    """Yield each marker, its fields, and what lies between them and the next marker."""
    match = next_marker(data, 2)
    while match and (marker := data[match.start() + 1]) != _END:
        start = match.end()
        end = start + max(int.from_bytes(data[start : start + 2]), 2)
        match = next_marker(data, end)
        yield marker, data[start + 2 : end], data[end : match.start() if match else None]


def _tables(fields: bytes) -> Iterator[tuple[int, Array]]:
    while fields:
        end = 17 + sum(fields[1:17])
        yield fields[0], lookup_table(fields[1:17], fields[17:end])
        fields = fields[end:]


class _Frame:
    def __init__(self, header: Header, keep: bool) -> None:
        # Fresh memory costs as much as the decoding, so blocks that nobody wants share one place.
        self.header, self.keep = header, keep
        self.factors = [(each & 15, each >> 4) for each in header.components[1::3]]  # down, across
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
        end = unstuff(np.frombuffer(coded.rstrip(b"\xff"), np.uint8), interval > 0, data)
        data[end : end + PADDING] = 0
        read = decode_scan(
            data[: end + PADDING],
            np.array([known[table] for table in used], np.int32).reshape(-1, TABLE_SIZE),
            np.array(layout, np.int64).reshape(-1, 7),
            np.array([*grid, interval], np.int64),
            np.array([first, last, bits >> 4, bits & 15], np.int64),
            self.values,
        )
        if read < 0 or len(data[read // 8 : end].tobytes().rstrip(b"\0\xff")) > _SPARE_BYTES:
            raise BrokenScanError
