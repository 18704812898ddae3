"""`tf.python_io`."""

from feedline.compat.v1._names import refuse_other_names
from feedline.compat.v1._records import (
    TFRecordCompressionType,
    TFRecordOptions,
    TFRecordWriter,
    tf_record_iterator,
)

__all__ = ["TFRecordCompressionType", "TFRecordOptions", "TFRecordWriter", "tf_record_iterator"]

__getattr__ = refuse_other_names("tf.python_io")
