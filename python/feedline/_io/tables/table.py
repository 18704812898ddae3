"""The rows of many files, as batches of one schema."""

import pickle
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from feedline import _native, errors
from feedline._base.text import without_credentials
from feedline._io.arrow_files import Piece, Seekable, decoding
from feedline._io.tables import partitions
from feedline._io.tables.converting import Converter, LossError, applied, converter
from feedline._io.tables.file import Part, TableFile
from feedline._io.tables.joining import JoinedSchema
from feedline._io.tables.listing import Listing
from feedline._io.tables.selection import has_encoded_part, is_encoded

PICKLES = pa.schema({"pickle": pa.large_binary()})
_FIRST_ROWS, _MOST_ROWS = 16, 1024  # at a time, of those that grow as they are converted


class _Plan(NamedTuple):
    """How to make the joined columns from the batches of the files of one schema."""

    places: list[int]  # -1 for a column that they lack
    converters: list[Converter | None]
    is_ready: bool  # they need no change
    expands: bool  # values that are stored once are copied for each row


class JoinedTable:
    """Safe on several threads.

    Args:
        gives_objects: Each row is then one pickle, of what `to_pylist` gives.
    """

    def __init__(self, listing: Listing, keys: Sequence[str], gives_objects: bool = False) -> None:
        self.listing = listing
        self.joined = JoinedSchema(listing, keys, may_change_units=gives_objects)
        self.gives_objects = gives_objects
        self._matches = {match.name: match for match in listing.matches}
        # Both are by the format and the identity of the schema.
        self._columns: dict[tuple[bool, int], list[int]] = {}
        self._plans: dict[tuple[bool, int], _Plan] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_columns": {}, "_plans": {}}

    def pieces(
        self, opened: _native.OpenFile, name: str, part: Sequence[int], start: int
    ) -> Iterator[Piece]:
        """The rows of one `Part` of a file, from the piece that holds the row `start` on."""
        about, file = self.listing.sound_file(name), Seekable(opened)
        own = Part(bool(part[0]), part[1], part[2])
        kind = own.is_row_group, id(about.schema)
        if kind not in self._columns:
            self._columns[kind] = about.columns(self.joined.selection)
        constants = self._constants(name, about)
        for piece in about.pieces(file, own, self.joined.selection, self._columns[kind], start):
            if kind not in self._plans:
                self._plans[kind] = self._plan(piece.rows.schema)
            try:
                with decoding(str(own)):
                    yield from self._converted(piece, self._plans[kind], constants, file, start)
            except LossError as error:
                raise self.joined.explain_loss(name, str(error.key), error.args[0]) from None

    def batches(self) -> Iterator[tuple[str, Piece]]:
        """All rows in order, each piece with its file's name."""
        for name, part in self.listing.parts():
            with decoding(path=without_credentials(name)):
                opened = _native.OpenFile(name, self._matches[name].storage)
                yield from ((name, piece) for piece in self.pieces(opened, name, part, 0))

    def _constants(self, name: str, about: TableFile) -> dict[str, Any]:
        """One row of each column that the file has only in the name of a folder."""
        constants, schema = {}, self.joined.schema
        for key, text in self.joined.folder_values(self._matches[name]).items():
            if (
                about.is_empty
                or schema.get_field_index(key) < 0
                or about.schema.get_all_field_indices(key)
            ):
                continue
            kind = schema.field(key).type
            try:
                constants[key] = partitions.as_array(text, kind)
            except pa.ArrowException:
                raise errors.InvalidArgumentError(
                    f"its folder has the value {(text or b'').decode(errors='replace')!r}, "
                    f"but other files have this column as {kind}",
                    key=key,
                ) from None
        return constants

    def _plan(self, stored: Any) -> _Plan:
        schema = self.joined.schema
        places = [stored.get_field_index(name) for name in schema.names]
        converters = [
            converter(stored[i], field.type, field.name) if i >= 0 else None
            for i, field in zip(places, schema, strict=True)
        ]
        is_ready = places == list(range(len(stored))) and not any(converters)
        expands = any(
            i >= 0 and (convert or self.gives_objects) and has_encoded_part(stored[i].type)
            for i, convert in zip(places, converters, strict=True)
        )
        return _Plan(places, converters, is_ready, expands)

    def _converted(
        self, piece: Piece, plan: _Plan, constants: dict[str, Any], file: Seekable, start: int
    ) -> Iterator[Piece]:
        if plan.is_ready and not self.gives_objects:
            yield piece
            return
        is_sliced = plan.expands or self.gives_objects
        done = max(start - piece.first_row, 0)
        count = _FIRST_ROWS if plan.expands else _MOST_ROWS if is_sliced else len(piece.rows)
        while done < len(piece.rows):
            rows = self._with_joined_columns(piece.rows.slice(done, count), plan, constants)
            rows = _pickled(rows) if self.gives_objects else rows
            # A slice tells the size of the buffers that it shares with the piece.
            size = rows.nbytes if is_sliced else rows.get_total_buffer_size()
            held = piece.decoder_bytes + (piece.bytes if is_sliced else 0)
            yield Piece(rows, piece.first_row + done, size, held)
            done += len(rows)
            count = max(min(file.piece_bytes * len(rows) // (size + 1), _MOST_ROWS), 1)

    def _with_joined_columns(self, batch: Any, plan: _Plan, constants: dict[str, Any]) -> Any:
        if plan.is_ready:
            return batch
        schema = self.joined.schema
        columns = [
            applied(convert, batch.column(i))
            if i >= 0
            else _repeated(constants[field.name], len(batch))
            if field.name in constants
            else pa.nulls(len(batch), field.type)
            for i, convert, field in zip(plan.places, plan.converters, schema, strict=True)
        ]
        return (
            pa.RecordBatch.from_arrays(columns, names=schema.names) if columns else batch.select([])
        )


def _repeated(row: Any, count: int) -> Any:
    if is_encoded(row.type):
        return pa.DictionaryArray.from_arrays(pa.repeat(row.indices[0], count), row.dictionary)
    return pa.repeat(row[0], count)


def _pickled(batch: Any) -> Any:
    """Rows of Python's objects travel as records, as any others do."""
    try:
        rows = batch.to_pylist() if batch.num_columns else [{}] * len(batch)
    except (OverflowError, ValueError) as error:
        raise errors.InvalidArgumentError(
            f"Python has no object for a value: {error}", key=_column_without_objects(batch)
        ) from None
    return pa.record_batch([list(map(pickle.dumps, rows))], schema=PICKLES)


def _column_without_objects(batch: Any) -> str | None:
    for name, column in zip(batch.schema.names, batch.columns, strict=True):
        try:
            column.to_pylist()
        except (OverflowError, ValueError):
            return str(name)
    return None
