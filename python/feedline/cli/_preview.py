"""`preview`, which draws a contact sheet."""

import argparse
import contextlib
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from feedline import errors
from feedline._base.text import printable
from feedline._sources.survey import Survey
from feedline.cli import _console as console
from feedline.cli._console import UsageError
from feedline.cli._images import image_keys
from feedline.cli._inputs import Inputs, add_inputs, rereadable_inputs
from feedline.cli._inspect import look_into
from feedline.ops import DecodeImage

if TYPE_CHECKING:
    from PIL.Image import Image

_TILE = 192
_CAPTION = 22
_GAP = 6
_LABEL_WORDS = ("label", "class", "cls", "txt", "instruction", "caption")


def register(commands: console.Commands) -> None:
    parser = console.add_command(commands, "preview", preview)
    add_inputs(parser)
    parser.add_argument("-o", "--output", default="preview.png", help="default: preview.png")
    parser.add_argument(
        "-n", type=console.integer(1, 1024), default=24, help="how many records (default: 24)"
    )
    parser.add_argument("--key", help="the feature with the images (default: the first that has)")
    parser.add_argument("--label", help="the feature to write under them (default: by its name)")


def preview(options: argparse.Namespace) -> int:
    """Draw the images of the first records, with their labels, into a PNG."""
    if not options.output.lower().endswith(".png"):
        raise UsageError("the name of the output must end in .png")
    inputs = rereadable_inputs(options)
    found = look_into(inputs, options.n)
    keys = [*found.features, *found.lists]
    for key in (options.key, options.label):
        if key is not None and key not in keys:
            raise UsageError(f"the records have no feature {key!r}; they have {keys}")
    images = [key for key in image_keys(found) if options.key in (None, key)]
    if not images:
        raise errors.InvalidArgumentError("the records hold no encoded images", key=options.key)
    label = _label_key(found, images) if options.label is None else options.label
    names = _class_names(inputs, label)
    tiles = []
    for record in inputs.format.read(inputs.files).skip_errors().take(options.n):
        values = inputs.format.features(record)
        caption = "" if label is None else _caption(values.get(label, ()), names)
        frames = next((values[key] for key in images if key in values), ())
        tiles.append(_tile(frames, caption))
    _contact_sheet(tiles).save(options.output, "PNG")
    labelled = "" if label is None else f", labelled by {label!r}"
    drawn = console.counted(len(tiles), "record")
    console.say(f"drew {images[0]!r} of {drawn}{labelled}, to {options.output}")
    return console.BAD_DATA if found.skipped else 0


def _label_key(found: Survey, images: Sequence[str]) -> str | None:
    """Prefers words to numbers."""
    tallies = {**found.features, **found.lists}
    keys = [
        key
        for key, tally in tallies.items()
        if key not in images and tally.lengths.seen and any(w in key.lower() for w in _LABEL_WORDS)
    ]
    return min(keys, key=lambda key: (tallies[key].dtype != "string", len(key)), default=None)


def _class_names(inputs: Inputs, label: str | None) -> list[str]:
    """TFDS keeps them in a file beside the shards."""
    if inputs.splits and label is not None:
        with contextlib.suppress(errors.Error):
            names = inputs.splits[0][0].read(f"{label.replace('/', '-')}.labels.txt")
            return names.decode(errors="replace").splitlines()
    return []


def _caption(values: Any, names: Sequence[str]) -> str:
    words = [
        value.decode(errors="replace")
        if isinstance(value, bytes)
        else names[value]
        if value.dtype == "int64" and 0 <= value < len(names)
        else str(value)
        for value in values[:32]
    ]
    text = printable(", ".join(dict.fromkeys(words))[:100])
    return text.encode("ascii", "backslashreplace").decode()  # Pillow's own font has little else


def _tile(frames: Any, caption: str) -> "Image":
    """The first frame, above the caption. What cannot be decoded leaves a gray square."""
    from PIL import Image, ImageDraw, ImageFont

    tile = Image.new("RGB", (_TILE, _TILE + _CAPTION), "white")
    tile.paste("lightgray", (0, 0, _TILE, _TILE))
    try:
        if len(frames) and isinstance(frames[0], bytes) and frames[0]:
            image = Image.fromarray(DecodeImage()(frames[0]))
            width, height = (max(side * _TILE // max(image.size), 1) for side in image.size)
            tile.paste(image.resize((width, height)), ((_TILE - width) // 2, (_TILE - height) // 2))
    except errors.Error as error:
        console.note(f"an image cannot be decoded: {error}")
    ImageDraw.Draw(tile).text((0, _TILE + 3), caption, "black", ImageFont.load_default(13))
    return tile


def _contact_sheet(tiles: Sequence["Image"]) -> "Image":
    from PIL import Image

    columns = min(math.ceil(math.sqrt(1.5 * len(tiles))), len(tiles))
    rows = math.ceil(len(tiles) / columns)
    width, height = _TILE + _GAP, _TILE + _CAPTION + _GAP
    sheet = Image.new("RGB", (columns * width + _GAP, rows * height + _GAP), "white")
    for number, tile in enumerate(tiles):
        row, column = divmod(number, columns)
        sheet.paste(tile, (_GAP + column * width, _GAP + row * height))
    return sheet
