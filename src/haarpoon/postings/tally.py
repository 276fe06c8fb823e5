"""Counts shared labels for 512 entries at once, with carry-save adders on LLVM vectors."""

from typing import Any

from llvmlite import ir
from numba import types

from haarpoon.jit import intrinsic

TILE = 512  # entries whose bits for one label fill a cache line
WORDS = TILE // 64
PROBE_LABELS = 64
PLANES = 7  # bits of a count up to 64

_LINE = ir.VectorType(ir.IntType(64), WORDS)  # LLVM splits it for narrower processors
_word = ir.IntType(64)


def _data(context: Any, builder: Any, signature: Any, arguments: Any, place: int) -> Any:
    return context.make_array(signature.args[place])(context, builder, arguments[place]).data


def _label_lines(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """Return the address of each label's line in the tile."""
    tile = builder.bitcast(_data(context, builder, signature, arguments, 0), _LINE.as_pointer())
    labels = _data(context, builder, signature, arguments, 1)
    numbers = (builder.load(builder.gep(labels, [_word(k)])) for k in range(PROBE_LABELS))
    return [builder.gep(tile, [builder.zext(number, _word)]) for number in numbers]


def _add_column(builder: Any, column: list[Any]) -> tuple[Any, list[Any]]:
    """Sum lines of equal weight into one, and return it with the carries."""
    carries = []
    while len(column) > 1:
        x, y, z = (column.pop() if column else _LINE(None) for _ in range(3))
        odd = builder.xor(x, y)
        column.append(builder.xor(odd, z))
        carries.append(builder.or_(builder.and_(x, y), builder.and_(odd, z)))
    return column[0], carries


@intrinsic
def tally(typing: Any, tile: Any, labels: Any, planes: Any, need: Any) -> Any:
    """Count 64 labels in a [label, word] tile, and say whether any entry has `need` of them.

    `planes[:7]` get the counts' bits and `planes[7]` marks those entries. Nothing is checked:
    the arrays must be contiguous, and the labels must lie in the tile.
    """

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        out = builder.bitcast(_data(context, builder, signature, arguments, 2), _LINE.as_pointer())
        lines = _label_lines(context, builder, signature, arguments)
        column = [builder.load(line, align=8) for line in lines]
        enough = _LINE([-1] * WORDS)
        for plane in range(PLANES):
            bit, column = _add_column(builder, column)
            builder.store(bit, builder.gep(out, [_word(plane)]), align=8)
            needed = builder.trunc(builder.lshr(arguments[3], _word(plane)), ir.IntType(1))
            enough = builder.select(needed, builder.and_(enough, bit), builder.or_(enough, bit))
        builder.store(enough, builder.gep(out, [_word(PLANES)]), align=8)
        whole = ir.IntType(TILE)
        return builder.icmp_unsigned("!=", builder.bitcast(enough, whole), whole(0))

    return types.boolean(tile, labels, planes, types.int64), emit


def _prefetch(builder: Any, address: Any) -> None:
    byte, number = ir.IntType(8).as_pointer(), ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [byte, number, number, number])
    function = builder.module.declare_intrinsic("llvm.prefetch", [byte], kind)
    builder.call(function, [builder.bitcast(address, byte), number(0), number(3), number(1)])


@intrinsic
def prefetch_labels(typing: Any, tile: Any, labels: Any) -> Any:
    """Start loading the lines that a later `tally` will read."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        for line in _label_lines(context, builder, signature, arguments):
            _prefetch(builder, line)

    return types.void(tile, labels), emit


@intrinsic
def prefetch(typing: Any, array: Any) -> Any:
    """Start loading the first cache line of an array."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        _prefetch(builder, _data(context, builder, signature, arguments, 0))

    return types.void(array), emit


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """Return the place of a word's lowest set bit."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.int64), emit
