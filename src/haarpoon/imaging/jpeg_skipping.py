"""Kernels that read the first coefficient of each block of a JPEG, and pass over the others."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from haarpoon.arrays import Array, Bytes, Ints
from haarpoon.imaging.jpeg_tables import FULL, QUICK_BITS
from haarpoon.jit import intrinsic, kernel, subroutine

SPARE = 1024  # bytes after the coded data: more than one block can read
_LEAP_BITS = 12
# A leap is places << 6 | bits, with this many more places if the block ends after them.
_THEN_ENDS, _NO_LEAP = 128, 64
_WILDEST_MEAN = 4000  # in eighths of a level; only damage gets past it
u64 = np.uint64


def _word_at(context: Any, builder: Any, kind: Any, array: Any, offset: Any) -> Any:
    start = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(start, [offset]), ir.IntType(64).as_pointer())


@intrinsic
def _load(typing: Any, array: Any, offset: Any) -> Any:
    """Read eight bytes at any offset."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_word_at(context, builder, signature.args[0], *arguments), align=1)

    return types.uint64(array, types.int64), emit


@intrinsic
def _store(typing: Any, array: Any, offset: Any, word: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(
            arguments[2], _word_at(context, builder, signature.args[0], *arguments[:2]), 1
        )

    return types.void(array, types.int64, types.uint64), emit


@intrinsic
def _swapped(typing: Any, word: Any) -> Any:
    """Numba runs only on little-endian processors, and JPEG's bits come highest first."""
    return types.uint64(types.uint64), lambda _, builder, __, words: builder.bswap(words[0])


@kernel
def unstuff(scan: Bytes, coded: Bytes, ends: Ints) -> bool:
    """Copy a scan without its stuffed bytes and markers, and note where each interval ends.

    Return whether just the expected intervals were there, in order, and then the picture's end.
    """
    at = size = count = 0
    while at + 1 < len(scan):
        if at + 8 <= len(scan):
            word = _load(scan, at)
            if not (~word - u64(0x0101010101010101)) & word & u64(0x8080808080808080):  # no 0xFF
                _store(coded, size, word)
                at, size = at + 8, size + 8
                continue
        while scan[at] != 0xFF and at + 2 < len(scan):
            coded[size] = scan[at]
            at, size = at + 1, size + 1
        marker = scan[at + 1]
        if scan[at] != 0xFF:
            break
        if marker == 0:
            coded[size] = 0xFF
            size += 1
        elif marker != 0xFF:
            ends[count] = size
            if count + 1 == len(ends) or marker != 0xD0 + count % 8:
                return bool(count + 1 == len(ends) and marker == 0xD9)
            count += 1
        at += 1 if marker == 0xFF else 2
    return False


@kernel
def read_means(
    coded: Bytes, ends: Ints, interval: int, tables: Array, blocks: Ints, levels: Bytes
) -> bool:
    """Fill in [block of a unit, unit] levels, and return whether the data was sound.

    Each block of a unit has a row in `blocks`: its component, its DC and AC tables, and its step.
    """
    leaps = np.empty((len(tables), 1 << _LEAP_BITS), np.uint16)
    for block in range(len(blocks)):
        if not block or blocks[block, 2] != blocks[block - 1, 2]:
            _plan_leaps(tables[blocks[block, 2]], leaps[blocks[block, 2]])
    return _read(coded, ends, interval, tables, leaps, blocks, np.empty(3, np.int64), levels)


@subroutine
def _read(
    coded: Bytes,
    ends: Ints,
    interval: int,
    tables: Array,
    leaps: Array,
    blocks: Ints,
    means: Ints,
    levels: Bytes,
) -> bool:
    end = 0
    for count in range(len(ends)):
        at, end = end, 8 * ends[count]
        means[0] = means[1] = means[2] = 0
        for unit in range(count * interval, min((count + 1) * interval, levels.shape[1])):
            for block in range(len(blocks)):
                component, dc, ac = (
                    u64(blocks[block, 0]),
                    u64(blocks[block, 1]),
                    u64(blocks[block, 2]),
                )
                at, change = _block(coded, at, tables[dc], tables[ac], leaps[ac])
                means[component] += change * blocks[block, 3]
                if not 0 <= at <= end or abs(means[component]) > _WILDEST_MEAN:
                    return False
                levels[block, u64(unit)] = min(max((means[component] + 1028) >> 3, 0), 255)
    return True


@subroutine
def _plan_leaps(table: Array, leaps: Array) -> None:
    """For each value of the next bits, sum up the codes that they hold, with the codes' values."""
    for bits in range(len(leaps)):
        used = places = 0
        while used < _LEAP_BITS and places < _NO_LEAP:
            entry = table[FULL + (bits << (16 - _LEAP_BITS + used) & 0xFFFF)]
            length, run, size = entry >> 8, entry >> 4 & 15, entry & 15
            step = run + 1 if size or run == 15 else _THEN_ENDS
            if not 0 < length <= _LEAP_BITS - used or _NO_LEAP <= places + step < _THEN_ENDS:
                break
            used, places = used + length + size, places + step
        leaps[bits] = (places if used else _NO_LEAP) << 6 | used


@subroutine
def _ahead(coded: Bytes, at: int) -> np.uint64:
    """Return 57 bits or more from a bit position on, at the top of a word."""
    return u64(_swapped(_load(coded, at >> 3)) << u64(at & 7))


@subroutine
def _block(coded: Bytes, at: int, dc: Array, ac: Array, leaps: Array) -> tuple[int, int]:
    """Return the position after a block, or -1, and the change of its mean."""
    bits = _ahead(coded, at)
    entry = dc[bits >> u64(64 - QUICK_BITS)]
    if not 0 < entry >> 8 <= QUICK_BITS:
        entry = dc[u64(FULL) + (bits >> u64(48))]
    length, size = entry >> 8, entry & 255
    if not entry or size > 11:
        return -1, 0
    change = int(np.int64(bits << u64(length) >> u64(32) >> u64(32 - size)))
    change -= (1 << size) - 1 if 2 * change < 1 << size else 0
    used, place = length + size, 1
    bits <<= u64(used)
    while True:
        # The bits are fetched anew at every leap, but only the next leap waits for that.
        leap = int(np.int64(leaps[bits >> u64(64 - _LEAP_BITS)]))
        at += used
        if place + (leap >> 6) < 64:
            used, place = leap & 63, place + (leap >> 6)
            bits = _ahead(coded, at) << u64(used)
            continue
        if _THEN_ENDS <= leap >> 6 < _THEN_ENDS + 64 - place:
            return at + (leap & 63), change
        # A long code, or the block may be full before the leap's end.
        entry = ac[u64(FULL) + (_ahead(coded, at) >> u64(48))]
        if not entry:
            return -1, 0
        run, size = entry >> 4 & 15, entry & 15
        used, place = (entry >> 8) + size, place + run + 1
        if place >= 64 or not (size or run == 15):
            return at + used, change
        bits = _ahead(coded, at) << u64(used)
