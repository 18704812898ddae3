"""Pickles whose large buffers stay out of band, so that they are copied once or not at all."""

import sys
from typing import Any

import cloudpickle
import numpy as np
from numpy.typing import NDArray


class Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """Takes lambdas and local classes too. Of a tensor it takes only what that is a view of."""

    def __init__(self, file: Any) -> None:
        self.buffers: list[memoryview] = []  # for `pickle.loads`, in this order
        super().__init__(
            file, protocol=5, buffer_callback=lambda one: self.buffers.append(one.raw())
        )

    def reducer_override(self, obj: Any) -> Any:
        torch = sys.modules.get("torch")
        if torch and isinstance(obj, getattr(torch, "Tensor", ())) and _is_plain(obj):
            flat = obj.as_subclass(torch.Tensor).resolve_conj().resolve_neg().contiguous()
            raw = flat.as_strided([obj.numel()], [1]).view(torch.uint8).numpy()
            return (
                _tensor,
                (type(obj), raw, obj.dtype, tuple(obj.shape)),
                vars(obj) or None,
                None,
                None,
                _set_attributes,
            )
        return super().reducer_override(obj)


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
