"""Producers, readers, parsing and batching of compat.v1."""

import gzip
import zlib
from pathlib import Path

import numpy as np
import pytest
from compat_support import differs, running, tf, until_the_end


@pytest.fixture(autouse=True)
def new_graph_in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tf.reset_default_graph()


def numbers(limit, **options):
    options = {"num_epochs": 1, "shuffle": False} | options
    return tf.train.range_input_producer(limit, **options).dequeue()


def files(*names):
    return tf.train.string_input_producer(list(names), num_epochs=1, shuffle=False)


def ints(*values):
    return tf.train.Feature(int64_list=tf.train.Int64List(value=values))


def example(**features):
    return tf.train.Example(features=tf.train.Features(feature=features)).SerializeToString()


def as_lists(sparse):
    return [part.tolist() for part in sparse]


def test_each_epoch_is_a_new_permutation_and_a_seed_repeats_them():
    number = numbers(20, num_epochs=2, shuffle=True, seed=1)
    order = until_the_end(number)
    assert sorted(order[:20]) == sorted(order[20:]) == list(range(20))
    assert order[:20] != order[20:]
    assert until_the_end(number) == order


def test_slices_stay_together():
    rows = tf.train.slice_input_producer([["a", "b"], np.eye(2)], num_epochs=1)
    assert [row.shape.as_list() for row in rows] == [[], [2]]
    found = {name: row.tolist() for name, row in until_the_end(rows)}
    assert found == {b"a": [1, 0], b"b": [0, 1]}


def test_input_producer_hands_out_rows():
    row = tf.train.input_producer([[1, 2], [3, 4]], num_epochs=1, shuffle=False).dequeue()
    assert np.array(until_the_end(row)).tolist() == [[1, 2], [3, 4]]


@pytest.mark.parametrize(("allow", "last"), [(False, []), (True, [[0, 1]])])
def test_batches_cross_epochs_and_the_short_one_is_optional(allow, last):
    batch = tf.train.batch(
        [numbers(2, num_epochs=4)], 3, capacity=2, allow_smaller_final_batch=allow
    )
    assert batch.shape.as_list() == [None if allow else 3]
    assert as_lists(until_the_end(batch)) == [[0, 1, 0], [1, 0, 1], *last]


def test_dicts_and_enqueue_many():
    pair = numbers(3) * 2 + [0, 1]
    batches = until_the_end(tf.train.batch({"n": pair, "minus": -pair}, 3, enqueue_many=True))
    assert [batch["minus"].tolist() for batch in batches] == [[0, -1, -2], [-3, -4, -5]]


def test_dynamic_pad():
    batch = tf.train.batch([tf.constant([7, 8, 9])[: numbers(4)]], 2, dynamic_pad=True)
    assert as_lists(until_the_end(batch)) == [[[0], [7]], [[7, 8, 0], [7, 8, 9]]]


@pytest.mark.parametrize(
    "make",
    [
        lambda: tf.train.batch([numbers(40)], 8, num_threads=4),
        lambda: tf.train.shuffle_batch([numbers(40)], 8, 20, 10, num_threads=4),
        lambda: tf.train.batch_join([[numbers(10)], [numbers(30) + 10]], 8),
        lambda: tf.train.shuffle_batch_join([[numbers(10)], [numbers(30) + 10]], 8, 20, 10),
    ],
)
def test_several_threads_hand_out_everything_once(make):
    assert sorted(np.concatenate(until_the_end(make()))) == list(range(40))


@pytest.mark.parametrize("compression", ["NONE", "GZIP", "ZLIB"])
def test_records_are_written_and_read(compression):
    options = tf.python_io.TFRecordOptions(
        getattr(tf.python_io.TFRecordCompressionType, compression)
    )
    with tf.python_io.TFRecordWriter("data", options) as writer:
        writer.write(b"one")
        writer.write("two")
    assert list(tf.io.tf_record_iterator("data", options)) == [b"one", b"two"]
    records = until_the_end(tf.TFRecordReader(options=options).read(files("data")))
    assert records == [(b"data:0", b"one"), (b"data:19", b"two")]


def test_a_writer_that_is_never_closed_still_leaves_its_file():
    writer = tf.python_io.TFRecordWriter("data")
    writer.write(b"one")
    del writer
    assert list(tf.io.tf_record_iterator("data")) == [b"one"]


def test_csv_lines():
    Path("a.csv").write_bytes(b'x,name\r\n1.5,"a, ""b"""\r\n,c\r\n')
    key, line = tf.TextLineReader(skip_header_lines=1).read(files("a.csv"))
    rows = until_the_end([key, *tf.decode_csv(line, [[-1.0], [""]])])
    assert rows == [[b"a.csv:2", 1.5, b'a, "b"'], [b"a.csv:3", -1, b"c"]]


@pytest.mark.parametrize("line", ["1", "1,2,3", "1,", "1,x", "1,2.5", "1,9999999999", '1,"2'])
def test_bad_csv_lines(line):
    columns = tf.decode_csv(line, [[0], tf.constant([], tf.int32)])
    with pytest.raises(tf.errors.InvalidArgumentError):
        tf.Session().run(columns)


def test_fixed_length_records_and_whole_files():
    Path("a").write_bytes(b"H\1\2\3\4\5\6")
    _, values = tf.FixedLengthRecordReader(2, header_bytes=1).read_up_to(files("a"), 2)
    assert as_lists(until_the_end(tf.decode_raw(values, tf.uint8))) == [[[1, 2], [3, 4]], [[5, 6]]]
    tf.reset_default_graph()
    key, value = tf.WholeFileReader().read(files("a"))
    assert until_the_end([value, tf.read_file(key)]) == [[b"H\1\2\3\4\5\6"] * 2]


def test_parse_example():
    features = {
        "n": tf.FixedLenFeature([1], tf.int64, default_value=[-1]),
        "list": tf.VarLenFeature(tf.int64),
        "rows": tf.FixedLenSequenceFeature([], tf.int64, allow_missing=True),
    }
    records = [example(n=ints(1), rows=ints(4)), example(list=ints(2, 3), rows=ints(5, 6))]
    parsed = tf.parse_example(records, features)
    assert [parsed[key].shape.as_list() for key in ("n", "rows")] == [[2, 1], [2, None]]
    values, dense = tf.Session().run([parsed, tf.sparse_tensor_to_dense(parsed["list"])])
    assert as_lists([values["n"], values["rows"]]) == [[[1], [-1]], [[4, 0], [5, 6]]]
    assert as_lists(values["list"]) == [[[1, 0], [1, 1]], [2, 3], [2, 2]]
    assert dense.tolist() == [[0, 0], [2, 3]]
    with pytest.raises(tf.errors.InvalidArgumentError, match="absent"):
        tf.Session().run(tf.parse_example(records, {"absent": tf.FixedLenFeature([], tf.int64)}))


def test_parse_sequence_example():
    record = tf.train.SequenceExample(context={"feature": {"n": ints(1)}})
    record.feature_lists.feature_list["a"].feature.extend([ints(2), ints(3)])
    record.feature_lists.feature_list["b"].feature.extend([ints(), ints(4, 5)])
    lists = {"a": tf.FixedLenSequenceFeature([], tf.int64), "b": tf.VarLenFeature(tf.int64)}
    context, steps = tf.Session().run(
        tf.parse_single_sequence_example(
            record.SerializeToString(), {"n": tf.FixedLenFeature([], tf.int64)}, lists
        )
    )
    assert (context, steps["a"].tolist()) == ({"n": 1}, [2, 3])
    assert as_lists(steps["b"]) == [[[1, 0], [1, 1]], [4, 5], [2, 2]]


@pytest.mark.parametrize("many", [False, True])
def test_sparse_features_are_batched(many):
    records = tf.train.input_producer([example(v=ints(1)), example(v=ints(2, 3))], [], 1, False)
    parse = tf.parse_example if many else tf.parse_single_example
    parsed = parse(
        records.dequeue_many(2) if many else records.dequeue(), {"v": tf.VarLenFeature(tf.int64)}
    )
    (batch,) = until_the_end(tf.train.batch(parsed, 2, enqueue_many=many))
    assert as_lists(batch["v"]) == [[[0, 0], [1, 0], [1, 1]], [1, 2, 3], [2, 2]]


def test_a_sparse_tensor_of_unknown_rank_is_batched():
    parts = [[0, 1]], [numbers(2)], [1, 2]
    indices, values, sizes = (tf.py_func(lambda x: x, [tf.to_int64(p)], tf.int64) for p in parts)
    (batch,) = until_the_end(tf.train.batch([tf.SparseTensor(indices, values, sizes)], 2))
    assert isinstance(batch, tf.SparseTensorValue)
    assert as_lists(batch) == [[[0, 0, 1], [1, 0, 1]], [0, 1], [2, 1, 2]]


@pytest.mark.parametrize("many", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        lambda x, keep, many: tf.train.maybe_batch([x], keep, 2, enqueue_many=many),
        lambda x, keep, many: tf.train.maybe_batch_join([[x]], keep, 2, enqueue_many=many),
        lambda x, keep, many: tf.train.maybe_shuffle_batch([x], 2, 9, 3, keep, enqueue_many=many),
        lambda x, keep, many: tf.train.maybe_shuffle_batch_join([[x]], 2, 9, 3, keep, 0, many),
    ],
)
def test_maybe_batch_keeps_what_it_is_told_to(make, many):
    number = numbers(6) * 2 + [0, 1] if many else numbers(12)
    batch = make(number, tf.equal(number % 3, 0), many)
    assert batch.shape.as_list() == [2]
    assert sorted(np.concatenate(until_the_end(batch))) == [0, 3, 6, 9]
    with pytest.raises(ValueError, match="keep_input"):
        make(number, [[True]], many)


def test_limit_epochs_under_a_runner_of_ones_own():
    queue = tf.FIFOQueue(9, tf.int32)
    runner = tf.train.queue_runner.QueueRunner(queue, [queue.enqueue(tf.train.limit_epochs(7, 3))])
    tf.train.queue_runner.add_queue_runner(runner)
    assert until_the_end(queue.dequeue()) == [7] * 3


@pytest.mark.parametrize(("encoding", "module"), [("GZIP", gzip), ("ZLIB", zlib)])
def test_a_readers_encoding_and_counters(encoding, module):
    Path("a").write_bytes(module.compress(b"H1122F"))
    reader = tf.FixedLengthRecordReader(2, 1, 1, encoding=encoding)
    assert isinstance(reader, tf.ReaderBase)
    _, value = reader.read(files("a", "a", "a"))
    counts = reader.num_records_produced(), reader.num_work_units_completed()
    assert [(count.dtype, count.shape.as_list()) for count in counts] == [(tf.int64, [])] * 2
    with running() as sess:
        steps = [(sess.run(value), *sess.run(counts)) for _ in range(3)]
        assert steps == [(b"11", 1, 0), (b"22", 2, 0), (b"11", 3, 1)]
        sess.run(reader.reset())
        assert (sess.run(value), *sess.run(counts)) == (b"11", 1, 0)


@pytest.mark.parametrize(
    "build",
    [
        lambda: tf.train.string_input_producer([]),
        lambda: tf.train.string_input_producer("bare"),
        lambda: numbers(3, num_epochs=0),
        lambda: tf.train.shuffle_batch([1], 1, capacity=5, min_after_dequeue=5),
        pytest.param(lambda: tf.train.slice_input_producer([[1], [1, 2]]), marks=differs),
    ],
)
def test_mistakes_are_refused_while_building(build):
    with pytest.raises(ValueError):  # noqa: PT011, since TensorFlow words them differently
        build()


@differs
def test_no_input_is_an_error_and_no_hang():
    with pytest.raises(tf.errors.InvalidArgumentError, match="no input"):
        until_the_end(numbers(0, num_epochs=None))
    tf.reset_default_graph()
    names = tf.train.string_input_producer(tf.train.match_filenames_once("none-*"))
    with pytest.raises(tf.errors.NotFoundError, match="none-"):
        until_the_end(names.dequeue())
