"""The Python that `inspect` prints. Every name in it goes through `repr`, so it stays text."""

from feedline._base.text import without_credentials
from feedline._records.features import FeatureSpec, FixedLenSequenceFeature, VarLenFeature
from feedline._sources.survey import Survey
from feedline._sources.tfds import features
from feedline._sources.tfds.folder import Folder
from feedline.cli._console import counted
from feedline.cli._inputs import Inputs
from feedline.errors import Error


def reading_code(inputs: Inputs, found: Survey) -> str:
    body = _tfds_code(inputs) or _record_code(inputs, found)
    loop = ["for element in stream.take(1):", "    print(element)"]
    return "\n".join(["import feedline as fl", "", *body, *loop, ""])


def _tfds_code(inputs: Inputs) -> list[str] | None:
    """None unless the inputs are one folder, of which `read_tfds` can read something."""
    if len({folder for folder, _ in inputs.splits}) != 1 or len(inputs.promised) < len(
        inputs.files
    ):
        return None
    folder = inputs.splits[0][0]
    whole = [
        split
        for _, split in inputs.splits
        if not any(shard.path in inputs.missing for shard in folder.splits[split])
    ]
    readable, unreadable = _feature_keys(folder)
    if not whole or not readable:
        return None
    split = "train" if "train" in whole else whole[0]
    arguments = [repr(without_credentials(folder.directory)), repr(split)]
    if unreadable:
        arguments.append(f"select={readable!r}")
    remarks = [f"# read_tfds cannot read {key!r}." for key in unreadable]
    return [*remarks, f"stream = fl.read_tfds({', '.join(arguments)})"]


def _feature_keys(folder: Folder) -> tuple[list[str], list[str]]:
    try:
        leaves = list(features.leaves(folder.features))
    except Error:
        return [], []
    readable = [leaf.key for leaf in leaves if isinstance(leaf, features.Leaf)]
    return readable, [leaf.key for leaf in leaves if isinstance(leaf, features.Unreadable)]


def _record_code(inputs: Inputs, found: Survey) -> list[str]:
    patterns = [without_credentials(pattern) for pattern in inputs.patterns]
    stream = f"stream = fl.read_tfrecords({patterns[0] if len(patterns) == 1 else patterns!r})"
    lines = [
        f"# No spec parses {key!r}, which holds {' and '.join(tally.kinds)} values."
        for key, tally in (*found.features.items(), *found.lists.items())
        if len(tally.kinds) > 1
    ]
    parses = found.examples >= found.payloads["other"] and bool(found.features or found.lists)
    if parses and found.partial:
        lines.append(
            f"# This fits the first {counted(found.record_bytes.seen, 'record')}. "
            "A feature that later ones lack must be a VarLenFeature."
        )
    if parses and found.lists:
        lines += _dict("context", found.feature_specs()) + _dict("lists", found.list_specs())
        stream += ".parse_sequence_example(context, lists)"
    elif parses:
        lines += _dict("features", found.feature_specs())
        stream += ".parse_example(features)"
    elif found.payloads["other"]:
        lines.append("# The records are not Examples. Parse their bytes with .map(your_parser).")
    if found.skipped or (parses and found.payloads["other"]):
        stream += ".skip_errors()"
    return [*lines, stream]


def _dict(name: str, specs: dict[str, FeatureSpec]) -> list[str]:
    return [f"{name} = {{", *(f"    {key!r}: {_call(spec)}," for key, spec in specs.items()), "}"]


def _call(spec: FeatureSpec) -> str:
    arguments = [] if isinstance(spec, VarLenFeature) else [str(list(spec.shape))]
    arguments.append(repr(spec.dtype))
    if isinstance(spec, FixedLenSequenceFeature) and spec.allow_missing:
        arguments.append("allow_missing=True")
    return f"fl.{type(spec).__name__}({', '.join(arguments)})"
