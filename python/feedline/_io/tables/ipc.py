"""Decoding Arrow's IPC files and streams."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa

from feedline import errors
from feedline._io.arrow_files import Piece, Seekable
from feedline._io.tables.selection import Selection, is_list

_FILE_MAGIC, _MARKER = b"ARROW1", b"\xff\xff\xff\xff"
_NO_MESSAGE = bytes(4)  # the length that ends a stream, after a marker since Arrow 0.15
_LARGEST_EMPTY_FILE = 1 << 16


def begins_as_ipc(start: bytes, size: int) -> bool:
    """An old stream begins with the length of its schema, and that with the place of its root."""
    length, root = (int.from_bytes(start[at : at + 4], "little") for at in (0, 4))
    is_old_stream = (
        length % 8 == 4 and root % 4 == 0 and 4 < root < min(length, 64) and length < size
    )
    return start.startswith((_FILE_MAGIC, _MARKER)) or is_old_stream


def read_schema(file: Seekable) -> Any:
    return _open(file).schema


def has_no_rows(file: Seekable) -> bool:
    """It looks only into a small file, and leaves damage to be found in its turn."""
    try:
        return file.size <= _LARGEST_EMPTY_FILE and next(pieces(file, Selection(), 0), None) is None
    except (errors.DataLossError, pa.ArrowException, OSError, MemoryError):
        return False


def pieces(file: Seekable, selection: Selection, start: int) -> Iterator[Piece]:
    """The selected columns, or else the first, from the piece that holds the row `start` on."""
    names = read_schema(file).names
    selected = [i for i, name in enumerate(names) if name in selection]
    reader = _open(file, selected or [0][: len(names)])
    is_stream = not hasattr(reader, "num_record_batches")
    row, end_of_rows = 0, file.tell()
    for batch in reader if is_stream else map(reader.get_batch, range(reader.num_record_batches)):
        if len(batch) and row + len(batch) > start:
            _validate(batch)
            yield Piece(batch, row, batch.get_total_buffer_size(), 0)
        row, end_of_rows = row + len(batch), file.tell()
    if not is_stream:
        return
    end = _MARKER + _NO_MESSAGE if file.at(0, len(_MARKER)) == _MARKER else _NO_MESSAGE
    if file.tell() < file.size:
        raise errors.DataLossError(f"the file goes on after the end marker that follows {row} rows")
    if file.size - end_of_rows < len(end) or file.at(file.size - len(end), len(end)) != end:
        raise errors.DataLossError(
            f"the file is cut short: it ends after {row} rows, without its end marker"
        )


def _open(file: Seekable, fields: list[int] | None = None) -> Any:
    options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=fields)
    if file.at(0, len(_FILE_MAGIC)) != _FILE_MAGIC:
        file.seek(0)
        return pa.ipc.open_stream(file, options=options)
    if file.at(file.size - len(_FILE_MAGIC), len(_FILE_MAGIC)) != _FILE_MAGIC:
        raise errors.DataLossError("the file is cut short: it lacks the footer of an Arrow file")
    return pa.ipc.open_file(file, options=options)


def _validate(batch: Any) -> None:
    """The bytes come from the file as they are, so every offset and index must be checked."""
    try:
        batch.validate(full=True)
    except pa.ArrowInvalid:
        # That also judges values, such as a time of day in a date, which writers do not.
        batch.validate()
        pa.record_batch(_AsBareValues(batch)).validate(full=True)


class _AsBareValues:
    """A batch's own buffers, under types that any value suits."""

    def __init__(self, batch: Any) -> None:
        self._batch = batch

    def __arrow_c_array__(self, requested_schema: Any = None) -> tuple[Any, Any]:
        schema = pa.schema(_bare(pa.struct(self._batch.schema)))
        return schema.__arrow_c_schema__(), self._batch.__arrow_c_array__()[1]


def _bare(kind: Any) -> Any:
    kind = getattr(kind, "storage_type", kind)
    if pa.types.is_dictionary(kind):
        return pa.dictionary(kind.index_type, _bare(kind.value_type))
    if pa.types.is_run_end_encoded(kind):
        return pa.run_end_encoded(kind.run_end_type, _bare(kind.value_type))
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _bare(field.type)) for field in kind])
    if pa.types.is_union(kind):
        fields = [pa.field(field.name, _bare(field.type)) for field in kind]
        return pa.union(fields, kind.mode, kind.type_codes)
    if pa.types.is_map(kind) or pa.types.is_fixed_size_list(kind):
        return pa.list_(_bare(kind.field(0).type), getattr(kind, "list_size", -1))
    if is_list(kind):
        layout = str(kind).partition("<")[0]
        return getattr(pa, "list_" if layout == "list" else layout)(_bare(kind.value_type))
    if pa.types.is_temporal(kind) or pa.types.is_decimal(kind):
        return pa.binary(kind.bit_width // 8)
    return kind
