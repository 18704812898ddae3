"""One schema for the files of a table."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from feedline import errors
from feedline._base.text import without_credentials
from feedline._io.arrow_files import decoding
from feedline._io.files import Match
from feedline._io.tables import partitions
from feedline._io.tables.listing import Listing
from feedline._io.tables.selection import Selection, leaves, paths_to, selected_type
from feedline._io.tables.widening import ClashError, common_type, differ_in_unit

_KEYS_NAMED = 30


class JoinedSchema:
    """The selected columns in the order in which they first come, and then those of the folders.

    Args:
        may_change_units: Whether times of several units may all get the finest.

    Attributes:
        schema: A `pyarrow.Schema`.
        known_keys: The path of every column and part of one, selected or not.
    """

    def __init__(self, listing: Listing, keys: Sequence[str], may_change_units: bool) -> None:
        self.selection = Selection(keys)
        self._may_change_units = may_change_units
        self._listing = listing
        self._types: dict[str, Any] = {}  # by the first file of each schema
        self.known_keys: dict[str, None] = {}
        matches = listing.with_rows()
        firsts = {id(listing.files[one.name].schema): one.name for one in reversed(matches)}
        joined = pa.struct([])
        for name in dict.fromkeys(firsts[id(listing.files[one.name].schema)] for one in matches):
            joined = self._with_file(joined, name)
        self.schema = pa.schema(self._with_folders(joined, matches))
        for key in keys:
            self._require(key)

    def folder_values(self, match: Match) -> dict[str, bytes | None]:
        is_by_duckdb = self._listing.files[match.name].writer.startswith("DuckDB")
        return {key: partitions.stated_value(text, is_by_duckdb) for key, text in match.partition}

    def explain_loss(self, name: str, key: str, reason: str) -> errors.Error:
        """For a value of the file `name` that does not fit the joined type."""
        own = dict(leaves(pa.struct(self._listing.files[name].schema))).get(key)
        others = ((one, dict(leaves(kind)).get(key, own)) for one, kind in self._types.items())
        wanted = dict(leaves(pa.struct(self.schema))).get(key)
        other, kind = min(others, key=lambda one: (one[1] != wanted, one[1] == own))
        return errors.InvalidArgumentError(
            f"{_difference(own, kind, other)}, and {wanted} cannot hold a value here: {reason}",
            key=key,
        )

    def _with_file(self, joined: Any, name: str) -> Any:
        stored = pa.struct(self._listing.files[name].schema)
        paths = (path for key, _ in leaves(stored) for path in paths_to(key))
        self.known_keys |= dict.fromkeys([*(field.name for field in stored), *paths])
        with decoding(path=without_credentials(name)):
            own = selected_type(pa.field("", stored), "", self.selection)
        try:
            joined = common_type(joined, own, "", self._may_change_units)
        except ClashError as clash:
            raise self._explain_clash(name, own, clash) from None
        self._types[name] = own
        return joined

    def _explain_clash(self, name: str, own: Any, clash: ClashError) -> errors.Error:
        other = next(iter(self._types))
        for earlier, kind in self._types.items():
            try:
                common_type(kind, own, "", self._may_change_units)
            except ClashError as found:
                other, clash = earlier, found
                break
        key, there, here = clash.args
        why = (
            "A time is a count of its unit, so write them in one unit, or pass objects=True"
            if differ_in_unit(here, there)
            else "No type holds both, so write them alike, or name the other columns in select="
        )
        return errors.InvalidArgumentError(
            f"{_difference(here, there, other)}. {why}", path=without_credentials(name), key=key
        )

    def _with_folders(self, joined: Any, matches: list[Match]) -> dict[str, Any]:
        """A column that some file stores keeps its type."""
        values: dict[str, set[bytes | None]] = {}
        for match in matches:
            for key, value in self.folder_values(match).items():
                values.setdefault(key, set()).add(value)
        self.known_keys |= dict.fromkeys(values)
        fields = {field.name: field.type for field in joined}
        for key, texts in values.items():
            if key in self.selection and pa.types.is_null(fields.get(key, pa.null())):
                fields[key] = partitions.inferred_type(texts)
        return fields

    def _require(self, key: str) -> None:
        if key not in self.known_keys:
            names = ", ".join(map(repr, list(self.known_keys)[:_KEYS_NAMED])) or "none"
            more = ", ..." * (len(self.known_keys) > _KEYS_NAMED)
            reason = f"select names no such column; there are {names}{more}"
            raise errors.InvalidArgumentError(reason, key=key)


def _difference(here: Any, there: Any, other: str) -> str:
    return f"the column is {here} here, and {there} in {without_credentials(other)}"
