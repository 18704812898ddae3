"""Parquet and Arrow IPC files, which pyarrow decodes from the core's own open files.

So they share the budget of descriptors, and behind a URL they are retried like any other file.
"""

import contextlib
import io
import pickle
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from feedline import _native, errors

try:
    import pyarrow as pa
    import pyarrow.parquet as pq
except ImportError as missing:
    raise ImportError("Parquet and Arrow files need pyarrow: pip install pyarrow") from missing

_PARQUET_MAGIC, _IPC_FILE_MAGIC, _IPC_STREAM_MAGIC = b"PAR1", b"ARROW1", b"\xff\xff\xff\xff"
_END_OF_STREAM = _IPC_STREAM_MAGIC + bytes(4)
PICKLES = pa.schema({"pickle": pa.large_binary()})

# Each piece costs a call into Python, and each read too.
_PIECE_BYTES = 2 << 20
_LOCAL_READ_BYTES, _REMOTE_READ_BYTES, _LEAST_BYTES = 1 << 20, 8 << 20, 64 << 10
# Writers end a page at about this size, but look at the size only once in so many values.
_PAGE_BYTES, _VALUES_BETWEEN_LOOKS = 1 << 20, 1024


class Piece(NamedTuple):
    """Consecutive rows of a file, as the core takes them."""

    rows: Any  # a pyarrow.RecordBatch
    first_row: int
    bytes: int
    decoder_bytes: int


class Contents(NamedTuple):
    schema: Any
    footer: Any  # pyarrow's FileMetaData; None for an IPC file


class Seekable(io.RawIOBase):
    """An open file of the core, as pyarrow wants it."""

    def __init__(self, file: _native.OpenFile) -> None:
        size = file.size()
        if size is None:
            raise errors.InvalidArgumentError("a pipe cannot be read as Parquet or Arrow")
        self.size = size
        self.limit = max(file.buffer_limit(), _LEAST_BYTES)
        self.read_bytes = min(
            _REMOTE_READ_BYTES if file.is_remote() else _LOCAL_READ_BYTES, self.limit
        )
        file.limit_buffers(0)  # reading ahead would fetch the columns that are not selected
        self._file = file
        self._position = 0

    def at(self, offset: int, size: int) -> bytes:
        count = min(size, self.size - offset)
        return self._file.read(offset, count) if offset >= 0 and count > 0 else b""

    def read(self, size: int | None = -1) -> bytes:
        data = self.at(self._position, self.size if size is None or size < 0 else size)
        self._position += len(data)
        return data

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self.size)[whence]
        return self._position

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


@contextlib.contextmanager
def decoding(what: str = "the file", path: str | None = None) -> Iterator[None]:
    """Turns pyarrow's errors into feedline's."""
    try:
        yield
    except MemoryError:
        raise
    except errors.Error as error:
        error.path = error.path or path
        raise
    except pa.ArrowNotImplementedError as error:
        raise errors.InvalidArgumentError(
            f"pyarrow cannot read {what}: {error}", path=path
        ) from None
    except (pa.ArrowException, OSError, UnicodeError) as error:
        raise errors.DataLossError(f"{what} is damaged: {str(error).strip()}", path=path) from None


def read_contents(file: Seekable) -> Contents:
    """Reads the schema, and of a Parquet file the footer."""
    start = file.at(0, _native.KIND_BYTES)
    if start.startswith(_PARQUET_MAGIC):
        if file.at(file.size - 4, 4) != _PARQUET_MAGIC:
            raise errors.DataLossError(
                "the file is cut short: it lacks the footer of a Parquet file"
            )
        parquet = pq.ParquetFile(file)
        return Contents(parquet.schema_arrow, parquet.metadata)
    if not start.startswith((_IPC_FILE_MAGIC, _IPC_STREAM_MAGIC)):
        kind = _native.describe_kind(start)
        remark = (
            f"it looks like {kind}"
            if kind
            else "it begins as neither does"
            if start
            else "it is empty"
        )
        raise errors.DataLossError(f"this is not a Parquet or Arrow file: {remark}")
    return Contents(_open_ipc(file).schema, None)


def pieces(
    file: Seekable,
    is_parquet: bool,
    footer: Any,
    group: int,
    keys: Sequence[str],
    first_row: int,
    start: int,
) -> Iterator[Piece]:
    if is_parquet:
        return parquet_pieces(file, footer, group, keys, first_row, start)
    return ipc_pieces(file, keys, start)


def parquet_pieces(
    file: Seekable, footer: Any, group: int, keys: Sequence[str], first_row: int, start: int
) -> Iterator[Piece]:
    """The selected columns of one row group, whose rows are numbered from `first_row`."""
    parquet = pq.ParquetFile(
        file,
        metadata=footer,
        buffer_size=file.read_bytes,
        pre_buffer=False,
        page_checksum_verification=True,
    )
    about = parquet.metadata.row_group(group)
    stored = [key for field in parquet.schema_arrow for key in _leaf_keys(field.type, field.name)]
    chunks = [about.column(i) for i, key in enumerate(stored) if _is_selected(key, keys)]
    row_bytes = sum(map(_decoded_bytes, chunks)) / max(about.num_rows, 1)
    rows = max(int(min(_PIECE_BYTES, file.limit) / max(row_bytes, 1)), 1)
    decoder_bytes = sum(_decoder_bytes(chunk, file.read_bytes) for chunk in chunks)
    columns = [chunk.path_in_schema for chunk in chunks]
    row = first_row
    for batch in parquet.iter_batches(rows, [group], columns, use_threads=False):
        if row + len(batch) > start:
            yield Piece(batch, row, batch.get_total_buffer_size(), decoder_bytes)
        row += len(batch)
    if row - first_row != about.num_rows:
        raise pa.ArrowInvalid(f"it gave {row - first_row} of its {about.num_rows} rows")


def _leaf_keys(kind: Any, key: str) -> Iterator[str]:
    """A key path for each of Parquet's columns under a type, in their order."""
    kind = getattr(kind, "storage_type", kind)
    if pa.types.is_map(kind):  # pyarrow reads a map whole, or not at all
        yield from (key for half in (kind.key_type, kind.item_type) for _ in _leaf_keys(half, key))
    elif pa.types.is_struct(kind):
        yield from (
            leaf for field in kind for leaf in _leaf_keys(field.type, f"{key}/{field.name}")
        )
    elif kind.num_fields:
        yield from _leaf_keys(kind.field(0).type, key)
    else:
        yield key


def leaves(kind: Any, key: str) -> Iterator[tuple[str, Any]]:
    """The key path and the type of each leaf of the values that a column gives."""
    kind = getattr(kind, "storage_type", kind)
    if pa.types.is_dictionary(kind):
        yield from leaves(kind.value_type, key)
    elif pa.types.is_map(kind):
        yield from leaves(kind.key_type, f"{key}/key")
        yield from leaves(kind.item_type, f"{key}/value")
    elif pa.types.is_struct(kind):
        for field in kind:
            yield from leaves(field.type, f"{key}/{field.name}")
    elif kind.num_fields:
        yield from leaves(kind.field(0).type, key)
    else:
        yield key, kind


def _is_selected(key: str, keys: Sequence[str]) -> bool:
    return not keys or any(
        f"{key}/".startswith(f"{one}/") or one.startswith(f"{key}/") for one in keys
    )


def _decoded_bytes(chunk: Any) -> int:
    """A guess. Values that are stored by a dictionary take more once they are decoded."""
    return max(int(chunk.total_uncompressed_size), 4 * int(chunk.num_values))


def _decoder_bytes(chunk: Any, read_bytes: int) -> int:
    """A guess at one page, stored and decompressed, and at the buffer that it is read into."""
    stored, whole = int(chunk.total_compressed_size), int(chunk.total_uncompressed_size)
    page = max(_PAGE_BYTES, whole * _VALUES_BETWEEN_LOOKS // max(int(chunk.num_values), 1))
    return min(page, whole) + min(max(page, read_bytes), stored)


def _open_ipc(file: Seekable, fields: list[int] | None = None) -> Any:
    options = pa.ipc.IpcReadOptions(use_threads=False, included_fields=fields)
    if file.at(0, len(_IPC_FILE_MAGIC)) == _IPC_FILE_MAGIC:
        return pa.ipc.open_file(file, options=options)
    file.seek(0)
    return pa.ipc.open_stream(file, options=options)


def ipc_pieces(file: Seekable, keys: Sequence[str], start: int) -> Iterator[Piece]:
    """The selected columns of a whole IPC file or stream."""
    names = _open_ipc(file).schema.names
    reader = _open_ipc(file, [i for i, name in enumerate(names) if _is_selected(name, keys)])
    is_stream = not hasattr(reader, "num_record_batches")
    row = 0
    for batch in reader if is_stream else map(reader.get_batch, range(reader.num_record_batches)):
        if row + len(batch) > start:
            batch.validate(full=True)  # these bytes come from the file as they are
            yield Piece(batch, row, batch.get_total_buffer_size(), 0)
        row += len(batch)
    if (
        is_stream
        and file.at(file.size - len(_END_OF_STREAM), len(_END_OF_STREAM)) != _END_OF_STREAM
    ):
        raise errors.DataLossError(
            f"the file is cut short: it ends after {row} rows, without its end marker"
        )
    if is_stream and file.tell() < file.size:
        raise errors.DataLossError(f"the file goes on after the end marker that follows {row} rows")


def conformed(batch: Any, schema: Any) -> Any:
    """`batch` with the columns of `schema`, in its order and with its types."""
    if batch.schema.equals(schema):
        return batch
    columns = []
    for field in schema:
        if field.name not in batch.schema.names:
            raise errors.InvalidArgumentError(
                f"the file lacks the column {field.name!r}, which the first file has; "
                "name the columns that all have in select="
            )
        column = batch.column(field.name)
        try:
            columns.append(column.cast(field.type))
        except pa.ArrowException:
            raise errors.InvalidArgumentError(
                f"the column {field.name!r} is {column.type} here, "
                f"and {field.type} in the first file"
            ) from None
    return pa.RecordBatch.from_arrays(columns, names=schema.names)


def pickled(batch: Any) -> Any:
    """Rows of Python's objects travel as records, as any others do."""
    return pa.record_batch([list(map(pickle.dumps, batch.to_pylist()))], schema=PICKLES)


def selected_schema(schemas: Sequence[Any], keys: Sequence[str]) -> Any:
    """The type of what is read of the first schema. Later ones fill in columns of only nulls."""
    fields = [
        _pruned(field, field.name, keys) for field in schemas[0] if _is_selected(field.name, keys)
    ]
    for schema in schemas[1:]:
        for i, field in enumerate(fields):
            if field.name in schema.names:
                other = _pruned(schema.field(field.name), field.name, keys)
                with contextlib.suppress(pa.ArrowException):  # `conformed` will name the file
                    both = [pa.schema([field]), pa.schema([other])]
                    fields[i] = pa.unify_schemas(both, promote_options="permissive").field(0)
    return pa.schema(fields)


def without_left_out(defaults: dict[str, Any], schema: Any, keys: Sequence[str]) -> dict[str, Any]:
    """The defaults, less those for columns that are there but not selected, which do no harm."""
    known = {key for field in schema for key, _ in leaves(field.type, field.name)}
    return {
        key: value for key, value in defaults.items() if key not in known or _is_selected(key, keys)
    }


def _pruned(field: Any, key: str, keys: Sequence[str]) -> Any:
    """`field` without the parts of its structs that are not selected. All of it may be null."""
    kind = getattr(field.type, "storage_type", field.type)
    if pa.types.is_struct(kind):
        inner = [(one, f"{key}/{one.name}") for one in kind]
        kind = pa.struct(
            [_pruned(one, path, keys) for one, path in inner if _is_selected(path, keys)]
        )
    elif (
        pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind)
    ):
        item = _pruned(kind.value_field, key, keys)
        size = getattr(kind, "list_size", -1)
        kind = pa.large_list(item) if pa.types.is_large_list(kind) else pa.list_(item, size)
    return pa.field(field.name, kind)
