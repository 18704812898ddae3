"""The kinds of value that `Stream.map` can take through an image's geometry."""

import abc
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, get_args

from feedline import _native
from feedline._base import arguments
from feedline.ops import _image_arguments as check
from feedline.ops._base import Op

BoxFormat = Literal["xyxy", "xywh", "cxcywh", "yxyx"]


class Follower(abc.ABC):
    """Each kind is a frozen dataclass of its arguments, as an op is."""

    def __post_init__(self) -> None:
        self._to_native("")  # so that a wrong argument is an error here

    @abc.abstractmethod
    def _to_native(self, key: str) -> _native.Follower:
        """Checks the arguments, and makes the core's follower for the value at `key`."""


@dataclass(frozen=True)
class Mask(Follower):
    """Labels for the image's pixels, which are sampled nearest and padded with `fill`.

    A mask is [height, width], or has the image's axes with channels of its own. With `instances`
    it is [n, height, width]. One that is still a file is read and decoded with the image.

    Args:
        fill: The label of new pixels, such as the one that the loss ignores.
        instances: Whether its first axis counts instances.

    Examples:
        >>> image, mask = np.zeros((1, 1, 3), "uint8"), np.ones((1, 1), "uint8")
        >>> rows = fl.from_rows([{"image": image, "mask": mask}])
        >>> wider = rows.map(ops.CenterCrop((1, 3)), key="image", follow={"mask": ops.Mask(255)})
        >>> next(iter(wider))["mask"].tolist()
        [[255, 1, 255]]
    """

    fill: float = 0
    instances: bool = False

    def _to_native(self, key: str) -> _native.Follower:
        return _native.mask_follower(key, check.number("fill", self.fill), bool(self.instances))


@dataclass(frozen=True)
class Boxes(Follower):
    """Boxes as [n, 4]. They keep their form, are clipped to the image, and come out as floats.

    Args:
        format: "xyxy", "xywh", "cxcywh" or "yxyx".
        normalized: Whether they are from 0 to 1, and not in pixels.
        per_box: The keys that have a row for each box, which is dropped with it.
        min_size: A box with a side of fewer pixels is dropped. 0 keeps them all.

    Examples:
        >>> rows = fl.from_rows([{"image": np.zeros((8, 8, 3), "uint8"), "boxes": [[0, 0, 2, 2]]}])
        >>> flipped = rows.map(ops.RandomFlip(1), key="image", follow={"boxes": ops.Boxes()})
        >>> next(iter(flipped))["boxes"].tolist()
        [[6.0, 0.0, 8.0, 2.0]]
    """

    format: BoxFormat = "xyxy"
    normalized: bool = False
    per_box: str | Sequence[str] = ()
    min_size: float = 1

    def __post_init__(self) -> None:
        vars(self)["per_box"] = arguments.key_paths("per_box", self.per_box)
        super().__post_init__()

    def _to_native(self, key: str) -> _native.Follower:
        return _native.boxes_follower(
            key,
            _native.BoxFormat[arguments.choice("format", self.format, get_args(BoxFormat))],
            bool(self.normalized),
            self.per_box,
            check.number("min_size", self.min_size, 0),
        )


@dataclass(frozen=True)
class Keypoints(Follower):
    """Points as [..., k, 2] of x and y in pixels, or [..., k, 3] with a visibility.

    The visibility becomes 0 outside the image.

    Args:
        flip_pairs: The points that a flip exchanges, such as the indices of the two eyes.

    Examples:
        >>> rows = fl.from_rows([{"image": np.zeros((8, 8, 3), "uint8"), "nose": [[2.0, 3.0]]}])
        >>> larger = rows.map(ops.Resize(16), key="image", follow={"nose": ops.Keypoints()})
        >>> next(iter(larger))["nose"].tolist()
        [[4.0, 6.0]]
    """

    flip_pairs: Sequence[Sequence[int]] = ()

    def __post_init__(self) -> None:
        pairs = [check.as_items(pair) for pair in check.as_items(self.flip_pairs)]
        indices = [arguments.integer("flip_pairs", index) for pair in pairs for index in pair]
        if any(len(pair) != 2 for pair in pairs) or len(set(indices)) < len(indices):
            raise ValueError(f"flip_pairs must be pairs with no index twice, got {self.flip_pairs}")
        vars(self)["flip_pairs"] = tuple(zip(indices[::2], indices[1::2], strict=True))

    def _to_native(self, key: str) -> _native.Follower:
        return _native.keypoints_follower(key, [(one, other) for one, other in self.flip_pairs])


class Fields(NamedTuple):
    """The key paths that a map works on. "" is the whole element."""

    keys: tuple[str, ...]
    follow: tuple[tuple[str, Follower], ...] = ()

    def all_keys(self) -> tuple[str, ...]:
        followed = ((key, *getattr(kind, "per_box", ())) for key, kind in self.follow)
        return (*self.keys, *(key for keys in followed for key in keys))

    def to_native(self, are_images: bool) -> _native.Fields:
        followers = [kind._to_native(key) for key, kind in self.follow]
        return _native.Fields(self.keys, followers, are_images)


def require_followable(functions: Sequence[Any]) -> None:
    for one in functions:
        if not isinstance(one, Op) or one._moves_pixels_unseen:
            kind = "op" if isinstance(one, Op) else "callable"
            name = getattr(one, "__name__", type(one).__name__)
            raise ValueError(
                f"the values in follow and masks cannot go along with the {kind} {name}. If it "
                "leaves the pixels where they are, give it a map of its own; if it moves them, let "
                "a callable of its own map move the annotations too"
            )


def checked_followers(
    follow: Any, masks: Sequence[str], images: Sequence[str]
) -> tuple[tuple[str, Follower], ...]:
    """The items of a map's `follow` and `masks`. Its ops are applied to the keys `images`."""
    if not isinstance(follow, Mapping | None):
        raise TypeError(f"follow must be a dict such as {{'boxes': ops.Boxes()}}, got {follow!r}")
    if twice := [key for key in masks if key in (follow or ())]:
        raise ValueError(f"both follow and masks name {twice[0]!r}")
    follow = {**dict.fromkeys(masks, Mask()), **(follow or {})}
    if follow and "" in images:
        raise ValueError("masks or follow needs a key, for the image that is followed")
    for key, kind in follow.items():
        if arguments.key_path("each key of follow", key) in ("", *images):
            raise ValueError(f"follow names {key!r}, which the ops are applied to")
        if not isinstance(kind, Follower):
            raise TypeError(
                f"follow[{key!r}] must be ops.Mask(), ops.Boxes() or ops.Keypoints(), got {kind!r}"
            )
    boxes = {key: kind for key, kind in follow.items() if isinstance(kind, Boxes)}
    filtered = [*images, *boxes, *(key for kind in boxes.values() for key in kind.per_box)]
    if twice := [key for key in filtered if filtered.count(key) > 1]:
        raise ValueError(f"per_box names {twice[0]!r}, which is an image, boxes, or named twice")
    return tuple(follow.items())
