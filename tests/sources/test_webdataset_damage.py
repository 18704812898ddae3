"""Tars that are cut, damaged or against WebDataset's rules: never a wrong sample in silence."""

import gzip
import lzma
import tarfile

import numpy as np
import pytest
from support import assert_resumes, framed, run, until_error
from tars import archive, expected, member, npy, sample

import feedline as fl
from feedline.errors import DataLossError, InvalidArgumentError, ResourceExhaustedError

SAMPLES = list(map(expected, range(6)))
WHOLE = archive(*map(sample, range(6)))  # 2,048 bytes each


@pytest.fixture
def read(tmp_path):
    def read(data, **options):
        (tmp_path / "x.tar").write_bytes(data)
        return fl.read_webdataset(tmp_path / "x.tar", **options)

    return read


@pytest.mark.parametrize("wrap", [bytes, gzip.compress])
def test_a_cut_anywhere_is_an_error_after_whole_samples(read, wrap):
    for size in [*range(256, 6 * 2048 + 512, 256), 2048 + 515]:
        samples, error = until_error(read(wrap(WHOLE[:size])))
        last = max(size - 512, 0) // 2048  # the last whose first header is whole
        assert samples == SAMPLES[: min(last, 5)]
        assert isinstance(error, DataLossError), size
        assert "cut short" in str(error)
        if size >= 512:
            assert (error.path[-5:], error.offset) == ("x.tar", 2048 * min(last, 5))
            assert f"sample '{min(last, 5):03}'" in str(error)


def test_a_damaged_header_costs_the_samples_on_both_sides(read):
    for header in range(1, 12):
        damaged = bytearray(WHOLE)
        damaged[header * 1024 + 1] ^= 1
        before, after = (header - 1) // 2, (header + 1) // 2
        samples, error = until_error(read(damaged))
        assert samples == SAMPLES[:before]
        assert f"'{before:03}', the file is damaged: the tar header at byte {header * 1024}" in str(
            error
        )
        assert (
            assert_resumes(read(damaged).skip_errors()) == SAMPLES[:before] + SAMPLES[after + 1 :]
        )


@pytest.mark.parametrize("wrap", [bytes, gzip.compress])
def test_skip_errors_finds_its_way_after_lost_bytes_and_a_zeroed_header(read, wrap):
    assert run(read(wrap(WHOLE[:2600] + WHOLE[2677:])).skip_errors()) == SAMPLES[:1] + SAMPLES[3:]
    zeroed = WHOLE[:3072] + bytes(512) + WHOLE[3584:]
    assert run(read(wrap(zeroed)).skip_errors()) == SAMPLES[:1] + SAMPLES[3:]


def test_a_damaged_long_name_gives_no_partial_sample(read):
    samples = [member(f"{i}{'x' * 120}.jpg") + member(f"{i}{'x' * 120}.txt") for i in range(4)]
    damaged = bytearray(archive(*samples))
    damaged[len(samples[0]) + 1] ^= 1
    assert [sorted(one) for one in read(damaged).skip_errors()] == [["__key__", "jpg", "txt"]] * 2


def test_a_wrong_gzip_checksum_is_noticed(read):
    packed = bytearray(gzip.compress(WHOLE + bytes(300_000)))
    packed[-6] ^= 1
    _, error = until_error(read(packed))
    assert isinstance(error, DataLossError)
    assert "gzip" in str(error)


@pytest.mark.parametrize(
    ("bad", "kind", "words"),
    [
        (member("b.jpg") + member("b.JPG"), InvalidArgumentError, "'jpg' comes twice"),
        (member("b.__key__"), InvalidArgumentError, "comes twice"),
        (
            member("b.jpg", type=tarfile.LNKTYPE, linkname="x" * 200),
            InvalidArgumentError,
            "--hard-deref",
        ),
        (
            member("b.jpg", type=tarfile.SYMTYPE, linkname="x"),
            InvalidArgumentError,
            "symbolic link",
        ),
        (member("b.jpg", pax_headers={"GNU.sparse.major": "1"}), InvalidArgumentError, "--sparse"),
        (member("b.cls", b"cat"), InvalidArgumentError, "'cat' is no int64"),
        (member("b.cls", b"%d" % 2**63), InvalidArgumentError, "is no int64"),
        (member("b.npy", npy(np.array([{}]))), InvalidArgumentError, "never unpickled"),
        (member("b.npy", npy(np.arange(3))[:-1]), DataLossError, "needs 152"),
        (member("b.txt.gz", gzip.compress(b"text")[:-5]), DataLossError, "gzip"),
        (b"".join(member(f"b.{i}") for i in range(4097)), ResourceExhaustedError, "4096 members"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_sample_is_named_and_costs_only_itself(read, tmp_path, bad, kind, words):
    stream = read(archive(sample(0), bad, sample(1)))
    samples, error = until_error(stream)
    assert (samples, type(error), error.record, error.offset) == (SAMPLES[:1], kind, 1, 2048)
    assert "sample 'b'" in str(error)
    assert words in str(error)
    assert assert_resumes(stream.skip_errors()) == SAMPLES[:2]
    with pytest.raises(kind) as raised:
        fl.WebDatasetArray(tmp_path / "x.tar")[1]
    assert str(raised.value) == str(error)


def test_members_that_lie_apart_are_an_error_even_after_a_resume(read, tmp_path):
    apart = archive(*(member(f"{key}.{field}", b"1") for field in ("jpg", "cls") for key in "abc"))
    _, error = until_error(read(apart))
    assert "sample 'a', its members lie apart" in str(error)
    assert len(assert_resumes(read(apart).skip_errors())) == 3
    with pytest.raises(DataLossError, match="lie apart"):
        fl.WebDatasetArray(tmp_path / "x.tar")
    samples, error = until_error(read(apart, select={"image": "jpg", "label": "cls"}).batch(2))
    assert (samples, error.key, error.offset) == ([], "label", 0)
    assert "the sample 'a' has 'jpg', but select asks for 'cls'" in str(error)


def test_a_sample_may_be_repeated(read):
    assert run(read(archive(sample(0), sample(1), sample(0)))) == [*SAMPLES[:2], SAMPLES[0]]


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (b"", "empty"),
        (framed(b"record"), "read_tfrecords"),
        (
            gzip.compress(b'{"a": 1}\n'),
            "once decompressed, it looks like text in JSON lines; read it with read_lines",
        ),
        (b"PAR1" + bytes(600), "read_parquet"),
        (lzma.compress(WHOLE), "an xz file; decompress it"),
        (bytes(range(256)) * 4, "or this is not a tar"),
        (archive(member("a" * 5000 + ".jpg")), "the limit is 4096"),
        (
            member("x", dialect=tarfile.GNU_FORMAT, type=tarfile.XHDTYPE, size=2**40),
            "limit is 1048576",
        ),
        (archive(member("x", b"9 path\n", type=tarfile.XHDTYPE)), "pax header is malformed"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_tar_or_past_a_limit(read, data, words):
    samples, error = until_error(read(data))
    assert samples == []
    assert words in str(error)
    assert "kept nothing" in str(until_error(read(data).skip_errors())[1])
