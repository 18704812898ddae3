"""The messages that hold other messages."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from feedline._records.messages import wire
from feedline._records.messages.containers import MapMessage, MessageMap, Record
from feedline._records.messages.lists import BytesList, FloatList, Int64List
from feedline._records.messages.message import Message, Repeated, text_block

Fields = Mapping[str, Any]  # As in protobuf, a dict of its fields can stand for a message.


class Feature(Record):
    """One of `bytes_list`, `float_list` and `int64_list`. Setting one clears the others.

    Args:
        bytes_list: A `BytesList`.
        float_list: A `FloatList`.
        int64_list: An `Int64List`.

    Examples:
        >>> fl.Feature(int64_list=fl.Int64List(value=[7])).WhichOneof("kind")
        'int64_list'
    """

    __slots__ = ()
    _FIELDS = (("bytes_list", BytesList), ("float_list", FloatList), ("int64_list", Int64List))

    def __init__(
        self,
        *,
        bytes_list: BytesList | Fields | None = None,
        float_list: FloatList | Fields | None = None,
        int64_list: Int64List | Fields | None = None,
    ) -> None:
        super().__init__(bytes_list, float_list, int64_list)

    @property
    def bytes_list(self) -> BytesList:
        return self._field("bytes_list", BytesList)

    @property
    def float_list(self) -> FloatList:
        return self._field("float_list", FloatList)

    @property
    def int64_list(self) -> Int64List:
        return self._field("int64_list", Int64List)

    def WhichOneof(self, oneof_group: str) -> str | None:
        """For `"kind"`, the name of the list that is set, or None."""
        if oneof_group != "kind":
            return super().WhichOneof(oneof_group)
        return next(iter(self._present), None)

    def _set(self, name: str, message: Message) -> None:
        self._present.clear()
        super()._set(name, message)


class Features(MapMessage[Feature]):
    """Named `Feature`s.

    Args:
        feature: A dict of them. Looking up a new name adds an empty one.

    Examples:
        >>> features = fl.Features()
        >>> features.feature["label"].int64_list.value.append(7)
        >>> list(features.feature)
        ['label']
    """

    __slots__ = ()
    _FIELD = "feature"

    def __init__(self, *, feature: Mapping[str, Feature | Fields] | None = None) -> None:
        super().__init__(Feature, feature)

    @property
    def feature(self) -> MessageMap[Feature]:
        return MessageMap(self)


class _RepeatedFeature(Repeated[Feature]):
    def add(self, **fields: Any) -> Feature:
        self.append(Feature(**fields))
        return self._items[-1]


class FeatureList(Message):
    """One feature of a sequence.

    Args:
        feature: A `Feature` for each step.

    Examples:
        >>> len(fl.FeatureList(feature=[fl.Feature(), fl.Feature()]).feature)
        2
    """

    __slots__ = ("_steps",)

    def __init__(self, *, feature: Iterable[Feature | Fields] | None = None) -> None:
        super().__init__()
        self._steps = _copies(feature or ())

    @property
    def feature(self) -> _RepeatedFeature:
        return _RepeatedFeature(self, self._steps, _copies)

    def _encode(self) -> bytes:
        return b"".join(wire.delimited(1, step.SerializeToString()) for step in self._steps)

    def _decode(self, field: wire.Field) -> bool:
        if field[:2] != (1, wire.DELIMITED):
            return False
        self._steps.append(Feature.FromString(field.payload))
        return True

    def _merge(self, other: "FeatureList") -> None:
        self._steps += _copies(other._steps)

    def _clear(self) -> None:
        self._steps.clear()

    def _text(self) -> Iterator[str]:
        for step in self._steps:
            yield from text_block("feature", step._text())


def _copies(features: Iterable[Feature | Fields]) -> list[Feature]:
    return [Feature._copy_of(feature) for feature in features]


class FeatureLists(MapMessage[FeatureList]):
    """Named `FeatureList`s.

    Args:
        feature_list: A dict of them. Looking up a new name adds an empty one.

    Examples:
        >>> list(fl.FeatureLists(feature_list={"reward": fl.FeatureList()}).feature_list)
        ['reward']
    """

    __slots__ = ()
    _FIELD = "feature_list"

    def __init__(self, *, feature_list: Mapping[str, FeatureList | Fields] | None = None) -> None:
        super().__init__(FeatureList, feature_list)

    @property
    def feature_list(self) -> MessageMap[FeatureList]:
        return MessageMap(self)


class Example(Record):
    """The usual payload of a record: named lists of bytes, floats or integers.

    Args:
        features: Its `Features`.

    Examples:
        >>> example = fl.Example()
        >>> example.features.feature["label"].int64_list.value.append(7)
        >>> fl.parse_single_example(example.SerializeToString())
        {'label': array([7])}
    """

    __slots__ = ()
    _FIELDS = (("features", Features),)

    def __init__(self, *, features: Features | Fields | None = None) -> None:
        super().__init__(features)

    @property
    def features(self) -> Features:
        return self._field("features", Features)


class SequenceExample(Record):
    """Features that hold for a whole sequence, and lists of those that differ at each step.

    Args:
        context: The `Features` of the whole.
        feature_lists: The `FeatureLists` of the steps.

    Examples:
        >>> episode = fl.SequenceExample()
        >>> episode.feature_lists.feature_list["reward"].feature.add().float_list.value.append(1)
        >>> fl.SequenceExample.FromString(episode.SerializeToString()) == episode
        True
    """

    __slots__ = ()
    _FIELDS = (("context", Features), ("feature_lists", FeatureLists))

    def __init__(
        self,
        *,
        context: Features | Fields | None = None,
        feature_lists: FeatureLists | Fields | None = None,
    ) -> None:
        super().__init__(context, feature_lists)

    @property
    def context(self) -> Features:
        return self._field("context", Features)

    @property
    def feature_lists(self) -> FeatureLists:
        return self._field("feature_lists", FeatureLists)
