"""`tf.sparse`."""

from feedline.compat.v1._names import refuse_other_names
from feedline.compat.v1._ops.sparse import sparse_reorder as reorder
from feedline.compat.v1._ops.sparse import sparse_tensor_to_dense as to_dense
from feedline.compat.v1._ops.sparse import sparse_to_indicator as to_indicator
from feedline.compat.v1._sparse import SparseTensor

__all__ = ["SparseTensor", "reorder", "to_dense", "to_indicator"]

__getattr__ = refuse_other_names("tf.sparse")
