"""`tf.io.gfile`."""

from feedline.compat.v1._files import (
    GFile,
    copy,
    exists,
    glob,
    isdir,
    listdir,
    makedirs,
    remove,
    rename,
    rmtree,
    walk,
)
from feedline.compat.v1._files import makedirs as mkdir
from feedline.compat.v1._names import refuse_other_names

__all__ = [
    "GFile",
    "copy",
    "exists",
    "glob",
    "isdir",
    "listdir",
    "makedirs",
    "mkdir",
    "remove",
    "rename",
    "rmtree",
    "walk",
]

__getattr__ = refuse_other_names("tf.io.gfile")
