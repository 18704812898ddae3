"""The Python that `inspect` prints. Every name in it goes through `repr`, so it stays text."""

from feedline._base.text import without_credentials
from feedline._sources.survey import Survey
from feedline._sources.tfds import features
from feedline._sources.tfds.folder import Folder
from feedline.cli._inputs import Inputs
from feedline.cli._media_records import decoding_code
from feedline.errors import Error


def reading_code(inputs: Inputs, found: Survey) -> str:
    body = _tfds_code(inputs) or _files_code(inputs, found)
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


def _files_code(inputs: Inputs, found: Survey) -> list[str]:
    patterns = [without_credentials(pattern) for pattern in inputs.patterns]
    argument = repr(patterns[0] if len(patterns) == 1 else patterns)
    reading = inputs.format.reading_code(argument, inputs.files, found)
    return [*reading, *decoding_code(inputs, found, reading)]
