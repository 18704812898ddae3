"""`Stream.mix_up`."""

import numpy as np
import pytest
from support import run, until_error

import feedline as fl


def images(count, shape=(8, 12, 3), dtype=np.float32):
    """Image `i` is all `i % 2`, and that is its label too."""
    labels = np.arange(count) % 2
    pixels = np.broadcast_to(labels.reshape(-1, *[1] * len(shape)), (count, *shape)).astype(dtype)
    return fl.from_rows({"image": pixels, "label": labels}, seed=0)


@pytest.mark.parametrize("channels_first", [False, True])
@pytest.mark.parametrize("alphas", [{}, {"mixup": 0}, {"cutmix": 0}])
def test_labels_say_how_much_of_each_image_there_is(alphas, channels_first):
    rows = images(101, (3, 80, 120) if channels_first else (80, 120, 3))
    (batch,) = rows.batch(101).mix_up(
        "image", "label", num_classes=3, smoothing=0.3, channels_first=channels_first, **alphas
    )
    shares = batch["image"].mean(axis=(1, 2, 3), dtype=float)
    assert (batch["label"].dtype, batch["label"].shape) == (np.float32, (101, 3))
    assert batch["label"] == pytest.approx(
        0.1 + 0.7 * np.stack([1 - shares, shares, 0 * shares], 1), abs=1e-5
    )
    assert shares[:-1:2] + shares[1::2] == pytest.approx(1)
    assert (shares[-1], len(set(shares)) > 60) == (0, True)


@pytest.mark.parametrize("alphas", [(0.8, 1.0), (0.2, 0), (0, 1.0)])
def test_the_draws_are_timm_s(alphas):
    timm_data, torch = pytest.importorskip("timm.data"), pytest.importorskip("torch")
    (plain,) = images(6000, (1, 32, 32)).batch(6000)
    np.random.seed(0)
    pixels, labels = torch.tensor(plain["image"]), torch.tensor(plain["label"])
    theirs = timm_data.Mixup(*alphas, mode="pair", num_classes=2)(pixels, labels)[1][::2, 0].numpy()
    mixed = (
        images(6000, (1, 32, 32))
        .batch(6000)
        .mix_up(
            "image", "label", num_classes=2, mixup=alphas[0], cutmix=alphas[1], channels_first=True
        )
    )
    ours = next(iter(mixed))["label"][::2, 0]
    for level in np.linspace(0.06, 0.94, 12):
        assert (ours < level).mean() == pytest.approx((theirs < level).mean(), abs=0.04)


@pytest.mark.parametrize("padded", [False, True])
def test_the_result_is_the_same_on_any_ranks(padded):
    batches = images(48, dtype=np.uint8).batch(16, remainder="drop", dynamic_pad=padded)
    mixed = batches.mix_up("image", "label", num_classes=2)
    whole = run(mixed)
    for size in 2, 8:
        shares = [run(mixed.split_batches(rank, size)) for rank in range(size)]
        assert [
            {key: [row for one in step for row in one[key]] for key in step[0]}
            for step in zip(*shares, strict=True)
        ] == whole
    assert run(batches.split_batches(7, 8).mix_up("image", "label", num_classes=2)) == shares[7]
    with pytest.raises(ValueError, match="must be even"):
        mixed.split_batches(0, 16)


def test_no_rank_decodes_another_s_rows():
    seen = []
    rows = images(16).map(lambda row: seen.append(1) or row)
    run(rows.batch(8, remainder="drop").mix_up("image", "label", num_classes=2).split_batches(1, 4))
    assert len(seen) == 4


def test_bad_labels_and_layouts():
    _, error = until_error(images(4).batch(4).mix_up("image", "label", num_classes=1))
    assert (error.record, error.key) == (1, "label")
    _, error = until_error(images(4, (3, 8, 8)).batch(4).mix_up("image", "label", num_classes=2))
    assert "channels_first=True" in str(error)
    with pytest.raises(ValueError, match="follow a batch"):
        images(4).mix_up("image", "label", num_classes=2)
