"""The input half of TensorFlow 1: `import feedline.compat.v1 as tf`.

Tensors are lazy, and a `Session` runs them on NumPy and on feedline's queues, readers and ops.
Names, argument order and defaults are TensorFlow's; docs/tensorflow.md lists the differences.
"""

from feedline.compat.v1 import errors, image, io, python_io, train
from feedline.compat.v1._array_ops import (
    add,
    cast,
    concat,
    divide,
    expand_dims,
    multiply,
    one_hot,
    reshape,
    shape,
    stack,
    subtract,
    transpose,
)
from feedline.compat.v1._control import (
    global_variables_initializer,
    group,
    local_variables_initializer,
    py_func,
)
from feedline.compat.v1._decoding import decode_csv, decode_raw, read_file
from feedline.compat.v1._dtypes import (
    DType,
    as_dtype,
    bool,
    float16,
    float32,
    float64,
    int8,
    int16,
    int32,
    int64,
    string,
    uint8,
    uint16,
    uint32,
    uint64,
)
from feedline.compat.v1._graph import (
    Graph,
    GraphKeys,
    disable_v2_behavior,
    get_collection,
    get_default_graph,
    get_default_session,
    name_scope,
    reset_default_graph,
    set_random_seed,
)
from feedline.compat.v1._indexing import slice, strided_slice
from feedline.compat.v1._names import refuse_other_names
from feedline.compat.v1._parsing import (
    FixedLenFeature,
    FixedLenSequenceFeature,
    VarLenFeature,
    parse_example,
    parse_single_example,
    parse_single_sequence_example,
)
from feedline.compat.v1._queues import FIFOQueue, PaddingFIFOQueue, RandomShuffleQueue
from feedline.compat.v1._random_ops import random_crop, random_normal, random_uniform
from feedline.compat.v1._readers import (
    FixedLengthRecordReader,
    TextLineReader,
    TFRecordReader,
    WholeFileReader,
)
from feedline.compat.v1._session import InteractiveSession, Session
from feedline.compat.v1._shapes import TensorShape
from feedline.compat.v1._sparse import SparseTensor, SparseTensorValue, sparse_tensor_to_dense
from feedline.compat.v1._tensor import Operation, Tensor, constant, convert_to_tensor, placeholder

__all__ = [
    "DType",
    "FIFOQueue",
    "FixedLenFeature",
    "FixedLenSequenceFeature",
    "FixedLengthRecordReader",
    "Graph",
    "GraphKeys",
    "InteractiveSession",
    "Operation",
    "PaddingFIFOQueue",
    "RandomShuffleQueue",
    "Session",
    "SparseTensor",
    "SparseTensorValue",
    "TFRecordReader",
    "Tensor",
    "TensorShape",
    "TextLineReader",
    "VarLenFeature",
    "WholeFileReader",
    "add",
    "as_dtype",
    "bool",
    "cast",
    "concat",
    "constant",
    "convert_to_tensor",
    "decode_csv",
    "decode_raw",
    "disable_eager_execution",
    "disable_v2_behavior",
    "divide",
    "errors",
    "expand_dims",
    "float16",
    "float32",
    "float64",
    "get_collection",
    "get_default_graph",
    "get_default_session",
    "global_variables_initializer",
    "group",
    "image",
    "int8",
    "int16",
    "int32",
    "int64",
    "io",
    "local_variables_initializer",
    "multiply",
    "name_scope",
    "one_hot",
    "parse_example",
    "parse_single_example",
    "parse_single_sequence_example",
    "placeholder",
    "py_func",
    "python_io",
    "random_crop",
    "random_normal",
    "random_uniform",
    "read_file",
    "reset_default_graph",
    "reshape",
    "set_random_seed",
    "shape",
    "slice",
    "sparse_tensor_to_dense",
    "stack",
    "strided_slice",
    "string",
    "subtract",
    "train",
    "transpose",
    "uint8",
    "uint16",
    "uint32",
    "uint64",
]

disable_eager_execution = disable_v2_behavior

__getattr__ = refuse_other_names("tf")
