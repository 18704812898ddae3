"""Fast, repeatable batches for training loops, from the files that you have."""

from typing import TYPE_CHECKING

from feedline import errors, ops
from feedline._base.on_demand import import_on_demand as _import_on_demand
from feedline._base.ragged import Ragged
from feedline._io.files import match_filenames_once
from feedline._queues.coordinator import Coordinator
from feedline._queues.queues import FIFOQueue, PaddingFIFOQueue, RandomShuffleQueue
from feedline._queues.runners import QueueRunner, add_queue_runner, start_queue_runners
from feedline._records.features import FixedLenFeature, FixedLenSequenceFeature, VarLenFeature
from feedline._records.parsing import (
    parse_example,
    parse_single_example,
    parse_single_sequence_example,
)
from feedline._records.readers import (
    FixedLengthRecordReader,
    TextLineReader,
    TFRecordReader,
    WholeFileReader,
)
from feedline._run.feed import Feed
from feedline._sources.files import read_tfrecords, string_input_producer
from feedline._sources.joins import concatenate, lanes, mix, zip_streams
from feedline._sources.lines import read_lines
from feedline._sources.record_array import TFRecordArray
from feedline._sources.row_set import RowSet
from feedline._sources.rows import from_rows, slice_input_producer
from feedline._stream import Stream

if TYPE_CHECKING:
    from feedline._records.messages import (
        BytesList,
        Example,
        Feature,
        FeatureList,
        FeatureLists,
        Features,
        FloatList,
        Int64List,
        SequenceExample,
    )
    from feedline._records.writer import ShardedWriter, TFRecordWriter
    from feedline._run.stats import FeedStats, StepStats
    from feedline._sources.csv.source import read_csv
    from feedline._sources.generators import from_generator, from_queue
    from feedline._sources.image_folder import ImageFolder
    from feedline._sources.parquet import read_parquet
    from feedline._sources.splitting import split
    from feedline._sources.survey import infer_features
    from feedline._sources.tfds.source import read_tfds
    from feedline._sources.tokens import TokenArray
    from feedline._sources.webdataset import WebDatasetArray, read_webdataset
    from feedline._state.lanes import merge_states

__version__ = "0.2.0"


__all__ = [
    "BytesList",
    "Coordinator",
    "Example",
    "FIFOQueue",
    "Feature",
    "FeatureList",
    "FeatureLists",
    "Features",
    "Feed",
    "FeedStats",
    "FixedLenFeature",
    "FixedLenSequenceFeature",
    "FixedLengthRecordReader",
    "FloatList",
    "ImageFolder",
    "Int64List",
    "PaddingFIFOQueue",
    "QueueRunner",
    "Ragged",
    "RandomShuffleQueue",
    "RowSet",
    "SequenceExample",
    "ShardedWriter",
    "StepStats",
    "Stream",
    "TFRecordArray",
    "TFRecordReader",
    "TFRecordWriter",
    "TextLineReader",
    "TokenArray",
    "VarLenFeature",
    "WebDatasetArray",
    "WholeFileReader",
    "add_queue_runner",
    "concatenate",
    "errors",
    "from_generator",
    "from_queue",
    "from_rows",
    "infer_features",
    "lanes",
    "match_filenames_once",
    "merge_states",
    "mix",
    "ops",
    "parse_example",
    "parse_single_example",
    "parse_single_sequence_example",
    "read_csv",
    "read_lines",
    "read_parquet",
    "read_tfds",
    "read_tfrecords",
    "read_webdataset",
    "slice_input_producer",
    "split",
    "start_queue_runners",
    "string_input_producer",
    "zip_streams",
]

if not TYPE_CHECKING:  # which would otherwise take any name for valid
    __getattr__, __dir__ = _import_on_demand(
        __name__,
        "_sources.splitting",
        "_run.stats",
        "_state.lanes",
        "_records.writer",
        "_sources.webdataset",
        "_sources.tokens",
        "_sources.image_folder",
        "_sources.generators",
        "_records.messages",
        "_sources.survey",
        "_sources.parquet",
        "_sources.csv.source",
        "_sources.tfds.source",
    )
