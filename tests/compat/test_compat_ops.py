"""What input code does to one example, in compat.v1."""

import io
import tracemalloc

import numpy as np
import pytest
from compat_support import ON_TENSORFLOW, tf
from PIL import Image
from support import run_python

import feedline.compat.v1

PIXELS = np.random.default_rng(0).integers(0, 256, (7, 10, 3), np.uint8)
GRID = [[1, 2, 3], [4, 5, 6]]


@pytest.fixture(autouse=True)
def new_graph():
    tf.reset_default_graph()


def encoded(format):
    Image.fromarray(PIXELS).save(file := io.BytesIO(), format)
    return file.getvalue()


def draws(tensor, count):
    with tf.Session() as sess:
        return np.array([sess.run(tensor) for _ in range(count)])


@pytest.mark.parametrize(
    ("build", "expected", "dtype"),
    [
        (lambda x: 2 * x - [1, 1, 1], [[1, 3, 5], [7, 9, 11]], "int32"),
        (lambda x: np.arange(3, dtype=np.int32) + x[0], [1, 3, 5], "int32"),
        (lambda x: x[0] / 2, [0.5, 1, 1.5], "float64"),
        (lambda x: tf.cast(x[0], tf.uint8) / 2, [0.5, 1, 1.5], "float32"),
        (lambda x: [-x[0, 2] // 2, -x[0, 2] % 2, abs(-x[0, 1]) ** 3], [-2, 1, 8], "int32"),
        (lambda x: tf.divide(tf.subtract(tf.add(1.0, 3), 1), tf.multiply(2.0, 3)), 0.5, "float32"),
        (lambda x: x[0] > 1, [False, True, True], "bool"),
        (lambda x: x[..., ::-2, None], [[[3], [1]], [[6], [4]]], "int32"),
        (lambda x: x[x[0, 0], 1:], [5, 6], "int32"),
        (lambda x: tf.cast([1.7, -1.7], tf.int64), [1, -1], "int64"),
        (lambda x: tf.constant([1, 2], "float", [2, 2]), [[1, 2], [2, 2]], "float32"),
        (lambda x: tf.constant(2**40), 2**40, "int64"),
        (lambda x: tf.constant("a") + "b", b"ab", "string"),
        (lambda x: tf.reshape(x, [-1, 2]), [[1, 2], [3, 4], [5, 6]], "int32"),
        (lambda x: tf.reshape(x[0, :1], []), 1, "int32"),
        (lambda x: tf.transpose(x), [[1, 4], [2, 5], [3, 6]], "int32"),
        (lambda x: tf.transpose(tf.expand_dims(x[0], 0), [1, 0]), [[1], [2], [3]], "int32"),
        (lambda x: tf.slice(x, [1, 1], [1, -1]), [[5, 6]], "int32"),
        (lambda x: tf.strided_slice(x[1], [0], [2]), [4, 5], "int32"),
        (lambda x: tf.stack([x[0], [0, 0, 0]], axis=-1), [[1, 0], [2, 0], [3, 0]], "int32"),
        (lambda x: tf.concat([x, x[:, :1]], 1), [[1, 2, 3, 1], [4, 5, 6, 4]], "int32"),
        (lambda x: tf.shape(x), [2, 3], "int32"),
        (lambda x: tf.one_hot(x[0], 3), [[0, 1, 0], [0, 0, 1], [0, 0, 0]], "float32"),
        (lambda x: tf.one_hot([0, -1], 3, 7, 2, axis=0), [[7, 2], [2, 2], [2, 2]], "int32"),
        (
            lambda x: tf.decode_csv(["1|a", "NA|b"], [[9], [""]], "|", na_value="NA")[0],
            [1, 9],
            "int32",
        ),
        (lambda x: tf.decode_csv("1,2,3", [[0.0]], select_cols=[2])[0], 3, "float32"),
    ],
)
def test_values_dtypes_and_static_shapes(build, expected, dtype):
    tensor = tf.convert_to_tensor(build(tf.constant(GRID)))
    value = tf.Session().run(tensor)
    assert np.asarray(value).tolist() == expected
    assert (tensor.dtype.name, tensor.shape.as_list()) == (dtype, list(np.shape(expected)))
    assert dtype == "string" or value.dtype == dtype


def test_shapes_that_are_known_only_when_running():
    raw = tf.decode_raw(b"\0\1\0\2\0\3\0\4", tf.int16, little_endian=False)
    height = tf.placeholder(tf.int32, [])
    image = tf.reshape(raw, tf.stack([height, 2]))
    assert (raw.shape.as_list(), image.get_shape().as_list()) == ([None], [None, 2])
    assert image.shape[1].value == 2
    assert image.eval({height: 2}, tf.Session()).tolist() == [[1, 2], [3, 4]]
    for bad in image, tf.slice(raw, [height], [2]), tf.random_crop(raw, [height + 2]):
        with pytest.raises(tf.errors.InvalidArgumentError):
            bad.eval({height: 3}, tf.Session())


def test_py_func_takes_and_gives_numpy():
    outputs = tf.py_func(lambda s, n: (s.upper(), n + 1), ["a", [1]], [tf.string, tf.int32])
    text, numbers = tf.Session().run(outputs)
    assert (text, numbers.tolist()) == (b"A", [2])


def test_decoders_give_pillows_pixels():
    jpeg = tf.image.decode_jpeg(encoded("JPEG"), channels=3, dct_method="INTEGER_ACCURATE")
    assert jpeg.shape.as_list() == [None, None, 3]
    jpeg, png = tf.Session().run([jpeg, tf.image.decode_png(encoded("PNG"))])
    np.testing.assert_array_equal(jpeg, Image.open(io.BytesIO(encoded("JPEG"))))
    np.testing.assert_array_equal(png, PIXELS)


@pytest.mark.parametrize(
    ("format", "stored", "options", "decoded"),
    [
        ("PNG", "P", {}, "RGB"),
        ("PNG", "P", {"transparency": 3}, "RGBA"),
        ("PNG", "RGBA", {}, "RGBA"),
        ("PNG", "L", {}, "L"),
        ("GIF", "P", {}, "RGB"),
        ("JPEG", "CMYK", {}, "RGB"),
    ],
)
def test_no_channels_means_colours_and_not_indices_or_inks(format, stored, options, decoded):
    Image.fromarray(PIXELS).convert(stored).save(file := io.BytesIO(), format, **options)
    pixels = tf.Session().run(tf.image.decode_jpeg(file.getvalue(), dct_method="INTEGER_ACCURATE"))
    np.testing.assert_allclose(pixels, np.atleast_3d(Image.open(file).convert(decoded)), atol=1)


def test_random_numbers_have_their_distributions():
    tf.set_random_seed(0)
    normal = tf.random_normal([20_000], mean=3, stddev=2)
    others = tf.random_uniform([20_000], -1, 3), tf.random_uniform([99], 2, 5, tf.int32)
    first, second = draws(normal, 2)
    assert (first.mean(), first.std()) == pytest.approx((3, 2), abs=0.1)
    assert not np.array_equal(first, second)
    np.testing.assert_array_equal(draws(normal, 1)[0], first)
    uniform, whole = tf.Session().run(others)
    assert (uniform.min(), uniform.mean(), uniform.max()) == pytest.approx((-1, 1, 3), abs=0.1)
    assert set(whole) == {2, 3, 4}


def test_random_crops_and_flips_reach_every_outcome():
    crops = draws(tf.random_crop(GRID, [1, 2], seed=1), 60)
    assert {tuple(crop[0]) for crop in crops} == {(1, 2), (2, 3), (4, 5), (5, 6)}
    flips = draws(tf.image.random_flip_left_right(PIXELS, seed=1), 30)
    assert {flip.tobytes() for flip in flips} == {PIXELS.tobytes(), PIXELS[:, ::-1].tobytes()}


def test_random_brightness_and_contrast():
    image = PIXELS.astype(np.float32)
    deltas = draws(tf.image.random_brightness(image, 63, seed=1), 50) - image
    assert np.ptp(deltas, axis=(1, 2, 3)).max() < 1e-3
    assert -63 <= deltas.min() < -30 < 30 < deltas.max() <= 63
    mean = image.mean((0, 1))
    doubled = tf.Session().run(tf.image.random_contrast(image, 2, 2.000001))
    np.testing.assert_allclose(doubled, (image - mean) * 2 + mean, atol=1e-2)


def image_cases():
    for method in range(4):
        for size in [3, 4], [16, 13], [7, 10], [1, 1]:
            for align in False, True:
                yield "resize_images", PIXELS, size, method, align
    yield "resize_images", np.stack([PIXELS, PIXELS[::-1]]), [5, 5], 0, False, True
    for size in (4, 5), (10, 13), (3, 15):
        yield "resize_image_with_crop_or_pad", PIXELS, *size
    for image in PIXELS, PIXELS.astype(np.uint16) * 257, PIXELS.astype(np.float32) / 255:
        for dtype in "uint8", "int16", "uint16", "float32":
            yield "convert_image_dtype", image, dtype
    yield "convert_image_dtype", PIXELS.astype(np.float32) / 100 - 1, "uint8", True
    for image in PIXELS, np.stack([PIXELS, PIXELS * 0]):
        yield "per_image_standardization", image
    yield "random_brightness", PIXELS, 0
    yield "random_contrast", PIXELS, 1.5, 1.5000001


if ON_TENSORFLOW:

    @pytest.mark.parametrize("case", image_cases())
    def test_image_ops_equal_tensorflows(case):
        name, *args = case
        ours, theirs = (getattr(module.image, name)(*args) for module in (feedline.compat.v1, tf))
        assert ours.dtype.name == theirs.dtype.name
        assert ours.shape.is_compatible_with(theirs.shape.as_list())
        actual, expected = feedline.compat.v1.Session().run(ours), tf.Session().run(theirs)
        np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=2e-4, strict=True)


def test_strings_are_not_padded_to_the_longest():
    tracemalloc.start()
    strings = feedline.compat.v1.constant([b"x"] * 200 + [b"y" * 2**20])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert strings.shape == [201]
    assert peak < 2**22


def test_an_unknown_size_is_none_until_version_2_is_disabled():
    program = """
        import feedline.compat.v1 as tf

        tf.disable_eager_execution()
        shape = tf.concat([tf.tile(tf.placeholder(tf.int32, [None, 3]), [2, 1])] * 2, 0).shape
        print(shape[0] is None, list(shape)[0] is None, shape[1].value, shape.dims[0].value)
        tf.disable_v2_behavior()
        print(shape[0].value, shape[0] is None)
    """
    assert run_python(program) == "True True 3 None\nNone False\n"


def test_a_sparse_tensor_of_placeholders_without_shapes():
    indices, values = tf.placeholder(tf.int64), tf.placeholder(tf.float32)
    dense = tf.sparse.to_dense(tf.SparseTensor(indices, values, [2, 2]))
    with tf.Session() as session:
        assert session.run(dense, {indices: [[1, 0]], values: [7]}).tolist() == [[0, 0], [7, 0]]
