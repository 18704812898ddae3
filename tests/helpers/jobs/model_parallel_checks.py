"""Which ranks get the same rows, where several hold parts of one model."""

import os

import job
import lightning
import pytest
import torch
from torch.distributed.device_mesh import init_device_mesh

from feedline.torch import Loader, rank_and_size


def labels(batches):
    return [batch["labels"].tolist() for batch in batches]


def groups_and_meshes():
    torch.distributed.init_process_group("gloo")
    rank, size = rank_and_size()
    mesh = init_device_mesh("cpu", (size // 2, 2), mesh_dim_names=("dp", "tp"))
    share = rank // 2, size // 2
    assert rank_and_size(mesh["dp"]) == rank_and_size(mesh.get_group("dp")) == share
    assert rank_and_size(torch.distributed.group.WORLD) == (rank, size)
    for division in "split", "shard":
        stream = job.training(division, *share)
        assert labels(Loader(stream)) == labels(stream)
    with pytest.raises(ValueError, match="not divided"):
        list(Loader(job.global_batches()))
    with pytest.raises(ValueError, match="2 dimensions"):
        rank_and_size(mesh)
    with pytest.raises(TypeError, match="DeviceMesh, not int"):
        rank_and_size(0)
    only_the_first = torch.distributed.new_group([0])
    if rank:
        with pytest.raises(ValueError, match="not in the group"):
            rank_and_size(only_the_first)
    torch.distributed.barrier()


def layout():
    """The arguments of a strategy and of its trainer, and the share that this rank needs."""
    os.environ["TORCHELASTIC_RUN_ID"] = "test"  # so that Lightning starts no ranks of its own
    rank, size = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    sizes = {"data_parallel_size": size // 2, "tensor_parallel_size": 2}
    return sizes, {"accelerator": "cpu", "devices": size}, (rank // 2, size // 2)


def assert_other_rows_are_refused():
    by_world = torch.distributed.get_rank(), torch.distributed.get_world_size()
    with pytest.raises(ValueError, match="needs share"):
        list(Loader(job.training("split", *by_world)))
    with pytest.raises(ValueError, match=r"without a seed|not divided"):
        list(Loader(job.rows(8, shuffle=True).batch(4)))


class Model(lightning.LightningModule):
    def configure_model(self):
        self.layer, self.seen = torch.nn.Linear(1, 1), []

    def train_dataloader(self):
        assert_other_rows_are_refused()
        return Loader(job.training("split", *rank_and_size()))

    def training_step(self, batch):
        self.seen.append(batch)
        return self.layer(batch["x"]).mean()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=1e-4)


def under_a_trainer():
    sizes, devices, share = layout()
    quiet = {"logger": False, "enable_checkpointing": False, "enable_progress_bar": False}
    strategy = lightning.pytorch.strategies.ModelParallelStrategy(**sizes)
    lightning.Trainer(strategy=strategy, max_epochs=1, **devices, **quiet).fit(model := Model())
    assert labels(model.seen) == labels(job.training("split", *share))


def under_fabric():
    sizes, devices, share = layout()
    strategy = lightning.fabric.strategies.ModelParallelStrategy(lambda model, _: model, **sizes)
    fabric = lightning.Fabric(strategy=strategy, **devices)
    fabric.launch()
    assert rank_and_size() == share
    assert_other_rows_are_refused()
    fabric.barrier()


if __name__ == "__main__":
    import torch._dynamo  # once, and not in each rank

    job.check_on_ranks(groups_and_meshes, under_a_trainer, under_fabric, sizes=(2, 4))
