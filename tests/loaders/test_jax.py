"""The JAX loader."""

import json

import numpy as np
import programs
import pytest

import feedline as fl

jax = pytest.importorskip("jax")
from feedline.jax import Loader  # noqa: E402


def load(*elements, **options):
    (batch,) = Loader(fl.from_generator(lambda: elements).batch(len(elements), **options))
    return batch


def test_numbers_become_jax_arrays_and_strings_stay():
    batch = load({"n": -(2**31), "x": (np.float64(0.1), np.inf), "name": "a"})
    assert isinstance(batch["n"], jax.Array)
    assert (batch["n"].dtype, batch["n"].tolist()) == (np.int32, [-(2**31)])
    assert [part[0] for part in batch["x"]] == [np.float32(0.1), np.inf]
    assert batch["name"].tolist() == [b"a"]


@pytest.mark.parametrize("value", [np.int64(2**31), np.uint64(2**32), np.float64(1e300)])
def test_narrowing_that_would_change_a_value_raises(value):
    with pytest.raises(fl.errors.InvalidArgumentError, match="jax_enable_x64") as caught:
        load({"outer": {"id": value}})
    assert caught.value.key == "outer/id"
    with jax.enable_x64(True):
        assert load(value).tolist() == [value]


def test_ragged_values_must_be_padded_first():
    with pytest.raises(fl.errors.InvalidArgumentError, match=r"'tokens'.*pad"):
        load({"tokens": [1]}, {"tokens": [1, 2]}, ragged=["tokens"])


ONE_OF_TWO_PROCESSES = """
import functools, json, sys
import jax, numpy as np
from jax._src.lib import _jax
import feedline as fl
from feedline.jax import Loader

address, rank = sys.argv[1], int(sys.argv[2])
# JAX has no setting for the address that gloo listens on.
_jax.make_gloo_tcp_collectives = functools.partial(
    _jax.make_gloo_tcp_collectives, hostname="127.0.0.1"
)
jax.distributed.initialize(
    address, 2, rank, cluster_detection_method="deactivate", coordinator_bind_address=address
)
mesh = jax.sharding.Mesh(np.array(jax.devices()), "rows")
by_rows, whole = (jax.NamedSharding(mesh, jax.P(*axes)) for axes in (["rows"], []))
stream = fl.slice_input_producer(np.arange(16), num_epochs=1, seed=0).batch(8, remainder="drop")
gather = jax.jit(lambda batch: batch, out_shardings=whole)
loader = Loader(stream.split_batches(rank, 2), sharding=by_rows)
print(json.dumps([gather(batch).tolist() for batch in loader]))
"""


def test_two_processes_build_one_global_array():
    address = f"127.0.0.1:{programs.free_port()}"
    processes = [
        programs.start("-c", ONE_OF_TWO_PROCESSES, address, rank, JAX_NUM_CPU_DEVICES="2")
        for rank in range(2)
    ]
    try:
        seen = [json.loads(programs.finish(process)[-1]) for process in processes]
    finally:
        for process in processes:
            process.kill()
    stream = fl.slice_input_producer(np.arange(16), num_epochs=1, seed=0).batch(8)
    assert seen == [[batch.tolist() for batch in stream]] * 2
