"""Frozen dataclasses that cost nothing to define.

Generating the methods of a dataclass takes half a millisecond, and there are forty kinds of stage.
"""

import dataclasses
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

_Class = TypeVar("_Class", bound=type)

if TYPE_CHECKING:
    from typing_extensions import dataclass_transform
else:

    def dataclass_transform(**options):
        return lambda decorator: decorator


@dataclass_transform(eq_default=False, frozen_default=True)
def frozen(*, kw_only: bool = False) -> Callable[[_Class], _Class]:
    """As `dataclass(frozen=True, eq=False)`. Only the type checker enforces `kw_only`."""

    def decorate(kind: Any) -> Any:
        kind.__doc__ = kind.__doc__ or kind.__name__  # or `dataclass` would compose one
        kind.__init__, kind.__setattr__ = _initialise, _refuse_change
        return dataclasses.dataclass(init=False, repr=False, eq=False)(kind)

    return decorate


def _initialise(self: Any, *values: Any, **named: Any) -> None:
    fields = dataclasses.fields(self)
    named.update(zip((field.name for field in fields), values, strict=False))
    for field in fields:
        if field.name not in named and field.default_factory is not dataclasses.MISSING:
            named[field.name] = field.default_factory()
        if (value := named.pop(field.name, field.default)) is dataclasses.MISSING:
            raise TypeError(f"{type(self).__name__} needs {field.name}")
        vars(self)[field.name] = value
    if named:
        raise TypeError(f"{type(self).__name__} takes no {', '.join(named)}")


def _refuse_change(self: Any, name: str, value: Any) -> None:
    raise dataclasses.FrozenInstanceError(f"cannot assign to field {name!r}")
