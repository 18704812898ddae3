"""Streams of the lines of text files."""

from feedline import _native
from feedline._base import arguments as check
from feedline._io.files import Files
from feedline._io.storage import StorageOptions
from feedline._records.readers import Reader
from feedline._sources.files import read_files
from feedline._stream import Stream


def read_lines(
    files: Files,
    *,
    skip_header_lines: int = 0,
    num_epochs: int | None = 1,
    shuffle: bool = False,
    seed: int | None = None,
    cycle_length: int | None = None,
    shard: tuple[int, int] | None = None,
    storage_options: StorageOptions = None,
) -> Stream:
    r"""The lines of plain, gzip or zstd files as str, without their endings, less the blank ones.

    `Stream.parse_json` parses JSON lines. An error's `record` is the number of the line, from 0.
    A line that is not UTF-8 is an error. In a `zip_streams`, a blank line is an element like any
    other, so that the pairs stay pairs.

    Args:
        files: A path, glob or URL, or a list of them.
        skip_header_lines: Applies to each file, and counts blank lines too.
        num_epochs: How often to go through the data; None for ever.
        shuffle: Takes the files in a new order each epoch.
        seed: Fixes the order and all draws downstream. Without it, each feed draws one.
        cycle_length: How many files are read in turn; 16 when shuffling, and otherwise 1.
        shard: `(index, count)` divides the files, or the records where files are fewer than that.
        storage_options: Keys, endpoints and the like for URLs, as fsspec takes them.

    Examples:
        >>> _ = Path("chats.jsonl").write_text('{"text": "hello"}\n')
        >>> list(fl.read_lines("chats.jsonl").parse_json())
        [{'text': 'hello'}]
    """
    reader = LineReader(skip_header_lines)
    return read_files(
        files, reader, num_epochs, shuffle, seed, cycle_length, shard, storage_options
    )


class LineReader(Reader):
    """A `TextLineReader` that also decompresses, drops blank lines, and gives text."""

    def __init__(self, skip_header_lines: int = 0) -> None:
        skipped = check.integer("skip_header_lines", skip_header_lines)
        lines = _native.text_line_format(skipped, inflate=True, skip_blank=True, gives_text=True)
        super().__init__(lines, skip_header_lines=skipped)

    def _format_for(self, *, is_in_step: bool, gives_bytes: bool) -> _native.RecordFormat:
        skipped = self._arguments["skip_header_lines"]
        return _native.text_line_format(
            skipped, inflate=True, skip_blank=not is_in_step, gives_text=not gives_bytes
        )
