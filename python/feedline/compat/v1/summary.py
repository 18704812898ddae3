"""`tf.summary`. Summaries are accepted, and neither computed nor written."""

from typing import Any

from feedline.compat.v1._graph import GraphKeys, add_to_collection
from feedline.compat.v1._names import refuse_other_names
from feedline.compat.v1._tensor import Tensor, constant

__all__ = ["FileWriter", "audio", "histogram", "image", "merge", "merge_all", "scalar", "text"]


def _summary(*args: Any, **kwargs: Any) -> Tensor:
    """An empty string, which is a serialised Summary without values."""
    add_to_collection(GraphKeys.SUMMARIES, summary := _merged())
    return summary


def _merged(*args: Any, **kwargs: Any) -> Tensor:
    return constant(b"", name="summary")


scalar = image = histogram = audio = text = _summary
merge = merge_all = _merged


class FileWriter:
    """Writes nothing."""

    def __init__(self, logdir: Any, *args: Any, **kwargs: Any) -> None:
        self._logdir = str(logdir)

    def get_logdir(self) -> str:
        return self._logdir

    def _ignore(self, *args: Any, **kwargs: Any) -> None:
        pass

    add_summary = add_graph = flush = close = __exit__ = _ignore

    def __enter__(self) -> "FileWriter":
        return self


__getattr__ = refuse_other_names("tf.summary")
