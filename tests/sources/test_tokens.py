"""`TokenArray`, against NumPy and Megatron's own reader."""

import gzip
import pickle
import struct

import numpy as np
import pyarrow as pa
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal
from support import assert_resumes, oracle_digest, plain, real_container
from tars import npy

import feedline as fl
from feedline.errors import DataLossError, FailedPreconditionError, InvalidArgumentError

TOKENS = np.random.default_rng(0).integers(0, 50_000, 103).astype(np.uint16)


def llm_c(tokens):
    magic = (20240520, 1) if tokens.dtype == np.uint16 else (20240801, 7)
    return struct.pack("<3i", *magic, len(tokens)).ljust(1024, b"\0") + tokens.tobytes()


def megatron_index(lengths, code=8):
    count, offsets = len(lengths), 2 * np.cumsum([0, *lengths[:-1]])
    header = b"MMIDIDX\0\0" + struct.pack("<QBQQ", 1, code, count, count + 1)
    return header + b"".join(map(bytes, [np.int32(lengths), offsets, np.arange(count + 1)]))


@pytest.fixture
def save(tmp_path):
    def save(name, data):
        (tmp_path / name).write_bytes(data)
        return tmp_path / name

    return save


@pytest.mark.parametrize(
    ("length", "overlap"), [(1, 0), (10, 0), (10, 1), (10, 9), (103, 5), (60, 0)]
)
@pytest.mark.parametrize("dtype", [np.uint16, np.uint32])
def test_windows_of_each_kind_of_file(save, length, overlap, dtype):
    tokens = TOKENS.astype(dtype)
    files = [save("a.bin", llm_c(tokens)), save("b.npy", npy(tokens)), save("c.npy", bytes(tokens))]
    files += [save("empty", b"")]
    if 3 * ((len(tokens) - length) % (length - overlap)) > length:
        with pytest.raises(InvalidArgumentError, match=r"leave out 129 of 309 .* join_files"):
            fl.TokenArray(files, length, dtype=dtype, overlap=overlap)
        return
    windows = fl.TokenArray(files, length, dtype=dtype, overlap=overlap)
    expected = np.tile(sliding_window_view(tokens, length)[:: length - overlap], (3, 1))
    assert_array_equal(list(windows), expected, strict=True)
    (batch,) = fl.slice_input_producer(windows, num_epochs=1, shuffle=False).batch(1000)
    assert_array_equal(batch, expected, strict=True)
    assert len(fl.TokenArray(files[:1], 104)) == 0


@pytest.mark.parametrize("scheme", ["", "file://"])
@pytest.mark.parametrize(("length", "overlap"), [(1, 0), (10, 0), (10, 1), (60, 7), (103, 0)])
def test_joined_files_give_the_windows_of_one(save, scheme, length, overlap):
    parts = np.split(TOKENS, [0, 3, 4, 4, 50, 103])
    files = [f"{scheme}{save(str(i), [llm_c, npy][i % 2](part))}" for i, part in enumerate(parts)]
    windows = fl.TokenArray(files, length, overlap=overlap, join_files=True)
    expected = sliding_window_view(TOKENS, length)[:: length - overlap]
    assert_array_equal(list(windows), expected, strict=True)
    (batch,) = fl.from_rows(pickle.loads(pickle.dumps(windows))).batch(1000)
    assert_array_equal(batch, expected, strict=True)


def test_tails_of_under_one_percent_are_left_out(save):
    files = [save(name, bytes(1009)) for name in "abc"]
    assert len(fl.TokenArray(files, 10, dtype="uint8")) == 300


@pytest.mark.parametrize(("dtype", "code"), [(np.uint16, 8), (np.int32, 4)])
def test_a_file_of_lit_gpt(save, dtype, code):
    path = save("x.bin", b"LITPKDS" + struct.pack("<QBQ", 1, code, 103) + bytes(dtype(TOKENS)))
    assert_array_equal(fl.TokenArray(path, 103)[0], dtype(TOKENS), strict=True)


@pytest.mark.parametrize(("dtype", "code"), [(np.uint16, 8), (np.uint32, 9), (np.int64, 5)])
@pytest.mark.parametrize("lengths", [[103], [3, 0, 60, 40]])
def test_an_index_of_fairseq(save, dtype, code, lengths):
    starts = np.cumsum([0, *lengths[:-1]])
    header = b"MMIDIDX\0\0" + struct.pack("<QBQ", 1, code, len(lengths))
    save("x.idx", header + bytes(np.int32(lengths)) + bytes(starts * dtype().itemsize))
    rows = fl.TokenArray(save("x.bin", bytes(dtype(TOKENS))))
    assert plain(list(rows)) == plain(np.split(TOKENS, starts[1:]))


def other_files():
    header = b'{"ids":{"dtype":"U16","shape":[103],"data_offsets":[0,206]}}    '
    table = pa.table({"ids": TOKENS})
    with pa.ipc.new_stream(arrow := pa.BufferOutputStream(), table.schema) as writer:
        writer.write_table(table)
    return {
        "safetensors": struct.pack("<Q", len(header)) + header + bytes(TOKENS),
        "JSON lines": '{"text": "漢字 é"}\n'.encode() * 400,
        "JSON array": str(TOKENS.tolist()).encode(),
        "text; read it": " ".join(map(str, TOKENS)).encode(),
        "pickle": pickle.dumps({"vocab_size": 65}),
        "Arrow": arrow.getvalue().to_pybytes(),
        "litdata": struct.pack("<4I", 2, 16, 22, 222) + bytes(TOKENS),
    }


@pytest.mark.parametrize("name", other_files())
@pytest.mark.parametrize("dtype", [None, "uint16", "uint32"])
def test_a_file_of_another_kind_is_named(save, name, dtype):
    with pytest.raises(InvalidArgumentError, match=f"not a file of tokens.*{name}"):
        fl.TokenArray(save("x.bin", other_files()[name]), 4, dtype=dtype)


def test_text_may_be_tokens_of_one_byte(save):
    text = b"To be read byte by byte, as a model of characters does."
    assert bytes(fl.TokenArray(save("x.txt", text), len(text), dtype="uint8")[0]) == text


def test_a_real_megatron_file():
    path, oracle = real_container("tokens/megatron/ag_news_prompt_inputs_document.idx")
    for files in path, path.with_suffix(".bin"), path.parent / "*":
        assert oracle_digest(fl.TokenArray(files)) == oracle["values_sha256"]
    assert len(fl.TokenArray(path, 1)) == oracle["tokens"]


@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.uint16, np.int32, np.int64])
@pytest.mark.parametrize("multimodal", [False, True])
def test_what_megatron_writes(tmp_path, dtype, multimodal):
    torch = pytest.importorskip("torch")
    megatron = pytest.importorskip("megatron.core.datasets.indexed_dataset")
    rng = np.random.default_rng(1)
    builder = megatron.IndexedDatasetBuilder(str(tmp_path / "x.bin"), dtype, multimodal)
    for length in rng.integers(0, 40, 50):
        builder.add_item(torch.from_numpy(rng.integers(0, 250, length)))
        if length % 2:
            builder.end_document()
    builder.end_document()
    builder.finalize(str(tmp_path / "x.idx"))
    theirs = megatron.IndexedDataset(str(tmp_path / "x"), multimodal)
    ours = fl.TokenArray(tmp_path / "x.idx")
    assert len(ours) == len(theirs)
    for i, sequence in enumerate(ours):
        assert_array_equal(sequence, theirs[i][0] if multimodal else theirs[i], strict=True)


@pytest.mark.parametrize("scheme", ["", "file://"])
def test_sequences_batch_as_ragged_and_resume(save, scheme):
    save("x.idx", megatron_index([3, 0, 60, 40]))
    rows = fl.TokenArray(f"{scheme}{save('x.bin', bytes(TOKENS))}")
    stream = fl.slice_input_producer(pickle.loads(pickle.dumps(rows)), num_epochs=2, seed=0).batch(
        3
    )
    got = [row for batch in assert_resumes(stream) for row in batch]
    assert sorted(got) == sorted(plain(np.split(TOKENS, [3, 3, 63])) * 2)


def test_a_state_knows_the_windows(save):
    path = save("x", llm_c(TOKENS))
    with fl.slice_input_producer(fl.TokenArray(path, 50), seed=0).start() as feed:
        state = feed.state_dict()
    with pytest.raises(FailedPreconditionError, match="length=50"):
        fl.slice_input_producer(fl.TokenArray(path, 51), seed=0).start(state=state)


@pytest.mark.parametrize(
    ("data", "index", "options", "kind", "words"),
    [
        (bytes(TOKENS), None, {}, InvalidArgumentError, "pass dtype="),
        (bytes(TOKENS), None, {"dtype": "uint32"}, DataLossError, "no whole number of uint32"),
        (llm_c(TOKENS), None, {"dtype": "uint32"}, InvalidArgumentError, "header says uint16"),
        (llm_c(TOKENS), None, {"length": None}, InvalidArgumentError, "pass a length"),
        (llm_c(TOKENS)[:-2], None, {}, DataLossError, "cut short"),
        (
            struct.pack("<3i", 20240522, 1, 0),
            None,
            {"dtype": "u2"},
            InvalidArgumentError,
            "evaluation",
        ),
        (npy(TOKENS)[:-2], None, {}, DataLossError, "needs 334"),
        (npy(TOKENS / 2), None, {}, InvalidArgumentError, "float64"),
        (npy(TOKENS.astype(">u2")), None, {}, InvalidArgumentError, "big-endian"),
        (
            gzip.compress(bytes(TOKENS)),
            None,
            {"dtype": "u1"},
            InvalidArgumentError,
            "decompress it",
        ),
        (b"PAR1" + bytes(4), None, {"dtype": "u2"}, InvalidArgumentError, "read_parquet"),
        (bytes(TOKENS)[:-2], megatron_index([3, 100]), {}, DataLossError, "its index says 206"),
        (bytes(TOKENS), megatron_index([3, 100])[:50], {}, DataLossError, "x.idx.*cut short"),
        (bytes(TOKENS), megatron_index([3, 100], 7), {}, InvalidArgumentError, "dtype code 7"),
        (bytes(TOKENS), b"TNTIDX\0\0" + bytes(40), {}, InvalidArgumentError, "old layout"),
        (bytes(TOKENS), b"TNTIDX\0\0", {"dtype": "u2"}, InvalidArgumentError, "old layout"),
        (b"LITPKDS" + struct.pack("<QBQ", 1, 8, 9), None, {}, DataLossError, "cut short"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named(save, data, index, options, kind, words):
    if index:
        save("x.idx", index)
    with pytest.raises(kind, match=words) as raised:
        fl.TokenArray(save("x.bin", data), **{"length": 4, **options})
    assert raised.value.path.endswith(("x.bin", "x.idx"))


def test_a_damaged_entry_costs_only_its_sequence(save):
    index = bytearray(megatron_index([3, 60, 40]))
    index[38:42] = struct.pack("<i", -1)
    save("x.bin", bytes(TOKENS))
    rows = fl.TokenArray(save("x.idx", index))
    with pytest.raises(DataLossError, match=r"x\.idx, record 1.*damaged"):
        rows[1]
    stream = fl.slice_input_producer(rows, num_epochs=1, shuffle=False).skip_errors()
    assert list(map(len, stream)) == [3, 40]


def test_files_that_do_not_go_together(save):
    with pytest.raises(InvalidArgumentError, match="uint32 tokens, but the first holds uint16"):
        fl.TokenArray([save("a", llm_c(TOKENS)), save("b", llm_c(TOKENS.astype("u4")))], 4)
    with pytest.raises(fl.errors.NotFoundError, match=r"no \.bin"):
        fl.TokenArray(save("lone.idx", megatron_index([1])))


@pytest.mark.parametrize(
    "options",
    [
        {"length": 0},
        {"length": 4, "overlap": 4},
        {"overlap": 1},
        {"join_files": True},
        {"dtype": "float32"},
    ],
)
def test_bad_arguments(save, options):
    with pytest.raises(ValueError, match=list(options)[-1]):
        fl.TokenArray(save("a", llm_c(TOKENS)), **options)
