"""Kernels that read the first coefficient of each block of a JPEG, and pass over the others."""

import numpy as np

from haarpoon.arrays import Array, Bytes, Ints
from haarpoon.imaging.jpeg_codes import bits_at, code_of, signed, u64
from haarpoon.jit import kernel, subroutine

_LEAP_BITS = 12
# A leap is places << 6 | bits, with this many more places if the block ends after them.
_THEN_ENDS, _NO_LEAP = 128, 64
_WILDEST_MEAN = 4000  # in eighths of a level; only damage gets past it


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
                component = u64(blocks[block, 0])
                dc, ac = u64(blocks[block, 1]), u64(blocks[block, 2])
                bits = bits_at(coded, at)
                entry = code_of(tables[dc], bits)
                length, size = entry >> 8, entry & 255
                if not entry or size > 11:
                    return False
                means[component] += signed(bits << u64(length), size) * blocks[block, 3]
                at = _block_end(coded, at, bits, length + size, tables[ac], leaps[ac])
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
            entry = code_of(table, u64(bits) << u64(64 - _LEAP_BITS + used))
            length, run, size = entry >> 8, entry >> 4 & 15, entry & 15
            step = run + 1 if size or run == 15 else _THEN_ENDS
            if not 0 < length <= _LEAP_BITS - used or _NO_LEAP <= places + step < _THEN_ENDS:
                break
            used, places = used + length + size, places + step
        leaps[bits] = (places if used else _NO_LEAP) << 6 | used


@subroutine
def _block_end(coded: Bytes, at: int, bits: np.uint64, used: int, ac: Array, leaps: Array) -> int:
    """Return the position after a block, or -1. Its mean has `used` some of its first `bits`."""
    bits, place = bits << u64(used), 1
    while True:
        # The bits are fetched anew at every leap, but only the next leap waits for that.
        leap = int(np.int64(leaps[bits >> u64(64 - _LEAP_BITS)]))
        at += used
        if place + (leap >> 6) < 64:
            used, place = leap & 63, place + (leap >> 6)
            bits = bits_at(coded, at) << u64(used)
            continue
        if _THEN_ENDS <= leap >> 6 < _THEN_ENDS + 64 - place:
            return at + (leap & 63)
        # A long code, or the block may be full before the leap's end.
        entry = code_of(ac, bits_at(coded, at))
        if not entry:
            return -1
        run, size = entry >> 4 & 15, entry & 15
        used, place = (entry >> 8) + size, place + run + 1
        if place >= 64 or not (size or run == 15):
            return at + used
        bits = bits_at(coded, at) << u64(used)
