"""`Example` and its parts, with protobuf's interface and without the protobuf package."""

from feedline._records.messages.features import (
    Example,
    Feature,
    FeatureList,
    FeatureLists,
    Features,
    SequenceExample,
)
from feedline._records.messages.lists import BytesList, FloatList, Int64List

__all__ = [
    "BytesList",
    "Example",
    "Feature",
    "FeatureList",
    "FeatureLists",
    "Features",
    "FloatList",
    "Int64List",
    "SequenceExample",
]
