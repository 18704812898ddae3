"""`tf.strings`."""

from feedline.compat.v1._names import refuse_other_names
from feedline.compat.v1._ops.strings import (
    as_string,
    length,
    lower,
    reduce_join,
    regex_full_match,
    regex_replace,
    split,
    substr,
    upper,
)
from feedline.compat.v1._ops.strings import string_join as join
from feedline.compat.v1._ops.strings import string_strip as strip
from feedline.compat.v1._ops.strings import string_to_number as to_number

__all__ = [
    "as_string",
    "join",
    "length",
    "lower",
    "reduce_join",
    "regex_full_match",
    "regex_replace",
    "split",
    "strip",
    "substr",
    "to_number",
    "upper",
]

__getattr__ = refuse_other_names("tf.strings")
