"""Builds the same things with TensorFlow and with feedline, and compares them.

test_compat_on_tensorflow runs this file in a process of its own, since it turns TensorFlow 2 off.
"""

import functools
import inspect
import io
import re
import types
from pathlib import Path

import numpy as np
import pytest
import tensorflow.compat.v1 as theirs
from PIL import Image, PngImagePlugin

import feedline.compat.v1 as ours
from feedline.compat.v1._structure import leaves

theirs.disable_v2_behavior()

HERE = Path(__file__).parent
PIXELS = np.random.default_rng(0).integers(0, 256, (7, 10, 3), np.uint8)
INPUTS = {
    "one": np.int32(1),
    "ints": np.int32([[1, -2, 3], [-7, 0, 5]]),
    "floats": np.float32([[0.5, -1.5, 0], [2.5, 0.25, -0.75]]),
    "bools": np.array([[True, False, False], [True, True, False]]),
    "words": np.array([b" A,  b, c ", b"b c", b""], object),
    "image": PIXELS,
    "batch": np.stack([PIXELS, PIXELS[::-1]]),
    "photo": PIXELS / np.float32(255),
}
# Without pruning and folding, which would hide some errors and take most of the time.
PLAIN = theirs.ConfigProto()
PLAIN.graph_options.rewrite_options.disable_meta_optimizer = True
PLAIN.graph_options.optimizer_options.opt_level = theirs.OptimizerOptions.L0


def file(format, mode="RGB", frames=1, size=None, cut=0, gamma=None, **options):
    picture = Image.fromarray(PIXELS[..., 0] * np.uint16(251) if mode == "I;16" else PIXELS)
    picture = picture.resize((size, size)) if size else picture.convert(mode)
    if frames > 1:
        options |= {"save_all": True, "append_images": [picture.rotate(90), picture][: frames - 1]}
    if gamma:
        options["pnginfo"] = PngImagePlugin.PngInfo()
        options["pnginfo"].add(b"gAMA", gamma.to_bytes(4, "big"))
    picture.save(data := io.BytesIO(), format, **options)
    return data.getvalue()[: -cut or None]


def expressions():
    for line in (HERE / "expressions.txt").read_text().splitlines():
        if "NAME" in line and not line.startswith("#"):
            template, _, names = line.rpartition(" for ")
            yield from (template.replace("NAME", name) for name in names.split())
        elif line and not line.startswith("#"):
            yield line


def inputs_of(expression):
    return {k: value for k, value in INPUTS.items() if re.search(rf"(?<![.\w]){k}\b", expression)}


def build(tf, expression, knowing):
    """The inputs are constants, or are fed with only their rank known, or not even that."""
    names, feeds = {"tf": tf, "file": file}, {}
    for name, value in inputs_of(expression).items():
        if knowing == "values":
            names[name] = tf.constant(value)
        else:
            shape = [None] * value.ndim if knowing == "ranks" or value.ndim == 0 else None
            names[name] = tf.placeholder(tf.as_dtype(value.dtype), shape)
            feeds[names[name]] = value

    def after(*ops):
        with tf.control_dependencies(ops):
            return tf.identity(0)

    sparse = tf.SparseTensor([[0, 0], [0, 1], [2, 0]], [4, 1, 0], [3, 2])
    return eval(expression, names | {"after": after, "sparse": sparse}), feeds


def outcome(tf, expression, knowing):
    with tf.Graph().as_default():
        try:
            built, feeds = build(tf, expression, knowing)
            with tf.Session(config=PLAIN) as session:
                return built, session.run(built, feeds)
        except (TypeError, ValueError, tf.errors.OpError) as error:
            return error


def assert_same_values(actual, expected):
    for got, wanted in zip(leaves(actual), leaves(expected), strict=True):
        assert type(got) is type(wanted)
        got, wanted = np.asarray(got), np.asarray(wanted)
        if wanted.dtype.kind == "f":
            spread = np.abs(wanted[np.isfinite(wanted)]).max(initial=1)
            np.testing.assert_allclose(got, wanted, atol=4e-6 * spread, strict=True)
        else:
            np.testing.assert_array_equal(got, wanted, strict=True)


def assert_same_declarations(actual, expected, values):
    """A static shape may know more than TensorFlow's, if that is true."""
    parts = [
        [part for leaf in leaves(built) for part in parts_of(leaf)] for built in (actual, expected)
    ]
    for got, wanted, value in zip(*parts, leaves(values), strict=True):
        assert got.dtype.name == wanted.dtype.name
        # TensorFlow takes a batch of unknown rank for one image, and then so may feedline.
        if wanted.shape.is_compatible_with(np.shape(value)):
            assert got.shape.is_compatible_with(np.shape(value))
        if wanted.shape.ndims is not None:
            assert got.shape.merge_with(wanted.shape.as_list()) == got.shape


def parts_of(leaf):
    return [leaf.indices, leaf.values, leaf.dense_shape] if hasattr(leaf, "values") else [leaf]


def in_levels(expression, values):
    """Adjusting integer pixels goes through floats and rounds down, so a last bit moves a level."""
    return re.search("adjust_|grayscale", expression) and [
        leaf for leaf in leaves(values) if leaf.dtype == np.uint8
    ]


def cases():
    for line in expressions():
        yield line, "values"
        if inputs_of(line):
            yield line, "ranks"
            if not line.startswith("?"):
                yield line, "nothing"


@pytest.mark.parametrize(("line", "knowing"), list(cases()))
def test_expression(line, knowing):
    expression = line.lstrip("!?")
    actual, expected = (outcome(tf, expression, knowing) for tf in (ours, theirs))
    if line.startswith("!"):
        assert isinstance(expected, Exception)
        if isinstance(expected, theirs.errors.OpError):
            assert type(actual).__name__ == type(expected).__name__, repr(actual)
        else:
            assert isinstance(actual, TypeError if isinstance(expected, TypeError) else ValueError)
        return
    for result in expected, actual:
        if isinstance(result, Exception):
            raise result
    for got, wanted in zip(
        *(in_levels(expression, r[1]) or () for r in (actual, expected)), strict=True
    ):
        np.copyto(got, wanted, where=abs(got.astype(int) - wanted) <= 1)
    assert_same_values(actual[1], expected[1])
    assert_same_declarations(actual[0], expected[0], expected[1])


@pytest.mark.parametrize(
    "expression",
    [
        "tf.random.uniform([2], -1, 3)",
        "tf.random.normal([2], 1, 2)",
        "tf.random.truncated_normal([2], 1, 2)",
        "tf.truncated_normal([1], dtype=tf.float64)",
        "tf.random.shuffle([1, 2, 3])",
        "tf.random_shuffle(ints)",
        "tf.random.categorical(floats, 2)",
        "tf.multinomial(floats, 1, output_dtype=tf.int32)",
        "tf.image.random_flip_up_down(batch[:, :2, :1, :1])",
        "tf.image.random_hue(photo[:1, :2], 0.3)",
        "tf.image.random_saturation(image[:1, :2], 0.5, 1.5)",
        "tf.image.sample_distorted_bounding_box([30, 50, 3], [[[0.1, 0.5, 0.4, 0.9]]])",
        "tf.image.sample_distorted_bounding_box([9, 7, 3], tf.zeros([1, 0, 4]), 0, 0, 0.4,"
        " [0.5, 2], [0.2, 0.9], 2, True)",
    ],
)
def test_distribution(expression):
    """Kolmogorov and Smirnov's distance for each item, which chance passes once in a million."""

    def draws(tf, count=3000):
        with tf.Graph().as_default():
            tf.random.set_random_seed(1)
            built, _ = build(tf, expression, "values")
            with tf.Session(config=PLAIN) as session:
                results = [session.run(built) for _ in range(count)]
        rows = [np.concatenate(list(map(np.ravel, leaves(one)))) for one in results]
        return built, results[0], np.sort(np.round(rows, 4), 0).T

    (built, _, actual), (their_built, values, expected) = draws(ours), draws(theirs)
    assert_same_declarations(built, their_built, values)
    for got, wanted in zip(actual, expected, strict=True):
        below = [np.searchsorted(one, np.append(got, wanted), "right") for one in (got, wanted)]
        assert abs(np.subtract(*below)).max() / len(got) < 0.07


@functools.cache
def public_names(module=ours, path=()):
    found = {}
    for name in module.__all__:
        value = getattr(module, name)
        if not isinstance(value, types.ModuleType):
            found[(*path, name)] = value
        elif value is not ours:
            found |= public_names(value, (*path, name))
    return found


def test_each_name_is_tensorflows_and_takes_its_arguments_in_its_order():
    wrong = []
    for path, value in public_names().items():
        original = functools.reduce(getattr, path, theirs)
        if not inspect.isfunction(value) or not inspect.isfunction(original):
            continue
        got, wanted = (inspect.signature(one).parameters for one in (value, original))
        in_order = [name for name, one in got.items() if one.kind is one.POSITIONAL_OR_KEYWORD]
        named = {name for name, one in got.items() if one.kind is one.KEYWORD_ONLY}
        named -= {"name"} if "kwargs" in wanted else set()
        if in_order != list(wanted)[: len(in_order)] or not named <= set(wanted):
            wrong.append((".".join(path), list(got), list(wanted)))
    assert wrong == []


def test_each_name_is_run_on_tensorflow():
    """Under one of its spellings, here or in a test that runs on both."""
    examples = (HERE.parents[1] / "examples" / "tf1").glob("*.py")
    text = "".join(path.read_text() for path in [*HERE.glob("*.*"), *examples])
    words = set(re.findall(r"\w+", text))
    tested = [value for path, value in public_names().items() if path[-1] in words]
    own = {k: v for k, v in public_names().items() if k[0] != "errors" and not is_message(v)}
    assert [path for path, value in own.items() if not any(value is one for one in tested)] == []


def is_message(value):
    """Those are the core's classes, which tests/records compares with protobuf."""
    return hasattr(value, "SerializeToString")
