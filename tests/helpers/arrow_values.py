"""Random values of Arrow's types, and the rows that the manual promises for them."""

import decimal
import math
import pickle

import numpy as np
import pytest

import feedline as fl

pa = pytest.importorskip("pyarrow")

NUMBERS = [getattr(pa, f"{kind}{bits}")() for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
TIMES = [
    pa.timestamp("us"),
    pa.timestamp("ms", "UTC"),
    pa.date32(),
    pa.time32("ms"),
    pa.time64("us"),
    pa.duration("s"),
]
FLOATS = [pa.float16(), pa.float32(), pa.float64()]
DECIMALS = [pa.decimal128(9, 2), pa.decimal128(38, 18), pa.decimal256(70, 30)]
TEXTS = [pa.string(), pa.large_string(), pa.binary(), pa.large_binary(), pa.string_view()]
PAIR = pa.struct({"a": pa.int32(), "b": pa.string()})
TYPES = [
    *NUMBERS,
    *TIMES,
    *FLOATS,
    *DECIMALS,
    *TEXTS,
    pa.bool_(),
    pa.binary(3),
    pa.dictionary(pa.int8(), pa.string()),
    pa.list_(pa.int64()),
    pa.large_list(pa.string()),
    pa.list_(pa.float32(), 3),
    pa.list_(pa.list_(pa.float32(), 2), 3),
    pa.list_(pa.list_(pa.int16())),
    pa.list_(pa.list_(pa.float64(), 2)),
    pa.list_(pa.bool_()),
    PAIR,
    pa.list_(PAIR),
    pa.list_(pa.struct({"inner": pa.list_(pa.float32()), "pair": PAIR})),
    pa.struct({"pair": PAIR, "list": pa.list_(pa.binary())}),
    pa.map_(pa.string(), pa.int64()),
]
NULL = 7  # the default of integers; that of bools is True


def draw(kind, rng, nulls):
    """A Python value of `kind`, with times as their integers."""
    if rng.random() < nulls:
        return None
    if pa.types.is_struct(kind):
        return {field.name: draw(field.type, rng, nulls) for field in kind}
    if pa.types.is_map(kind):
        return [(f"k{i}", draw(kind.item_type, rng, nulls)) for i in range(rng.randrange(3))]
    if kind.num_fields:
        count = getattr(kind, "list_size", rng.randrange(4))
        return [draw(kind.value_type, rng, nulls) for _ in range(count)]
    if kind in TEXTS or pa.types.is_dictionary(kind):
        return "é" * rng.choice([0, 1, 20])
    if pa.types.is_fixed_size_binary(kind):
        return rng.randbytes(3)
    if kind in DECIMALS:
        most = 10 ** rng.randint(1, kind.precision)
        return decimal.Decimal(f"{rng.randrange(1 - most, most)}e-{kind.scale}")
    if kind in FLOATS:
        return np.dtype(kind.to_pandas_dtype()).type(rng.randrange(100) / 4)
    return rng.random() < 0.5 if kind == pa.bool_() else rng.randrange(100)


def expected(value, kind):
    """What the manual promises for it. NaN is spelled out, so that it equals itself."""
    if pa.types.is_struct(kind):
        return {one.name: expected((value or {}).get(one.name), one.type) for one in kind}
    if pa.types.is_map(kind):
        pairs = [{"key": key, "value": item} for key, item in value or ()]
        return expected(pairs, pa.list_(pa.struct({"key": kind.key_type, "value": kind.item_type})))
    if kind.num_fields:
        items = value or [None] * getattr(kind, "list_size", 0)
        return by_key(
            [expected(one, kind.value_type) for one in items], expected(None, kind.value_type)
        )
    if kind in (*FLOATS, *DECIMALS):
        return "nan" if value is None else float(value)
    if kind in (*NUMBERS, *TIMES, pa.bool_()):
        return value if value is not None else True if kind == pa.bool_() else NULL
    if kind in (pa.string(), pa.large_string(), pa.string_view()) or pa.types.is_dictionary(kind):
        return value or ""
    return value.encode() if isinstance(value, str) else value or b""


def by_key(items, model):
    if not isinstance(model, dict):
        return items
    return {key: by_key([one[key] for one in items], inner) for key, inner in model.items()}


def spelled(value):
    if isinstance(value, dict):
        return {key: spelled(one) for key, one in value.items()}
    if isinstance(value, list):
        return list(map(spelled, value))
    return "nan" if isinstance(value, float) and math.isnan(value) else value


def defaults_for(kind, key="x"):
    from feedline._io.tables.selection import leaves

    needy = (*NUMBERS, *TIMES, pa.bool_())
    return {
        path: True if one == pa.bool_() else NULL for path, one in leaves(kind, key) if one in needy
    }


def objects_in(files, **options):
    """The rows of `objects=True` as a callable gets them."""
    rows = fl.read_parquet(files, objects=True, **options)
    return list(map(pickle.loads, rows.map(pickle.dumps)))
