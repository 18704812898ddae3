"""Programs written for a DataLoader, with only the line that makes the loader changed."""

import json
from collections.abc import Mapping

import numpy as np
import pytest
from PIL import Image

import feedline as fl

torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision")
datasets = pytest.importorskip("datasets")
tokenizers = pytest.importorskip("tokenizers")
transformers = pytest.importorskip("transformers")

from torch.utils.data import DataLoader  # noqa: E402
from torchvision.transforms import v2  # noqa: E402

from feedline import _stream  # noqa: E402
from feedline._loaders import epochs  # noqa: E402
from feedline.torch import Loader  # noqa: E402
from feedline.transformers import Trainer  # noqa: E402

ROWS, BATCH = 10, 4
WORDS = ["<pad>", "<mask>", *"abcdefghijklmnopqrst"]
TO_FLOATS = [v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]


@pytest.fixture(scope="module", autouse=True)
def _one_interpreter_for_all_workers():
    """Each new one would import torchvision and transformers again."""
    pool = _stream.WorkerPool()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(epochs, "WorkerPool", lambda: pool)
        yield


def photo(number):
    shape = (20 + number, 30 - number, 3)
    return Image.fromarray(np.random.default_rng(number).integers(256, size=shape, dtype=np.uint8))


def sentence(number):
    return " ".join(np.random.default_rng(number).choice(WORDS[2:], 3 + number % 7))


def word_tokenizer():
    words = tokenizers.Tokenizer(
        tokenizers.models.WordLevel({word: i for i, word in enumerate(WORDS)}, "<pad>")
    )
    words.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=words, pad_token="<pad>", mask_token="<mask>"
    )


def cropping(is_random):
    return (
        [v2.RandomResizedCrop(8), v2.RandomHorizontalFlip()] if is_random else [v2.Resize((8, 8))]
    )


# Each program gives a data set and a `collate_fn`.


def image_folder(folder, is_random):
    for i in range(ROWS):
        (folder / f"class-{i % 3}").mkdir(exist_ok=True)
        photo(i).convert("L" if i == 4 else "RGB").save(folder / f"class-{i % 3}" / f"{i}.png")
    transform = v2.Compose([*cropping(is_random), *TO_FLOATS])
    return torchvision.datasets.ImageFolder(folder, transform), None


def coco(folder, transforms):
    pytest.importorskip("pycocotools")
    images, objects = [], []
    for i in range(ROWS):
        (image := photo(i)).save(folder / f"{i}.png")
        images.append(
            {"id": i, "file_name": f"{i}.png", "width": image.width, "height": image.height}
        )
        for x in range(1, 1 + 4 * (1 + i % 3), 4):
            shape = {"bbox": [x, 2.5, 6, 9], "segmentation": [[x, 2.5, x + 6, 2.5, x, 11.5]]}
            objects.append({"id": len(objects), "image_id": i, "category_id": x, **shape})
    (folder / "objects.json").write_text(json.dumps({"images": images, "annotations": objects}))
    return torchvision.datasets.CocoDetection(
        folder, folder / "objects.json", transforms=transforms
    )


def coco_with_boxes_and_masks(folder, is_random):
    data = torchvision.datasets.wrap_dataset_for_transforms_v2(
        coco(folder, v2.Compose([*cropping(is_random), v2.SanitizeBoundingBoxes(), *TO_FLOATS])),
        target_keys=["image_id", "boxes", "masks", "labels"],
    )
    return data, lambda rows: tuple(zip(*rows, strict=True))


def coco_with_its_own_annotations(folder, is_random):
    return coco(folder, v2.Compose([*cropping(is_random), *TO_FLOATS])), list


def set_transform(folder, is_random):
    transform = v2.Compose([*cropping(is_random), *TO_FLOATS])
    data = datasets.Dataset.from_dict(
        {"image": [photo(i) for i in range(ROWS)], "label": range(ROWS)}
    )
    data.set_transform(
        lambda rows: {"pixel_values": list(map(transform, rows["image"])), "labels": rows["label"]}
    )
    return data, None


def seq2seq(folder, is_random):
    tokenizer = word_tokenizer()

    def encode(rows):
        texts = rows["text"]
        if is_random:
            texts = [" ".join(np.random.permutation(text.split())) for text in texts]
        return tokenizer(texts, text_target=[text[2:] for text in texts])

    data = datasets.Dataset.from_dict({"text": [sentence(i) for i in range(ROWS)]})
    collator = transformers.DataCollatorForSeq2Seq(tokenizer, pad_to_multiple_of=4)
    return data.with_transform(encode), collator


def language_modeling(folder, is_random):
    tokenizer = word_tokenizer()
    data = datasets.Dataset.from_list([dict(tokenizer(sentence(i))) for i in range(ROWS)])
    return data, transformers.DataCollatorForLanguageModeling(
        tokenizer, mlm=is_random, mlm_probability=0.5
    )


PROGRAMS = [
    image_folder,
    coco_with_boxes_and_masks,
    coco_with_its_own_annotations,
    set_transform,
    seq2seq,
    language_modeling,
]


def described(value):
    """What `==` compares whole, with types, and a tensor's attributes such as a box's format."""
    if isinstance(value, torch.Tensor):
        return type(value), value.dtype, value.shape, value.tolist(), vars(value)
    if isinstance(value, Mapping):
        return type(value), {key: described(one) for key, one in value.items()}
    if isinstance(value, list | tuple):
        return [described(one) for one in value]
    return type(value), value


@pytest.mark.parametrize("program", PROGRAMS)
def test_the_batches_are_the_data_loader_s(tmp_path, program):
    data, collate = program(tmp_path, is_random=False)
    expected = list(DataLoader(data, BATCH, collate_fn=collate))
    assert len(expected) == 3
    assert described(list(Loader(fl.from_rows(data).batch(BATCH, collate=collate)))) == described(
        expected
    )


@pytest.mark.parametrize("program", PROGRAMS)
def test_random_transforms_repeat_and_resume(tmp_path, program):
    data, collate = program(tmp_path, is_random=True)
    stream = fl.from_rows(data, seed=0).batch(BATCH, collate=collate)
    own_generator = torch.get_rng_state()
    loader = Loader(stream)
    first, second = described(list(loader)), described(list(loader))
    assert first != second  # the rows are not shuffled, so only the draws can differ

    again = Loader(stream)
    batches = iter(again)
    assert described(next(batches)) == first[0]
    resumed = Loader(stream)
    resumed.load_state_dict(json.loads(json.dumps(again.state_dict())))
    assert described(list(batches)) == first[1:]
    assert described([*resumed, *resumed]) == first[1:] + second
    assert torch.equal(torch.get_rng_state(), own_generator)


class Recorder(torch.nn.Module):
    """It draws as it trains, as dropout does."""

    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.ones(()))
        self.inputs = []

    def forward(self, input_ids, attention_mask, labels, token_type_ids=None):
        self.inputs.append(described([input_ids, attention_mask, labels]))
        return {"loss": self.weight * torch.rand(()), "logits": input_ids.sum(1)}


def trained(kind, folder, data, collator, checkpoint=None):
    arguments = transformers.TrainingArguments(
        folder,
        per_device_train_batch_size=BATCH,
        per_device_eval_batch_size=BATCH - 1,
        num_train_epochs=2,
        save_steps=2,
        remove_unused_columns=False,
        report_to="none",
        use_cpu=True,
    )
    trainer = kind(Recorder(), arguments, collator, train_dataset=data, eval_dataset=data)
    trainer.train(checkpoint)
    return trainer


@pytest.mark.parametrize("program", [seq2seq, language_modeling])
def test_the_model_gets_what_it_does_from_transformers_own_trainer(tmp_path, program):
    data, collator = program(tmp_path, is_random=False)

    class InOrder(transformers.Trainer):
        def _get_train_sampler(self, *_):
            return torch.utils.data.SequentialSampler(data)

    theirs = trained(InOrder, tmp_path / "a", data, collator)
    ours = trained(Trainer, tmp_path / "b", fl.from_rows(data), collator)
    theirs.evaluate()
    ours.evaluate()
    assert len(ours.model.inputs) == 2 * 3 + 4
    assert ours.model.inputs == theirs.model.inputs


@pytest.mark.parametrize("program", [seq2seq, language_modeling])
def test_the_trainer_repeats_and_resumes(tmp_path, program):
    data, collator = program(tmp_path, is_random=True)
    rows = fl.from_rows(data, shuffle=True, seed=0)
    straight = trained(Trainer, tmp_path / "a", rows, collator).model
    again = trained(Trainer, tmp_path / "b", rows, collator).model
    resumed = trained(Trainer, tmp_path / "c", rows, collator, tmp_path / "a/checkpoint-2").model
    assert again.inputs == straight.inputs
    assert resumed.inputs == straight.inputs[2:]
    assert resumed.weight == again.weight == straight.weight
