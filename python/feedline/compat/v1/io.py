"""`tf.io`."""

from feedline.compat.v1._decoding import decode_csv, decode_raw, read_file
from feedline.compat.v1._image_ops import decode_jpeg, decode_png
from feedline.compat.v1._names import refuse_other_names
from feedline.compat.v1._parsing import (
    FixedLenFeature,
    FixedLenSequenceFeature,
    VarLenFeature,
    parse_example,
    parse_single_example,
    parse_single_sequence_example,
)
from feedline.compat.v1._producers import match_filenames_once
from feedline.compat.v1._records import (
    TFRecordCompressionType,
    TFRecordOptions,
    TFRecordWriter,
    tf_record_iterator,
)

__all__ = [
    "FixedLenFeature",
    "FixedLenSequenceFeature",
    "TFRecordCompressionType",
    "TFRecordOptions",
    "TFRecordWriter",
    "VarLenFeature",
    "decode_csv",
    "decode_jpeg",
    "decode_png",
    "decode_raw",
    "match_filenames_once",
    "parse_example",
    "parse_single_example",
    "parse_single_sequence_example",
    "read_file",
    "tf_record_iterator",
]

__getattr__ = refuse_other_names("tf.io")
