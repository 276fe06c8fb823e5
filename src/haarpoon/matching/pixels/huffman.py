"""JPEG's entropy decoding (ITU-T T.81, annexes F and G), up to the quantized coefficients."""

import numpy as np

from haarpoon.arrays import Array, Bytes, Ints
from haarpoon.imaging.jpeg_codes import PADDING, bits_at, code_of, leading, signed, u64
from haarpoon.jit import kernel, subroutine

# The frequency at each place of the zigzag, and spare places for runs that overshoot.
_ZIGZAG = np.array(
    sorted(range(64), key=lambda k: (k // 8 + k % 8, k // 8 if (k // 8 + k % 8) % 2 else k % 8))
    + [63] * 16
)
_NO_CODE = 1 << 40  # a position past any data, at which `decode_scan` gives up


@subroutine
def _new_band(
    data: Bytes, at: int, table: Array, band: Ints, out: Array, block: int, stride: int
) -> tuple[int, int]:
    """Read a block's AC values. Return the position, and how many further blocks have none."""
    place, last, low = max(band[0], 1), band[1], band[3]
    bits = code = bits_at(data, at)
    while place <= last:
        entry = code_of(table, code)
        if entry == 0:
            return _NO_CODE, 0
        length, run, size = entry >> 8, entry >> 4 & 15, entry & 15
        bits <<= u64(length)
        if size == 0 and run < 15:
            return at + length + run, (1 << run) + leading(bits, run) - 1
        place += run
        if size:
            out[u64(block + _ZIGZAG[u64(place)] * stride)] = signed(bits, size) << low
        place, at = place + 1, at + length + size
        # What is left holds the next code, so that its lookup need not wait for the data.
        code, bits = bits << u64(size), bits_at(data, at)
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
            entry = code_of(table, bits_at(data, at))
            if entry == 0:
                return _NO_CODE, 0
            run, size, bits = entry >> 4 & 15, entry & 15, bits_at(data, at + (entry >> 8))
            at, value = at + (entry >> 8) + size, signed(bits, size)
            if size == 0 and run < 15:
                at, skip, run = at + run, (1 << run) + leading(bits, run), 64
        while place <= last:
            target = u64(block + _ZIGZAG[u64(place)] * stride)
            if out[target]:
                out[target] += leading(bits_at(data, at), 1) * (bit if out[target] > 0 else -bit)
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
                out[block] |= leading(bits_at(data, at), 1) << low
                at += 1
            elif first == 0:
                bits = bits_at(data, at)
                entry = code_of(tables[layout[part, 1]], bits)
                if entry == 0:
                    return -1
                levels[component] += signed(bits << u64(entry >> 8), entry & 15)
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
