"""`preview`, which draws a contact sheet."""

import argparse
import contextlib
import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from feedline import errors
from feedline._base.text import printable
from feedline._sources.survey import Survey
from feedline.cli import _console as console
from feedline.cli._console import UsageError
from feedline.cli._image_folder import sample_images
from feedline.cli._images import image_keys
from feedline.cli._inputs import Inputs, add_inputs, rereadable_inputs
from feedline.cli._inspect import look_into
from feedline.cli._media_kinds import KINDS, picture_of

if TYPE_CHECKING:
    from PIL.Image import Image

_TILE = 192
_CAPTION = 22
_GAP = 6
_LABEL_WORDS = ("label", "class", "cls", "txt", "instruction", "caption", "text", "sentence")
_BOX_SIDES = ("xmin", "ymin", "xmax", "ymax")
_BOX_COLOR = "lime"

_Box = NDArray[Any]  # the four sides, as shares of the image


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
    """Draw the images of the first records, or of a folder, with labels and boxes into a PNG."""
    if not options.output.lower().endswith(".png"):
        raise UsageError("the name of the output must end in .png")
    root = Path(options.files[0])
    if len(options.files) == 1 and root.is_dir() and (paths := sample_images(root, options.n)):
        return _preview_folder(root, paths, options)
    return _preview_records(rereadable_inputs(options), options)


def _preview_folder(root: Path, paths: Sequence[Path], options: argparse.Namespace) -> int:
    if any(option is not None for option in (options.key, options.label, options.split)):
        raise UsageError("--key, --label and --split are for records, not for a folder of images")
    tiles = []
    for path in paths:
        pixels = None
        try:
            pixels = picture_of(path.read_bytes())
        except (errors.Error, OSError) as error:
            console.note(f"{path} cannot be decoded: {error}")
        tiles.append(_tile(pixels, _caption([os.fsencode(path.relative_to(root))], ()), ()))
    _contact_sheet(tiles).save(options.output, "PNG")
    console.say(f"drew {console.counted(len(tiles), 'image')} to {options.output}")
    return 0


def _preview_records(inputs: Inputs, options: argparse.Namespace) -> int:
    found = look_into(inputs, options.n)
    keys = [*found.features, *found.lists]
    for key in (options.key, options.label):
        if key is not None and key not in keys:
            raise UsageError(f"the records have no feature {key!r}; they have {keys}")
    drawable = image_keys(found) + [key for kind in KINDS for key in kind.keys_in(found)]
    images = [key for key in drawable if options.key in (None, key)]
    if not images:
        raise errors.InvalidArgumentError(
            "the records hold no encoded images, sounds or videos", key=options.key
        )
    label = _label_key(found, images) if options.label is None else options.label
    names = _class_names(inputs, label)
    features = inputs.format.features
    records = inputs.format.read(inputs.files).skip_errors().take(options.n)
    tiles, undecodable = [], False
    for values in map(features, records):
        pixels = None
        try:
            pixels = _first_frame(values, images)
        except errors.Error:
            undecodable = True
        caption = "" if label is None else _caption(values.get(label, ()), names)
        tiles.append(_tile(pixels, caption, _boxes(values)))
    if undecodable:  # A stream knows each record's file and number, and logs those that it skips.
        list(records.map(lambda one: _first_frame(features(one), images) is None).skip_errors())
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


def _first_frame(values: dict[str, Any], keys: Sequence[str]) -> NDArray[Any] | None:
    """Of the first of the keys that the record has."""
    key = next((key for key in keys if key in values), "")
    frames = values.get(key, ())
    if not len(frames) or not isinstance(frames[0], bytes) or not frames[0]:
        return None
    try:
        return picture_of(frames[0])
    except errors.Error as error:
        raise errors.InvalidArgumentError(f"the file cannot be decoded: {error}", key=key) from None


def _boxes(values: dict[str, Any]) -> list[_Box]:
    """Those that the record has under the keys of TensorFlow's Object Detection API."""
    sides = [np.asarray(values.get(f"image/object/bbox/{side}", ())) for side in _BOX_SIDES]
    if any(side.dtype.kind != "f" or len(side) != len(sides[0]) for side in sides):
        return []
    return [box for box in np.stack(sides, axis=1).clip(0, 1) if np.isfinite(box).all()]


def _tile(pixels: NDArray[Any] | None, caption: str, boxes: Sequence[_Box]) -> "Image":
    """The image, or a strip of frames, and its boxes above the caption. None is a gray square."""
    from PIL import Image, ImageDraw, ImageFont

    frames = [] if pixels is None else list(pixels.reshape(-1, *pixels.shape[-3:]))
    tile = Image.new("RGB", (_TILE * max(len(frames), 1), _TILE + _CAPTION), "white")
    tile.paste("lightgray", (0, 0, tile.width, _TILE))
    for number, frame in enumerate(frames):
        image = Image.fromarray(frame)
        width, height = (max(side * _TILE // max(image.size), 1) for side in image.size)
        image = image.resize((width, height))
        for box in boxes:
            corners = np.sort(box.reshape(2, 2), axis=0) * (width - 1, height - 1)
            ImageDraw.Draw(image).rectangle(corners.ravel().tolist(), outline=_BOX_COLOR)
        tile.paste(image, (number * _TILE + (_TILE - width) // 2, (_TILE - height) // 2))
    ImageDraw.Draw(tile).text((0, _TILE + 3), caption, "black", ImageFont.load_default(13))
    return tile


def _contact_sheet(tiles: Sequence["Image"]) -> "Image":
    from PIL import Image

    widest = max(tile.width for tile in tiles)
    columns = min(math.ceil(math.sqrt(1.5 * len(tiles) * _TILE / widest)), len(tiles))
    rows = math.ceil(len(tiles) / columns)
    width, height = widest + _GAP, _TILE + _CAPTION + _GAP
    sheet = Image.new("RGB", (columns * width + _GAP, rows * height + _GAP), "white")
    for number, tile in enumerate(tiles):
        row, column = divmod(number, columns)
        sheet.paste(tile, (_GAP + column * width, _GAP + row * height))
    return sheet
