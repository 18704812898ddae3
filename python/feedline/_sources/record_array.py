"""Random access to ordinary TFRecord files."""

from feedline import _native
from feedline._io.files import Files, Path, fixed_folder, match_files
from feedline._io.indexes import cached_indexes
from feedline._io.storage import StorageOptions
from feedline._sources.row_set import RowSet


class TFRecordArray(RowSet[bytes]):
    """The records of uncompressed TFRecord files, by number.

    It finds the offsets itself, at 8 bytes a record, and keeps them in a cache folder. A changed
    file or a damaged cache means a rebuild. `from_rows` over it is a global shuffle.

    Args:
        files: A path, glob or URL, or a list of them.
        cache_dir: By default `feedline` in `$XDG_CACHE_HOME`, or else in `~/.cache`.
        storage_options: Keys, endpoints and the like for URLs, as fsspec takes them.

    Examples:
        >>> with fl.ShardedWriter("train", num_shards=2) as writer:
        ...     writer.write_batch({"label": np.arange(10)})
        >>> len(fl.TFRecordArray("train-*"))
        10
    """

    _noun = "record"

    def __init__(
        self, files: Files, *, cache_dir: Path | None = None, storage_options: StorageOptions = None
    ) -> None:
        self._cache_dir = fixed_folder("cache_dir", cache_dir)
        super().__init__(match_files(files, storage_options))

    def _open(self) -> _native.RowSet:
        indexes = cached_indexes(_native.index_tfrecords, self._files, self._cache_dir, ".index")
        return _native.record_array(indexes)
