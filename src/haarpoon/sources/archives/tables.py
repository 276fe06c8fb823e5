"""Reads the pictures in a Parquet file.

A member's name is COLUMN/ROW, then /ITEM for each list and /FIELD for each struct that it lies in.
"""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, BinaryIO

from haarpoon.sources.archives.member import (
    MAX_MEMBER_BYTES,
    OVERSIZED,
    Member,
    Wanted,
    Way,
    place_of,
)
from haarpoon.sources.problems import BrokenArchiveError, from_extra

_BATCH_BYTES, _BATCH_ROWS = 4 << 20, 64
_MOST_GROWTH = 100
_SWOLLEN = f"its row group unpacks to over {_MOST_GROWTH} times its size: write smaller row groups"
_ONLY_A_PATH = "the table holds only its path: index the folder that holds the file"

_Files = Iterator[tuple[str, bytes | None]]  # each name, and the bytes if the table has them
_Unpack = Callable[[str, Any], _Files]  # from a cell's name and its Arrow scalar


def members(file: BinaryIO, wanted: Wanted) -> Iterator[Member]:
    parquet = from_extra("pyarrow.parquet", "parquet", "Parquet files need")
    table = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
    columns = _unpackers(table.schema_arrow)
    rows = range(0)
    for number in range(table.num_row_groups):
        rows = range(rows.stop, rows.stop + table.metadata.row_group(number).num_rows)
        if wanted.groups is None or number in wanted.groups:
            for column, unpack in columns.items():
                if wanted.sole is None or _lies_in(wanted.sole, column, rows):
                    yield from _of_group(table, number, column, unpack, rows.start, wanted)


def _lies_in(name: bytes, column: str, rows: range) -> bool:
    row = re.match(rb"%b/(\d{1,19})" % re.escape(column.encode()), name)
    return row is not None and int(row[1]) in rows


def _of_group(
    table: Any, number: int, column: str, unpack: _Unpack, first: int, wanted: Wanted
) -> Iterator[Member]:
    group, place = table.metadata.row_group(number), place_of(Way.TABLED, number)
    chunks = [
        chunk
        for chunk in map(group.column, range(group.num_columns))
        if f"{chunk.path_in_schema}.".startswith(f"{column}.")
    ]
    size = sum(chunk.total_uncompressed_size for chunk in chunks)
    packed = sum(chunk.total_compressed_size for chunk in chunks)
    each = size // max(1, group.num_rows) + 1
    # A page is unpacked whole, and only its own header says how large that is.
    if each > MAX_MEMBER_BYTES or size > max(MAX_MEMBER_BYTES, _MOST_GROWTH * packed):
        problem = OVERSIZED if each > MAX_MEMBER_BYTES else _SWOLLEN
        names = (f"{column}/{row}".encode() for row in range(first, first + group.num_rows))
        yield from (Member(n, place, each, b"", problem) for n in names if wanted.name(n, place))
        return
    rows = min(_BATCH_ROWS, _BATCH_BYTES // each + 1)
    for batch in table.iter_batches(rows, [number], [column], use_threads=False):
        # By name, since asking for a column "a.b" also brings the field b of a column "a".
        for row, cell in enumerate(batch.column(column), first):
            for name, data in unpack(f"{column}/{row}", cell):
                if wanted.name(name.encode(), place):
                    yield _member(name.encode(), place, data)
        first += batch.num_rows


def _member(name: bytes, place: int, data: bytes | None) -> Member:
    if data is None:
        return Member(name, place, 0, b"", _ONLY_A_PATH)
    if len(data) > MAX_MEMBER_BYTES:
        return Member(name, place, len(data), b"", OVERSIZED)
    return Member(name, place, len(data), data)


def _unpackers(fields: Any) -> dict[str, _Unpack]:
    found = {field.name: unpack for field in fields if (unpack := _unpacker(field.type))}
    for name in found:
        if len(fields.get_all_field_indices(name)) > 1:
            raise BrokenArchiveError(f"two of its columns have the name {name!r}: rename one")
    return found


def _unpacker(kind: Any) -> _Unpack | None:
    """Return how to get at the files in cells of this type, or None if they can hold none."""
    from pyarrow import types

    if types.is_struct(kind):
        fields = _unpackers(kind)
        return partial(_of_struct, fields) if fields else None
    if types.is_dictionary(kind):
        return _of_binary if _unpacker(kind.value_type) is _of_binary else None
    if types.is_nested(kind) and kind.num_fields == 1:  # a list of any sort, or a map
        inner = _unpacker(kind.field(0).type)
        return partial(_of_list, inner) if inner else None
    binary = types.is_binary(kind) or types.is_large_binary(kind) or types.is_binary_view(kind)
    return _of_binary if binary else None


def _of_binary(name: str, cell: Any) -> _Files:
    if cell.is_valid:
        yield name, cell.as_py()


def _of_list(unpack: _Unpack, name: str, cell: Any) -> _Files:
    for item, value in enumerate(cell.values if cell.is_valid else ()):
        yield from unpack(f"{name}/{item}", value)


def _of_struct(fields: dict[str, _Unpack], name: str, cell: Any) -> _Files:
    for field, unpack in fields.items() if cell.is_valid else ():
        if (field, unpack) != ("bytes", _of_binary):
            yield from unpack(f"{name}/{field}", cell[field])
        # Hugging Face's {bytes, path} is one file.
        elif (data := cell[field].as_py()) is not None or ("path" in cell and cell["path"].as_py()):
            yield name, data
