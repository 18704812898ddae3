"""`tf.errors`: feedline's own classes."""

from feedline.compat.v1._files import AlreadyExistsError
from feedline.compat.v1._names import refuse_other_names
from feedline.errors import (
    CancelledError,
    DataLossError,
    DeadlineExceededError,
    FailedPreconditionError,
    InvalidArgumentError,
    NotFoundError,
    OutOfRangeError,
    ResourceExhaustedError,
)
from feedline.errors import Error as OpError
from feedline.errors import _PermissionError as PermissionDeniedError

__all__ = [
    "AlreadyExistsError",
    "CancelledError",
    "DataLossError",
    "DeadlineExceededError",
    "FailedPreconditionError",
    "InvalidArgumentError",
    "NotFoundError",
    "OpError",
    "OutOfRangeError",
    "PermissionDeniedError",
    "ResourceExhaustedError",
]

__getattr__ = refuse_other_names("tf.errors")
