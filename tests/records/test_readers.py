"""The four readers, eagerly and in a stream."""

import os

import pytest

import feedline as fl
from feedline._base.background import in_background
from feedline.errors import DataLossError, NotFoundError, OutOfRangeError


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, data):
    with open(name, "wb") as file:
        file.write(data)
    return name


def write_records(name, records, compression=None):
    with fl.TFRecordWriter(name, compression) as writer:
        for record in records:
            writer.write(record)
    return name


def queue_of(*names):
    queue = fl.FIFOQueue(len(names), "string")
    queue.enqueue_many([names])
    queue.close()
    return queue


def read_all(reader, queue):
    records = []
    try:
        while True:
            records.append(reader.read(queue))
    except OutOfRangeError:
        return records


def values(reader, *names):
    """What `reader` gives eagerly, which must be what it gives in a stream."""
    eager = [value for _, value in read_all(reader, queue_of(*names))]
    files = fl.string_input_producer(list(names), num_epochs=1, shuffle=False)
    assert list(files.read(reader)) == eager
    return eager


@pytest.mark.parametrize("compression", [None, "gzip", "ZLIB"])
def test_tfrecord_keys_hold_the_uncompressed_offset(compression):
    queue = queue_of(write_records("a", [b"one", b"", b"3"], compression))
    assert read_all(fl.TFRecordReader(), queue) == [
        (b"a:0", b"one"),
        (b"a:19", b""),
        (b"a:35", b"3"),
    ]


def test_whole_files():
    names = write("a", b"\0one\n"), write("b", b"")
    assert values(fl.WholeFileReader(), *names) == [b"\0one\n", b""]
    assert fl.WholeFileReader().read(queue_of("./a")) == (b"./a", b"\0one\n")


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        (b"a\nb\n", [b"a", b"b"]),
        (b"a\r\nb\r\n", [b"a", b"b"]),
        (b"\xef\xbb\xbfa\r\nb", [b"a", b"b"]),
        (b"a\n\n\r\nb\n\r", [b"a", b"", b"", b"b"]),
        (b"a\rb\0\n\xef\xbb\xbfc", [b"a\rb\0", b"\xef\xbb\xbfc"]),
        (b"\xef\xbb\xbf", []),
        (b"", []),
    ],
)
def test_lines(text, lines):
    assert values(fl.TextLineReader(), write("a", text)) == lines


@pytest.mark.parametrize("text", [b"x,y\r1,2", b"x,y\r1,2\r"])
def test_lines_that_end_in_cr_alone_are_refused(text):
    with pytest.raises(fl.errors.InvalidArgumentError, match="CR alone"):
        values(fl.TextLineReader(skip_header_lines=1), write("a", text))


def test_lines_longer_than_any_buffer():
    lines = [b"x" * (2**18 - 1), b"y" * 3_000_000, b"z"]
    assert values(fl.TextLineReader(), write("a", b"\r\n".join(lines))) == lines


def test_header_lines_are_skipped_in_each_file_and_counted_in_keys():
    queue = queue_of(write("a", b"h\nh\n1\n"), write("b", b"h\n"), write("c", b"h\nh\n2\n3"))
    records = read_all(fl.TextLineReader(skip_header_lines=2), queue)
    assert records == [(b"a:3", b"1"), (b"c:3", b"2"), (b"c:4", b"3")]


@pytest.mark.parametrize(
    ("options", "data", "records"),
    [
        ({}, b"abcd", [b"ab", b"cd"]),
        ({"header_bytes": 1, "footer_bytes": 3}, b"HabcdFFF", [b"ab", b"cd"]),
        ({"header_bytes": 1, "footer_bytes": 1}, b"HF", []),
        ({"hop_bytes": 1}, b"abcd", [b"ab", b"bc", b"cd"]),
        ({"hop_bytes": 3}, b"ab-cd", [b"ab", b"cd"]),
        ({"hop_bytes": 3}, b"ab-cd-", [b"ab", b"cd"]),
    ],
)
def test_fixed_length_records(options, data, records):
    reader = fl.FixedLengthRecordReader(2, **options)
    assert values(reader, write("a", data), write("b", data)) == records * 2


def test_read_up_to_stays_within_a_file():
    reader, queue = fl.FixedLengthRecordReader(1), queue_of(write("a", b"123"), write("b", b"4"))
    batches = [[list(part) for part in reader.read_up_to(queue, 2)] for _ in range(3)]
    assert batches == [[[b"a:0", b"a:1"], [b"1", b"2"]], [[b"a:2"], [b"3"]], [[b"b:0"], [b"4"]]]
    with pytest.raises(OutOfRangeError):
        reader.read_up_to(queue, 2)


@pytest.mark.parametrize(
    "make",
    [
        fl.TFRecordReader,
        fl.WholeFileReader,
        fl.TextLineReader,
        lambda: fl.FixedLengthRecordReader(17),
    ],
)
def test_a_missing_file_is_named_and_the_reader_goes_on(make):
    reader, queue = make(), queue_of("gone", write_records("here", [b"x"]))
    with pytest.raises(NotFoundError, match="gone") as caught:
        reader.read(queue)
    assert caught.value.path == "gone"
    assert reader.read(queue)[0].startswith(b"here")


@pytest.mark.parametrize("kind", ["tfrecord", "fixed"])
def test_a_partial_last_record_is_named_and_the_reader_goes_on(kind):
    names = write_records("cut", [b"1", b"2"]), write_records("sound", [b"3"])
    os.truncate("cut", 17 + 5)
    reader = fl.TFRecordReader() if kind == "tfrecord" else fl.FixedLengthRecordReader(17)
    queue = queue_of(*names)
    assert list(reader.read_up_to(queue, 5)[0]) == [b"cut:0"]
    with pytest.raises(DataLossError, match="cut short") as caught:
        reader.read(queue)
    assert (caught.value.path, caught.value.record, caught.value.offset) == ("cut", 1, 17)
    assert reader.read(queue)[0] == b"sound:0"


def test_a_file_shorter_than_its_header_does_not_look_like_the_end():
    with pytest.raises(DataLossError, match="tiny"):
        fl.FixedLengthRecordReader(1, header_bytes=9).read(queue_of(write("tiny", b"abc")))


def test_threads_share_a_reader_and_each_record_comes_out_once():
    records = [b"%d" % i for i in range(4000)]
    queue = queue_of(*(write_records(f"part-{i}", records[i::10]) for i in range(10)))
    reader = fl.TFRecordReader()
    threads = [in_background(read_all, reader, queue) for _ in range(8)]
    assert sorted(value for thread in threads for _, value in thread.result()) == sorted(records)


def test_a_running_producer_serves_as_the_queue():
    write("a", b"1\n2\n")
    with fl.string_input_producer("a", num_epochs=2).start() as names:
        assert [value for _, value in read_all(fl.TextLineReader(), names)] == [b"1", b"2"] * 2


def test_an_error_of_the_name_queue_reaches_the_reader():
    queue = fl.FIFOQueue(1, "string")
    queue.close(error=KeyError("broken"))
    with pytest.raises(KeyError, match="broken"):
        fl.WholeFileReader().read(queue)


def test_matches_are_sorted_regular_files():
    os.makedirs("d-folder/deep")
    for name in "d-2", "d-10", "d[1]", "d1", "d-folder/deep/d-3":
        write(name, b"")
    assert fl.match_filenames_once("d-*") == ["d-10", "d-2"]
    assert fl.match_filenames_once("**/d-?") == ["d-2", "d-folder/deep/d-3"]
    assert fl.match_filenames_once("d[1]") == ["d[1]"]
    with pytest.raises(NotFoundError, match=r"e-\*"):
        fl.match_filenames_once(["d-*", "e-*"])


@pytest.mark.parametrize(
    ("make", "argument"),
    [
        (lambda: fl.TFRecordReader("zip"), "compression"),
        (lambda: fl.TextLineReader(-1), "skip_header_lines"),
        (lambda: fl.FixedLengthRecordReader(0), "record_bytes"),
        (lambda: fl.FixedLengthRecordReader(1, header_bytes=-1), "header_bytes"),
        (lambda: fl.FixedLengthRecordReader(1, footer_bytes=-1), "footer_bytes"),
        (lambda: fl.FixedLengthRecordReader(1, hop_bytes=-1), "hop_bytes"),
        (lambda: fl.WholeFileReader().read(["a"]), "filename_queue"),
        (lambda: fl.WholeFileReader().read_up_to(queue_of("a"), -1), r"\bn\b"),
    ],
)
def test_wrong_arguments_are_named(make, argument):
    with pytest.raises((TypeError, ValueError), match=argument):
        make()
