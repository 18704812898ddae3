"""The JAX loader."""

import json

import numpy as np
import programs
import pytest

import feedline as fl

jax = pytest.importorskip("jax")
from feedline.jax import Loader, rank_and_size  # noqa: E402


def load(*elements, **options):
    (batch,) = Loader(fl.from_generator(lambda: elements).batch(len(elements), **options))
    return batch


def test_numbers_become_jax_arrays_and_strings_stay():
    batch = load({"n": -(2**31), "x": (np.float64(0.1), np.inf), "name": "a"})
    assert isinstance(batch["n"], jax.Array)
    assert (batch["n"].dtype, batch["n"].tolist()) == (np.int32, [-(2**31)])
    assert [part[0] for part in batch["x"]] == [np.float32(0.1), np.inf]
    assert batch["name"].tolist() == ["a"]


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
from feedline.jax import Loader, rank_and_size

address, rank = sys.argv[1], int(sys.argv[2])
# JAX has no setting for the address that gloo listens on.
_jax.make_gloo_tcp_collectives = functools.partial(
    _jax.make_gloo_tcp_collectives, hostname="127.0.0.1"
)
jax.distributed.initialize(
    address, 2, rank, cluster_detection_method="deactivate", coordinator_bind_address=address
)
def batches(seed=0):
    rows = fl.from_rows(np.arange(32).reshape(16, 2), shuffle=True, seed=seed)
    return rows.batch(8, remainder="drop")

def refusal(stream, sharding):
    try:
        list(Loader(stream, sharding=sharding))
    except (ValueError, fl.errors.Error) as error:
        return str(error)

seen = {}
devices = np.array(jax.devices())
for name, grid, axes in [
    ("(2, 1)", devices[::2].reshape(2, 1), ["data"]),
    ("(1, 2)", devices[::2].reshape(1, 2), ["data"]),
    ("(1, 2), with the columns divided", devices[::2].reshape(1, 2), ["data", "model"]),
    ("(2, 2)", devices.reshape(2, 2), ["data"]),
    ("(2, 2), with the model across processes", devices.reshape(2, 2).T, ["data"]),
]:
    mesh = jax.sharding.Mesh(grid, ("data", "model"))
    sharding, whole = jax.NamedSharding(mesh, jax.P(*axes)), jax.NamedSharding(mesh, jax.P())
    gather = jax.jit(lambda batch: batch, out_shardings=whole)
    loader = Loader(batches().split_batches(*rank_and_size(sharding)), sharding=sharding)
    seen[name] = {
        "share": rank_and_size(sharding),
        "batches": [gather(batch).addressable_data(0).tolist() for batch in loader],
        "by process": refusal(batches().split_batches(rank, 2), sharding),
        "without a seed": refusal(batches(None), sharding),
    }

mesh = jax.sharding.Mesh(devices, ("data",))
by_rows, whole = jax.NamedSharding(mesh, jax.P("data")), jax.NamedSharding(mesh, jax.P())
gather = jax.jit(lambda batch: batch, out_shardings=whole)

def values(stream, sharding, **options):
    loaded = Loader(stream, sharding=sharding, **options)
    return [np.asarray(leaf).tolist() for leaf in jax.tree.leaves(list(map(gather, loaded)))]

expected, own = [batch.tolist() for batch in batches()], batches().split_batches(rank, 2)
assert "replicated=True" in refusal(batches(), by_rows)
assert "replicated=True" in refusal(batches(), None)
assert len(list(Loader(batches(), replicated=True))) == len(list(Loader(own))) == 2
assert values(batches(), by_rows, replicated=True) == expected
assert values(fl.from_generator(lambda: iter(own)), by_rows, divided=True) == expected

def pair(batch):
    return {"a": batch, "b": (batch,)}

twice = [batch for batch in expected for _ in "ab"]
for tree, share in ({"a": by_rows, "b": by_rows}, (rank, 2)), ({"a": by_rows, "b": whole}, (0, 1)):
    assert rank_and_size(tree) == share
    stream = batches().split_batches(*share).map(pair)
    assert values(stream, tree) == twice
    assert next(iter(Loader(stream, sharding=tree)))["b"][0].sharding == tree["b"]
assert "'b/0'" in refusal(own.map(pair), tree)
print(json.dumps(seen))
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
    stream = fl.from_rows(np.arange(32).reshape(16, 2), shuffle=True, seed=0).batch(8)
    for rank, meshes in enumerate(seen):
        assert len(meshes) == 5
        for name, got in meshes.items():
            assert got["batches"] == [batch.tolist() for batch in stream], name
            if name in ("(2, 1)", "(2, 2)"):
                assert (got["share"], got["by process"]) == ([rank, 2], None)
            else:
                assert got["share"] == [0, 1]
                assert "rank_and_size(sharding)" in got["by process"]
                assert "without a seed" in got["without a seed"]


def test_one_process_loads_all_rows():
    assert rank_and_size(jax.sharding.SingleDeviceSharding(jax.devices()[0])) == (0, 1)
    with pytest.raises(TypeError, match="Sharding, not NoneType"):
        rank_and_size(None)


def test_a_tree_of_shardings_must_cover_the_arrays():
    here = jax.sharding.SingleDeviceSharding(jax.devices()[0])
    stream = fl.from_rows([{"x": 1, "y": {"z": 2}, "name": "a"}]).batch(1)
    (batch,) = Loader(stream, sharding={"x": here, "y": here})
    assert (batch["y"]["z"].sharding, batch["name"].tolist()) == (here, ["a"])
    with pytest.raises(fl.errors.InvalidArgumentError, match=r"'y/z'.*has none"):
        list(Loader(stream, sharding={"x": here}))
    with pytest.raises(TypeError, match="at 'x' must be a jax Sharding"):
        Loader(stream, sharding={"x": jax.sharding.PartitionSpec()})
