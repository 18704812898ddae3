"""What the footers of all the files of a table say."""

import copy
from collections.abc import Sequence
from typing import Any

from feedline import _native, errors
from feedline._base.text import without_credentials
from feedline._io.arrow_files import Seekable, decoding
from feedline._io.files import Match
from feedline._io.tables.file import WHOLE_FILE, Part, TableFile
from feedline._io.tables.folders import in_parallel, is_summary

_FOOTER_BYTES_KEPT = 32 << 20  # of remote files, which spares each row group a request


class Listing:
    """A damaged file fails only in its turn, so that it can be skipped; unless all are damaged.

    Attributes:
        files: The sound ones, by name. Those of equal schemas share one object for it.
        damage: The error for each of the others.
    """

    def __init__(self, matches: Sequence[Match]) -> None:
        self.matches = [match for match in matches if not is_summary(match)]
        self.files: dict[str, TableFile] = {}
        self.damage: dict[str, errors.DataLossError] = {}
        schemas: dict[bytes, Any] = {}
        kept = 0
        for match, file in zip(self.matches, in_parallel(_look_at, self.matches), strict=True):
            if isinstance(file, errors.DataLossError):
                self.damage[match.name] = file
                continue
            schema = file.schema.remove_metadata()
            file.schema = schemas.setdefault(schema.serialize().to_pybytes(), schema)
            if file.footer and (kept := kept + len(file.footer.kept or b"")) > _FOOTER_BYTES_KEPT:
                file.footer.kept = None
            self.files[match.name] = file
        if self.damage and all(file.is_empty for file in self.files.values()):
            raise next(iter(self.damage.values()))

    @property
    def rows(self) -> int | None:
        """None if a file is damaged or in the IPC format."""
        counts = [
            None if one.name in self.damage else self.files[one.name].rows for one in self.matches
        ]
        return None if None in counts else sum(filter(None, counts))

    def parts(self) -> list[tuple[str, Part]]:
        """Each with its file's name. A damaged file is one."""
        return [
            (match.name, part)
            for match in self.matches
            for part in (
                [WHOLE_FILE] if match.name in self.damage else self.files[match.name].parts()
            )
        ]

    def with_rows(self) -> list[Match]:
        """The sound files whose types count. Writers make some up for a file without rows."""
        sound = [match for match in self.matches if match.name in self.files]
        return [match for match in sound if not self.files[match.name].is_empty] or sound

    def sound_file(self, name: str) -> TableFile:
        if name in self.damage:
            raise copy.copy(self.damage[name])
        return self.files[name]


def _look_at(match: Match) -> TableFile | errors.DataLossError:
    try:
        with decoding(path=without_credentials(match.name)):
            return TableFile.of(Seekable(_native.OpenFile(match.name, match.storage)))
    except errors.DataLossError as error:
        return copy.copy(error)  # without the traceback, which holds the file open
