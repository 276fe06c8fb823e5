"""What readers of a JPEG's scans share: segments, Huffman tables and bits (ITU-T T.81)."""

import functools
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from haarpoon.arrays import Array, Bytes, Ints
from haarpoon.imaging.jpeg import next_marker
from haarpoon.jit import kernel, subroutine

HUFFMAN_TABLES, END, SCAN, STEP_TABLES, INTERVAL, ADOBE = 0xC4, 0xD9, 0xDA, 0xDB, 0xDD, 0xEE
_FIRST_RESTART = 0xD0
AC = 16  # added to a table's number
PADDING = 1024  # bytes that must follow the coded data: more than one block can read
_QUICK_BITS = 11
# A table's parts: an entry for each short code's bits; for each length, where its codes end among
# 16 bits, and what leads from a code to its entry; and the entries in the order of their codes.
_ENDS = 1 << _QUICK_BITS
_OFFSETS, _ENTRIES = _ENDS + 17, _ENDS + 34
TABLE_SIZE = _ENTRIES + 256
u64 = np.uint64  # Unsigned indexes spare the test for negative ones.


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


@functools.lru_cache(maxsize=64)
def _lookup_table(counts: bytes, symbols: bytes) -> Array:
    """An entry is length << 8 | symbol. Raises ValueError unless the codes are possible."""
    ends = [0, *itertools.accumulate(count << 15 - index for index, count in enumerate(counts))]
    if ends[16] > 1 << 16 or len(symbols) > 256:
        raise ValueError("too many codes")
    lengths = np.repeat(np.arange(1, 17), list(counts))
    entries = lengths << 8 | np.frombuffer(symbols, np.uint8)
    short = sum(counts[:_QUICK_BITS])
    quick = np.repeat(entries[:short], _ENDS >> lengths[:short])
    table = np.zeros(TABLE_SIZE, np.int32)
    table[: len(quick)] = quick
    table[_ENDS:_OFFSETS] = ends
    table[_OFFSETS + 1 : _ENTRIES] = [
        _ENTRIES + sum(counts[:index]) - (ends[index] >> 15 - index) for index in range(16)
    ]
    table[_ENTRIES : _ENTRIES + len(entries)] = entries
    return table


@subroutine
def bits_at(data: Bytes, at: int) -> np.uint64:
    """Return at least 57 bits from a bit position on, the first one highest."""
    byte, bits = u64(at >> 3), u64(0)
    for i in range(8):
        bits |= u64(data[byte + u64(i)]) << u64(56 - 8 * i)
    return bits << u64(at & 7)


@subroutine
def leading(bits: np.uint64, count: int) -> Any:
    return np.int64(bits >> u64(1) >> u64(63 - count))


@subroutine
def code_of(table: Array, bits: np.uint64) -> int:
    """Look up the code that 16 bits start with. 0 means that there is none."""
    entry: int = table[bits >> u64(64 - _QUICK_BITS)]
    if entry == 0:
        for length in range(_QUICK_BITS + 1, 17):
            if leading(bits, 16) < table[_ENDS + length]:
                entry = table[u64(table[_OFFSETS + length] + leading(bits, length))]
                break
    return entry


@subroutine
def signed(bits: np.uint64, size: int) -> Any:
    """A value whose first bit is 0 is negative."""
    return leading(bits, size) - ((1 << size) - 1 & ~np.int64(bits) >> 63)


@kernel
def unstuff(scan: Bytes, coded: Bytes, ends: Ints) -> int:
    """Copy a scan without its stuffed bytes and markers, and note where each interval ends.

    Return where in `scan` the last one ends, or -1 if a restart marker is missing or out of turn.
    """
    at = size = count = 0
    while True:
        if at + 8 <= len(scan):
            word = u64(0)
            for k in range(8):  # LLVM makes one load of this, and one store of the next loop.
                word |= u64(scan[u64(at) + u64(k)]) << u64(8 * k)
            if not (~word - u64(0x0101010101010101)) & word & u64(0x8080808080808080):  # no 0xFF
                for k in range(8):
                    coded[u64(size) + u64(k)] = word >> u64(8 * k)
                at, size = at + 8, size + 8
                continue
        while at < len(scan) and scan[at] != 0xFF:
            coded[size] = scan[at]
            at, size = at + 1, size + 1
        marker = scan[at + 1] if at + 1 < len(scan) else END
        if marker == 0:
            coded[size] = 0xFF
            size += 1
        elif marker != 0xFF:
            ends[count] = size
            if count + 1 == len(ends):
                return at
            if marker != _FIRST_RESTART + count % 8:
                return -1
            count += 1
        at += 1 if marker == 0xFF else 2
