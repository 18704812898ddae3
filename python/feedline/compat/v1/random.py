"""`tf.random`."""

from feedline.compat.v1._graph import set_random_seed
from feedline.compat.v1._names import refuse_other_names
from feedline.compat.v1._ops.random import categorical, multinomial, truncated_normal
from feedline.compat.v1._ops.random import random_normal as normal
from feedline.compat.v1._ops.random import random_shuffle as shuffle
from feedline.compat.v1._ops.random import random_uniform as uniform

__all__ = [
    "categorical",
    "multinomial",
    "normal",
    "set_random_seed",
    "shuffle",
    "truncated_normal",
    "uniform",
]

__getattr__ = refuse_other_names("tf.random")
