"""`tf.flags` and `tf.app.flags`: absl's, with TensorFlow's two additions."""

import functools
import sys
from collections.abc import Callable
from typing import Any

try:
    from absl import flags as _flags
except ImportError as missing:
    raise ImportError("tf.flags and tf.app need absl: pip install absl-py") from missing

_OLD_ARGUMENTS = {"flag_name": "name", "default_value": "default", "docstring": "help"}


class _ParsedWhenRead:
    """absl's `FLAGS`, which old programs read without ever calling `app.run`."""

    def __getattr__(self, name: str) -> Any:
        if name in _flags.FLAGS and not _flags.FLAGS.is_parsed():
            _flags.FLAGS(sys.argv, known_only=True)
        return getattr(_flags.FLAGS, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(_flags.FLAGS, name, value)

    def __delattr__(self, name: str) -> None:
        delattr(_flags.FLAGS, name)

    def __getitem__(self, name: str) -> Any:
        return _flags.FLAGS[name]

    def __setitem__(self, name: str, flag: Any) -> None:
        _flags.FLAGS[name] = flag

    def __contains__(self, name: str) -> bool:
        return name in _flags.FLAGS

    def __iter__(self) -> Any:
        return iter(_flags.FLAGS)

    def __call__(self, argv: list[str], known_only: bool = False) -> Any:
        return _flags.FLAGS(argv, known_only)


FLAGS = _ParsedWhenRead()

_flags.disclaim_key_flags()  # so that --help lists a flag under the module that asked for it


def _with_old_arguments(define: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(define)
    def renaming(*args: Any, **kwargs: Any) -> Any:
        return define(*args, **{_OLD_ARGUMENTS.get(k, k): value for k, value in kwargs.items()})

    return renaming


def __getattr__(name: str) -> Any:
    if name.startswith("__"):
        raise AttributeError(name)
    found = getattr(_flags, name)
    return _with_old_arguments(found) if name.startswith("DEFINE_") else found
