"""The inner loops of the pixel check."""

import numpy as np

from haarpoon.arrays import Array, Bytes, Floats, Ints
from haarpoon.jit import kernel

BOX, AREA = 0, 1  # filters that have a formula here; the others are read from tables
TABLE_STEPS = 512  # entries per unit of a filter's width
_HALF = np.float32(0.5002)  # rounds ties up despite float error
DCT = (np.cos(np.outer(range(8), range(1, 16, 2)) * np.pi / 16) / 2).astype(np.float32)
DCT[0] /= np.float32(2**0.5)
DCT_2D = np.ascontiguousarray(np.kron(DCT, DCT).T)  # [pixel, frequency]
LUMA = np.array([0.299, 0.587, 0.114], np.float32)
NONE_STORED, NO_SPECTRA = np.empty((0, 64, 0), np.int16), np.empty((0, 64, 0), np.float32)


@kernel
def fill_weights(
    tables: Floats, widths: Array, reaches: Array, mixes: Array, centers: Array, out: Floats
) -> None:
    """Add to out[trial, point, tap] the weights of a mix of filters around each center.

    Tap i covers the positions from i to i + 1. Each filter's weights sum to its share.
    """
    row = np.empty(out.shape[2], np.float32)
    for trial in range(out.shape[0]):
        for shape in range(mixes.shape[1]):
            share, width, reach = mixes[trial, shape], widths[shape], reaches[shape]
            if share == 0:
                continue
            for point in range(out.shape[1]):
                center, total = centers[trial, point], 0.0
                first = max(int(center - reach + 0.5), 0)
                end = min(int(center + reach + 0.5), out.shape[2])
                for tap in range(first, end):
                    gap = abs(tap + 0.5 - center)
                    if shape > AREA:
                        place = gap / width * TABLE_STEPS
                        below, above = tables[shape, int(place)], tables[shape, int(place) + 1]
                        weight = below + (above - below) * (place - int(place))
                    elif shape == AREA:
                        weight = min(reach - gap, min(width, 1.0))
                    else:
                        weight = 1.0
                    row[tap] = weight
                    total += weight
                for tap in range(first, end):
                    out[trial, point, tap] += row[tap] * (share / total)


@kernel
def resample(
    source: Bytes,
    tops: Ints,
    down: Floats,
    lefts: Ints,
    across: Floats,
    clip: bool,
    out: Bytes,
) -> None:
    """Filter [row, samples] pixels down the columns, then along the rows, into out[y, x, channel].

    Output y weighs the rows from tops[y] on by down[y]. With `clip`, the first pass is rounded to
    8 bits too.
    """
    channels = out.shape[2]
    row = np.empty(source.shape[1], np.float32)
    for y in range(out.shape[0]):
        for i in range(row.size):
            row[i] = 0
        for tap in range(down.shape[1]):
            weight, line = down[y, tap], source[tops[y] + tap]
            if weight != 0:
                for i in range(row.size):
                    row[i] += weight * np.float32(line[i])
        if clip:
            for i in range(row.size):
                row[i] = min(max(np.floor(row[i] + _HALF), np.float32(0)), np.float32(255))
        for x in range(out.shape[1]):
            # Unsigned indexes spare the test for negative ones.
            at = np.uint64(lefts[x] * channels)
            if channels == 3:
                red = green = blue = _HALF
                for tap in range(across.shape[1]):
                    weight = across[x, tap]
                    red += weight * row[at]
                    green += weight * row[at + np.uint64(1)]
                    blue += weight * row[at + np.uint64(2)]
                    at += np.uint64(3)
                out[y, x, 1] = min(max(int(green), 0), 255)
                out[y, x, 2] = min(max(int(blue), 0), 255)
            else:
                red = _HALF
                for tap in range(across.shape[1]):
                    red += across[x, tap] * row[at + np.uint64(tap)]
            out[y, x, 0] = min(max(int(red), 0), 255)


@kernel
def block_spectra(plane: Floats, out: Floats) -> None:
    """Write the DCT of each 8x8 block to out[block row, frequency, block column].

    Blocks are the innermost axis so that the sums run on vectors.
    """
    count = out.shape[2]
    line, spread = np.empty(8 * count, np.float32), np.empty((8, count), np.float32)
    for row in range(out.shape[0]):
        for v in range(8):
            for x in range(line.size):
                total = np.float32(0)
                for y in range(8):
                    total += DCT[v, y] * plane[8 * row + y, x]
                line[x] = total
            for block in range(count):
                for x in range(8):
                    spread[x, block] = line[8 * block + x]
            for u in range(8):
                target = out[row, 8 * v + u]
                for block in range(count):
                    total = np.float32(0)
                    for x in range(8):
                        total += DCT[u, x] * spread[x, block]
                    target[block] = total


@kernel
def overshoots(
    made: Floats, stored: Array, unsaved: Floats, steps: Floats, toss_up: float, out: Floats
) -> None:
    """Write for each block the length of what `made` exceeds the intervals around `stored` by.

    All three are [block row, frequency, block column]. The rows of `steps` are the stored steps,
    the intervals' half widths, and an earlier save's steps. Where `unsaved` lies within `toss_up`
    of the middle between two of those, its interval widens by one. An empty array is left out.
    """
    gaps, zero = np.empty(out.shape[1], np.float32), np.float32(0)
    for row in range(out.shape[0]):
        sums = out[row]
        for k in range(64):
            step, half, earlier = steps[0, k], steps[1, k], steps[2, k]
            if stored.size:
                for i in range(gaps.size):
                    gaps[i] = abs(made[row, k, i] - step * np.float32(stored[row, k, i])) - half
            else:
                for i in range(gaps.size):
                    gaps[i] = abs(made[row, k, i]) - half
            if unsaved.size:
                near = np.float32(earlier / 2 - toss_up)
                for i in range(gaps.size):
                    value = unsaved[row, k, i]
                    off = abs(value - np.floor(value / earlier + _HALF) * earlier)
                    gaps[i] -= earlier if off > near else zero
            for i in range(gaps.size):
                gap = gaps[i] if gaps[i] > zero else zero
                sums[i] += gap * gap
        for i in range(gaps.size):
            sums[i] = np.sqrt(sums[i])
