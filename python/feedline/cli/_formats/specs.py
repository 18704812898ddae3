"""Feature specs for `inspect` to print and for `bench` to run."""

from feedline._records.features import (
    FeatureSpec,
    FixedLenFeature,
    FixedLenSequenceFeature,
    VarLenFeature,
)
from feedline._sources.survey import Survey
from feedline.cli._console import counted
from feedline.cli._images import image_keys

Specs = dict[str, FeatureSpec]


def as_code(name: str, specs: Specs) -> list[str]:
    return [f"{name} = {{", *(f"    {key!r}: {_call(spec)}," for key, spec in specs.items()), "}"]


def remarks_on_mixed_kinds(found: Survey) -> list[str]:
    return [
        f"# No spec parses {key!r}, which holds {' and '.join(tally.kinds)} values."
        for key, tally in (*found.features.items(), *found.lists.items())
        if len(tally.kinds) > 1
    ]


def remarks_on_later_records(found: Survey) -> list[str]:
    remark = (
        f"# This fits the first {counted(found.record_bytes.seen, 'record')}. "
        "A feature that later ones lack must be a VarLenFeature."
    )
    return [remark] if found.partial else []


def lenient(specs: Specs, found: Survey) -> Specs:
    """The records that were not looked at may lack any feature."""
    return {key: VarLenFeature(one.dtype) if found.partial else one for key, one in specs.items()}


def lenient_with_images(found: Survey) -> tuple[Specs, list[str]]:
    """Also gives the features that are one image, which stay single strings."""
    specs = found.feature_specs()
    images = [key for key in image_keys(found) if specs.get(key) == FixedLenFeature([], "string")]
    return lenient(specs, found) | dict.fromkeys(images, FixedLenFeature([], "string", b"")), images


def _call(spec: FeatureSpec) -> str:
    arguments = [] if isinstance(spec, VarLenFeature) else [str(list(spec.shape))]
    arguments.append(repr(spec.dtype))
    if isinstance(spec, FixedLenSequenceFeature) and spec.allow_missing:
        arguments.append("allow_missing=True")
    return f"fl.{type(spec).__name__}({', '.join(arguments)})"
