"""Fast, repeatable batches from TFRecord files, without TensorFlow."""

from feedline import errors, ops
from feedline._coordinator import Coordinator
from feedline._features import FixedLenFeature, FixedLenSequenceFeature, VarLenFeature
from feedline._files import match_filenames_once
from feedline._messages import (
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
from feedline._parsing import parse_example, parse_single_example, parse_single_sequence_example
from feedline._queues import FIFOQueue, PaddingFIFOQueue, RandomShuffleQueue
from feedline._ragged import Ragged
from feedline._readers import (
    FixedLengthRecordReader,
    TextLineReader,
    TFRecordReader,
    WholeFileReader,
)
from feedline._record_array import TFRecordArray
from feedline._runners import QueueRunner, add_queue_runner, start_queue_runners
from feedline._stream.feed import Feed
from feedline._stream.sources import (
    from_generator,
    from_queue,
    mix,
    read_tfrecords,
    slice_input_producer,
    string_input_producer,
)
from feedline._stream.stream import Stream
from feedline._survey import infer_features
from feedline._tfds.source import read_tfds
from feedline._writer import ShardedWriter, TFRecordWriter

__version__ = "0.1.0"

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
    "FixedLenFeature",
    "FixedLenSequenceFeature",
    "FixedLengthRecordReader",
    "FloatList",
    "Int64List",
    "PaddingFIFOQueue",
    "QueueRunner",
    "Ragged",
    "RandomShuffleQueue",
    "SequenceExample",
    "ShardedWriter",
    "Stream",
    "TFRecordArray",
    "TFRecordReader",
    "TFRecordWriter",
    "TextLineReader",
    "VarLenFeature",
    "WholeFileReader",
    "add_queue_runner",
    "errors",
    "from_generator",
    "from_queue",
    "infer_features",
    "match_filenames_once",
    "mix",
    "ops",
    "parse_example",
    "parse_single_example",
    "parse_single_sequence_example",
    "read_tfds",
    "read_tfrecords",
    "slice_input_producer",
    "start_queue_runners",
    "string_input_producer",
]
