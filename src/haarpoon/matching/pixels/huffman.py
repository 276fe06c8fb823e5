"""JPEG's entropy decoding (ITU-T T.81, annexes F and G), up to the quantized coefficients."""

import functools
import itertools
from typing import Any

import numpy as np

from haarpoon.arrays import Array, Bytes, Ints
from haarpoon.jit import kernel, subroutine

PADDING = 1024  # bytes that must follow the coded data: more than one block can read
_QUICK_BITS = 11
# A table's parts: an entry for each short code's bits; for each length, where its codes end among
# 16 bits, and what leads from a code to its entry; and the entries in the order of their codes.
_ENDS = 1 << _QUICK_BITS
_OFFSETS, _ENTRIES = _ENDS + 17, _ENDS + 34
TABLE_SIZE = _ENTRIES + 256
# The frequency at each place of the zigzag, and spare places for runs that overshoot.
_ZIGZAG = np.array(
    sorted(range(64), key=lambda k: (k // 8 + k % 8, k // 8 if (k // 8 + k % 8) % 2 else k % 8))
    + [63] * 16
)
_NO_CODE = 1 << 40  # a position past any data, at which `decode_scan` gives up
u64 = np.uint64  # Unsigned indexes spare the test for negative ones.


@functools.lru_cache(maxsize=64)
def lookup_table(counts: bytes, symbols: bytes) -> Array:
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
def _ahead(data: Bytes, at: int) -> np.uint64:
    """Return at least 57 bits from a bit position on, the first one highest."""
    byte, bits = u64(at >> 3), u64(0)
    for i in range(8):
        bits |= u64(data[byte + u64(i)]) << u64(56 - 8 * i)
    return bits << u64(at & 7)


@subroutine
def _first(bits: np.uint64, count: int) -> Any:
    return np.int64(bits >> u64(1) >> u64(63 - count))


@subroutine
def _entry(table: Array, bits: np.uint64) -> int:
    """Look up the code that 16 bits start with. 0 means that there is none."""
    entry: int = table[bits >> u64(64 - _QUICK_BITS)]
    if entry == 0:
        for length in range(_QUICK_BITS + 1, 17):
            if _first(bits, 16) < table[_ENDS + length]:
                entry = table[u64(table[_OFFSETS + length] + _first(bits, length))]
                break
    return entry


@subroutine
def _signed(bits: np.uint64, size: int) -> Any:
    """A value whose first bit is 0 is negative."""
    return _first(bits, size) - ((1 << size) - 1 & ~np.int64(bits) >> 63)


@subroutine
def _new_band(
    data: Bytes, at: int, table: Array, band: Ints, out: Array, block: int, stride: int
) -> tuple[int, int]:
    """Read a block's AC values. Return the position, and how many further blocks have none."""
    place, last, low = max(band[0], 1), band[1], band[3]
    bits = code = _ahead(data, at)
    while place <= last:
        entry = _entry(table, code)
        if entry == 0:
            return _NO_CODE, 0
        length, run, size = entry >> 8, entry >> 4 & 15, entry & 15
        bits <<= u64(length)
        if size == 0 and run < 15:
            return at + length + run, (1 << run) + _first(bits, run) - 1
        place += run
        if size:
            out[u64(block + _ZIGZAG[u64(place)] * stride)] = _signed(bits, size) << low
        place, at = place + 1, at + length + size
        # What is left holds the next code, so that its lookup need not wait for the data.
        code, bits = bits << u64(size), _ahead(data, at)
    return at, 0


@subroutine
def _refined_band(
    data: Bytes, at: int, table: Array, band: Ints, out: Array, block: int, stride: int, skip: int
) -> tuple[int, int]:
    """Read one more bit of each AC value. `skip` blocks, this one first, gain no new values."""
    place, last, bit = max(band[0], 1), band[1], 1 << band[3]
    while place <= last:
        run, value = 64, 0
        if not skip:
            entry = _entry(table, _ahead(data, at))
            if entry == 0:
                return _NO_CODE, 0
            run, size, bits = entry >> 4 & 15, entry & 15, _ahead(data, at + (entry >> 8))
            at, value = at + (entry >> 8) + size, _signed(bits, size)
            if size == 0 and run < 15:
                at, skip, run = at + run, (1 << run) + _first(bits, run), 64
        while place <= last:
            target = u64(block + _ZIGZAG[u64(place)] * stride)
            if out[target]:
                out[target] += _first(_ahead(data, at), 1) * (bit if out[target] > 0 else -bit)
                at += 1
            elif run == 0:
                break
            else:
                run -= 1
            place += 1
        if value:
            out[u64(block + _ZIGZAG[u64(place)] * stride)] = value * bit
        place += 1
    return at, max(skip - 1, 0)


@kernel
def unstuff(coded: Bytes, restarts: bool, out: Bytes) -> int:
    """Copy a scan without its stuffed zeros and restart markers. Return the new length."""
    length = before = 0
    for byte in coded:
        if before != 0xFF or not (byte == 0 or (restarts and 0xD0 <= byte <= 0xD7)):
            out[u64(length)] = byte
            length += 1
        elif byte:
            length -= 1
        before = byte
    return length


@kernel
def decode_scan(
    data: Bytes, tables: Array, layout: Ints, grid: Ints, band: Ints, out: Array
) -> int:
    """Add a scan to the coefficients. Return the bits read, or -1 if the data runs out.

    `data` has no stuffed bytes or markers. `grid` counts the units down and across, and those
    between restarts. `band` is the first and last zigzag place, whether the scan refines, and its
    lowest bit. Each block of a unit has a row in `layout`: its component, its DC and AC tables, its
    start in `out`, and the strides of a unit down, a unit across and a frequency.
    """
    first, last, refines, low = band[0], band[1], band[2], band[3]
    at = skip = 0
    levels = np.zeros(4, np.int64)
    for unit in range(grid[0] * grid[1]):
        if grid[2] and unit % grid[2] == 0:
            at, skip = at + 7 & -8, 0
            levels.fill(0)
        row, column = unit // grid[1], unit % grid[1]
        for part in range(len(layout)):
            component, stride = layout[part, 0], layout[part, 6]
            block = layout[part, 3] + row * layout[part, 4] + column * layout[part, 5]
            if first == 0 and refines:
                out[block] |= _first(_ahead(data, at), 1) << low
                at += 1
            elif first == 0:
                bits = _ahead(data, at)
                entry = _entry(tables[layout[part, 1]], bits)
                if entry == 0:
                    return -1
                levels[component] += _signed(bits << u64(entry >> 8), entry & 15)
                out[block], at = levels[component] << low, at + (entry >> 8) + (entry & 15)
            if last and refines:
                table = tables[layout[part, 2]]
                at, skip = _refined_band(data, at, table, band, out, block, stride, skip)
            elif skip:
                skip -= 1
            elif last:
                at, skip = _new_band(data, at, tables[layout[part, 2]], band, out, block, stride)
            if at > 8 * (data.size - PADDING):
                return -1
    return at
