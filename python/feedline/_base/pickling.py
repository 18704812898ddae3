"""Pickles of elements and of programs, which copy large buffers once or not at all."""

import io
import sys
import types
import uuid
import weakref
from collections.abc import Callable
from pickle import PickleBuffer, loads
from typing import Any

import cloudpickle
import numpy as np
from numpy.typing import NDArray

from feedline._base.conversion import is_pillow_image, is_tensor

__all__ = ["Pickler", "dump_in_chunks", "loads", "unshared"]

# The classes that are pickled by value, such as those of `__main__`, under names that all of a
# feed's processes share. cloudpickle would reset such a class each time that it came back.
_classes: "weakref.WeakValueDictionary[str, type]" = weakref.WeakValueDictionary()
_names: "weakref.WeakKeyDictionary[type, str]" = weakref.WeakKeyDictionary()
_definitions: "weakref.WeakKeyDictionary[type, bytes]" = weakref.WeakKeyDictionary()


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Takes lambdas and local classes too. Of a tensor it takes only what that is a view of."""

    def __init__(self, file: Any, take_buffer: Callable[[PickleBuffer], Any] | None = None) -> None:
        super().__init__(file, protocol=5, buffer_callback=take_buffer)

    def reducer_override(self, obj: Any) -> Any:
        if is_tensor(obj) and _is_plain(obj):
            torch = sys.modules["torch"]
            flat = obj.as_subclass(torch.Tensor).resolve_conj().resolve_neg().contiguous()
            raw = flat.as_strided([obj.numel()], [1]).view(torch.uint8).numpy()
            arguments = type(obj), raw, obj.dtype, tuple(obj.shape)
            return _tensor, arguments, vars(obj) or None, None, None, _set_attributes
        reduced = super().reducer_override(obj)
        if not (isinstance(obj, type) and _is_by_value(reduced)):
            return reduced
        make, arguments, state, _, _, set_state = reduced
        return make, arguments, (_name_of(obj), set_state, state), None, None, _define


class _ElementPickler(Pickler):
    """Pickles the definition of a class once, and not for each element."""

    def reducer_override(self, obj: Any) -> Any:
        if not isinstance(obj, type) or (obj not in _names and _is_by_name(obj)):
            return super().reducer_override(obj)
        if obj not in _definitions:
            _definitions[obj] = _definition_of(obj)
        return _class_named, (_name_of(obj), _definitions[obj])


def dump_in_chunks(element: Any) -> list[memoryview]:
    """Large buffers are chunks of their own, and are not copied."""
    chunks: list[Any] = []
    _ElementPickler(types.SimpleNamespace(write=chunks.append)).dump(element)
    return [PickleBuffer(chunk).raw() for chunk in chunks]


def unshared(value: Any, is_ours: bool) -> Any:
    """A deep copy, or `value` if there can be none. `is_ours` says that nothing else has it."""
    if type(value) is np.ndarray and not value.dtype.hasobject:
        return value if is_ours and value.base is None else value.copy()
    if isinstance(value, np.number) or (is_ours and is_pillow_image(value)):
        return value
    try:
        return loads(b"".join(dump_in_chunks(value)))
    except Exception:
        return value


def _is_by_value(reduced: Any) -> bool:
    return isinstance(reduced, tuple) and len(reduced) == 6


def _is_by_name(kind: type) -> bool:
    return not _is_by_value(cloudpickle.Pickler(io.BytesIO()).reducer_override(kind))


def _name_of(kind: type) -> str:
    name = _names.setdefault(kind, uuid.uuid4().hex)
    _classes[name] = kind
    return name


def _definition_of(kind: type) -> bytes:
    """Empty if it cannot be pickled. Its objects then last only in this process."""
    try:
        Pickler(file := io.BytesIO()).dump(kind)
    except Exception:
        return b""
    return file.getvalue()


def _define(kind: type, named_state: tuple[str, Callable[[type, Any], Any], Any]) -> None:
    name, set_state, state = named_state
    if kind not in _names:
        set_state(kind, state)
    _names.setdefault(kind, name)
    _classes[name] = kind


def _class_named(name: str, definition: bytes) -> type:
    kind: type = _classes.get(name) or loads(definition)
    _definitions.setdefault(kind, definition)
    return kind


def _is_plain(tensor: Any) -> bool:
    """Whether its numbers and its attributes are all that there is to it."""
    torch = sys.modules["torch"]
    is_dense = tensor.layout == torch.strided and not (tensor.is_quantized or tensor.is_nested)
    is_data = not (tensor.requires_grad or isinstance(tensor, torch.nn.Parameter))
    has_own_dispatch = type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__
    return bool(tensor.is_cpu and is_dense and is_data and not has_own_dispatch)


def _tensor(kind: type, raw: NDArray[np.uint8], dtype: Any, shape: tuple[int, ...]) -> Any:
    import torch

    flat = torch.from_numpy(raw).view(dtype) if raw.size else torch.empty(0, dtype=dtype)
    tensor = flat.view(shape).detach()
    return tensor if kind is torch.Tensor else tensor.as_subclass(kind)


def _set_attributes(tensor: Any, attributes: dict[str, Any]) -> None:
    vars(tensor).update(attributes)
