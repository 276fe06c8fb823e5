"""A JPEG's segments and Huffman tables (ITU-T T.81, annexes B and C), for code that reads scans."""

import functools
from collections.abc import Iterator

import numpy as np

from haarpoon.arrays import Array
from haarpoon.imaging.jpeg import next_marker

HUFFMAN_TABLES, END, SCAN, STEP_TABLES, INTERVAL, ADOBE = 0xC4, 0xD9, 0xDA, 0xDB, 0xDD, 0xEE
AC = 16  # added to a table's number
QUICK_BITS = 10
FULL = 1 << QUICK_BITS  # where a table's entries for all 16 bits start
TABLE_SIZE = FULL + (1 << 16)


def segments(data: bytes) -> Iterator[tuple[int, bytes, int]]:
    """Yield each marker, its fields, and where they end."""
    end = 2
    while (match := next_marker(data, end)) and (marker := data[match.start() + 1]) != END:
        start = match.end()
        end = start + max(int.from_bytes(data[start : start + 2]), 2)
        yield marker, data[start + 2 : end], end


def huffman_tables(fields: bytes) -> Iterator[tuple[int, Array]]:
    """Yield the number and the lookup table of each in a segment. Raises ValueError."""
    while fields:
        end = 17 + sum(fields[1:17])
        yield fields[0], _lookup_table(fields[1:17], fields[17:end])
        fields = fields[end:]


@functools.lru_cache(maxsize=16)
def _lookup_table(counts: bytes, symbols: bytes) -> Array:
    """Map the next bits to length << 8 | symbol, or to 0 if they start no code."""
    lengths = np.repeat(np.arange(1, 17, dtype=np.uint16), list(counts))
    spans = 1 << (16 - lengths.astype(np.int64))
    if spans.sum() > 1 << 16:
        raise ValueError("too many codes")
    entries = np.repeat(lengths << 8 | np.frombuffer(symbols, np.uint8), spans)
    table = np.zeros(TABLE_SIZE, np.uint16)
    table[FULL : FULL + len(entries)] = entries
    table[:FULL] = table[FULL :: 1 << (16 - QUICK_BITS)]
    return table
