"""Random samples of every kind that converts, batched here and by PyTorch's `default_collate`."""

import collections
import dataclasses
import functools
import operator
import random
import types
from collections.abc import Mapping

import numpy as np
import pytest
from PIL import Image

import feedline as fl

torch = pytest.importorskip("torch")
pandas = pytest.importorskip("pandas")
pyarrow = pytest.importorskip("pyarrow")
pytest.importorskip("ml_dtypes")

Pair = collections.namedtuple("Pair", "a b")


@dataclasses.dataclass
class Fields:
    a: object
    b: object


# A kind takes a generator, and gives a function that makes samples of one layout. Each comes with
# its twin, for `default_collate`: the sample itself if that takes it, or else what it converts to.


def itself(make):
    return lambda: (value := make(), value)


def python_scalar(rng):
    return itself(
        rng.choice(
            [
                lambda: rng.random() < 0.5,
                lambda: rng.randrange(-(2**62), 2**62),
                lambda: rng.gauss(0, 1),
                lambda: "".join(rng.choices("aé字\0", k=rng.randrange(4))),
                lambda: rng.randbytes(rng.randrange(4)),
            ]
        )
    )


def numbers(rng, shape, dtype):
    return np.random.default_rng(rng.getrandbits(32)).uniform(0, 100, shape).astype(dtype)


def array_maker(rng):
    """Its arrays are in Fortran's order, and may be empty or have no axes."""
    shape = [rng.randrange(4) for _ in range(rng.randrange(4))]
    dtype = rng.choice(["bool", "uint8", "int16", "int64", "float16", "float32", "complex64"])
    return lambda: np.asarray(numbers(rng, shape, dtype), order="F")


def array(rng):
    make, is_scalar = array_maker(rng), rng.random() < 0.5
    return itself(lambda: make()[()] if is_scalar else make())


def tensor(rng):
    make = array_maker(rng)
    return itself(lambda: torch.from_numpy(make()))


def bfloat16_tensor(rng):
    return itself(lambda: torch.from_numpy(numbers(rng, 3, "float32")).bfloat16())


def whole_or_fractional(rng):
    def make():
        number = rng.choice([rng.randrange(100), rng.random()])
        return number, float(number)

    return make


def gaps(rng):
    def make():
        floats, texts = [rng.random(), None, 2.5], ["a", None, "b"]
        rng.shuffle(floats)
        rng.shuffle(texts)
        twin = [np.nan if x is None else x for x in floats], [x or "" for x in texts]
        return (floats, texts), twin

    return make


def masked(rng):
    def make():
        values = np.ma.masked_less(numbers(rng, 4, "float32"), 50)
        return values, values.filled(np.nan)

    return make


def time(rng):
    unit = rng.choice(["D", "s", "ns"])
    return lambda: (np.datetime64(count := rng.randrange(10**4), unit), count)


def pillow_image(rng):
    mode = rng.choice(["1", "L", "P", "RGB", "RGBA", "CMYK", "F"])

    def make():
        image = Image.fromarray(numbers(rng, (2, 3, 3), "uint8")).convert(mode)
        return image, np.array(image)

    return make


def table(rng):
    def structured(columns):
        return np.rec.fromarrays(list(columns.values()), names=list(columns)).view(np.ndarray)

    kind = rng.choice([pandas.DataFrame, pyarrow.table, structured])
    is_one_row = kind is structured and rng.random() < 0.5

    def make():
        columns = {"a": numbers(rng, 2, "int32"), "b": numbers(rng, 2, "float32")}
        if is_one_row:
            return kind(columns)[0], {key: column[0] for key, column in columns.items()}
        return kind(columns), columns

    return make


LEAVES = [
    python_scalar,
    array,
    tensor,
    bfloat16_tensor,
    whole_or_fractional,
    gaps,
    masked,
    time,
    pillow_image,
    table,
]


def by_name(rng, depth):
    a, b = any_kind(rng, depth), any_kind(rng, depth)
    kind = rng.choice(
        [dict, collections.OrderedDict, collections.UserDict, read_only, Pair, Fields]
    )

    def make():
        (x, twin_x), (y, twin_y) = a(), b()
        return kind(a=x, b=y), (dict if kind is Fields else kind)(a=twin_x, b=twin_y)

    return make


def read_only(**entries):
    return types.MappingProxyType(entries)


def sequence_of(kind, makers):
    return lambda: tuple(map(kind, zip(*(make() for make in makers), strict=True)))


def as_tuple(rng, depth):
    return sequence_of(tuple, [any_kind(rng, depth) for _ in range(rng.randint(1, 3))])


def list_of_one_kind(rng, depth):
    """With `by_name`, a list of dicts."""
    return sequence_of(list, [any_kind(rng, depth)] * rng.randint(1, 3))


def sample_and_label(rng, depth):
    return sequence_of(list, [rng.choice([pillow_image, masked])(rng), python_scalar(rng)])


def any_kind(rng, depth):
    if depth == 0 or rng.random() < 0.3:
        return rng.choice(LEAVES)(rng)
    return rng.choice([by_name, as_tuple, list_of_one_kind, sample_and_label])(rng, depth - 1)


def leaves_of(batch, path=()):
    """Each with the names and the places that lead to it."""
    if isinstance(batch, Pair):
        batch = batch._asdict()
    if isinstance(batch, Mapping):
        parts = batch.items()
    elif isinstance(batch, list | tuple) and not isinstance(batch[0], str | bytes):
        parts = enumerate(batch)
    else:
        return [(path, batch)]
    return [leaf for key, part in parts for leaf in leaves_of(part, (*path, key))]


def at(batch, path):
    """PyTorch keeps a list's items apart, where here they may be an axis after that of the rows."""
    places = []
    for key in path:
        if isinstance(key, int):
            places.append(key)
        while places and isinstance(batch, tuple):
            batch = batch[places.pop(0)]
        if isinstance(key, str):
            batch = batch[key]
    while places and isinstance(batch, tuple):
        batch = batch[places.pop(0)]
    rows = [functools.reduce(operator.getitem, places, row) for row in batch]
    return np.array(rows, object) if isinstance(rows[0], str | bytes) else np.stack(rows)


@pytest.mark.parametrize("seed", range(8))
def test_the_values_are_those_of_default_collate(seed):
    rng = random.Random(seed)
    for _ in range(100):
        make, size = any_kind(rng, 3), rng.randint(1, 4)
        rows, twins = zip(*(make() for _ in range(size)), strict=True)
        (batch,) = fl.from_rows([{"x": row} for row in rows]).batch(size)
        for path, theirs in leaves_of(torch.utils.data.default_collate(twins)):
            ours, where = at(batch["x"], path), f"at {path} of {rows}"
            if not torch.is_tensor(theirs):
                assert ours.tolist() == list(theirs), where
                continue
            dtypes = str(ours.dtype), str(theirs.dtype).removeprefix("torch.")
            # Numbers that happen to be all whole stay so.
            assert dtypes[0] == dtypes[1] or dtypes == ("int64", "float64"), where
            assert ours.shape == theirs.shape, where
            np.testing.assert_equal(ours.tolist(), theirs.tolist(), where)
