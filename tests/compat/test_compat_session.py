"""Sessions, graphs and queues of compat.v1."""

import collections
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from compat_support import differs, running, tf


@pytest.fixture(autouse=True)
def new_graph():
    tf.reset_default_graph()


def test_fetches_keep_their_structure():
    Pair = collections.namedtuple("Pair", "a b")
    x = tf.constant(2)
    result = tf.Session().run({"list": [x, (x + 1,)], "pair": Pair(tf.constant("é"), tf.group(x))})
    assert result == {"list": [2, (3,)], "pair": Pair("é".encode(), None)}
    assert type(result["list"][0]) is np.int32


def test_a_node_is_evaluated_once_in_each_run():
    calls = []
    x = tf.py_func(lambda: calls.append(1) or np.int64(len(calls)), [], tf.int64)
    with tf.Session() as sess:
        assert sess.run([x, x * 10, tf.group(x)]) == [1, 10, None]
        assert x.eval() == 2


def test_any_tensor_can_be_fed():
    x = tf.placeholder(tf.float32, [None], name="x")
    factor = tf.constant(2.0) + 1
    y = x * (factor + 1)
    with tf.Session() as sess:
        assert y.eval({x: [1, 2]}).tolist() == [4, 8]
        assert y.eval({x: [1], factor: 9}).tolist() == [10]
        with pytest.raises(tf.errors.InvalidArgumentError, match="x"):
            sess.run(y)
        with pytest.raises(ValueError, match="shape"):
            sess.run(y, {x: 1})


def test_a_fetched_constant_is_the_users_to_change():
    x = tf.cast(np.arange(4), tf.float32)[1:]
    with tf.Session() as sess:
        sess.run(x)[:] = 0
        assert sess.run(x).tolist() == [1, 2, 3]


def test_a_long_chain_needs_no_deep_stack():
    x = tf.constant(0)
    for _ in range(1500):
        x = -x
    assert tf.Session().run(x + 1) == 1


def test_default_sessions_and_closed_ones():
    x = tf.constant(1)
    sess = tf.InteractiveSession()
    assert tf.get_default_session() is sess
    assert isinstance(x.op, tf.Operation)
    assert x.eval() == 1
    sess.close()
    with pytest.raises(ValueError, match="default session"):
        x.eval()
    with pytest.raises(RuntimeError, match="closed"):
        sess.run(x)
    with pytest.raises(TypeError):
        tf.Session().run(3)


def test_runners_belong_to_their_graph():
    with tf.Graph().as_default() as graph, tf.name_scope("input"):
        number = tf.train.range_input_producer(3, shuffle=False, name="numbers").dequeue()
    assert tf.get_collection(tf.GraphKeys.QUEUE_RUNNERS) == []
    assert len(graph.get_collection(tf.GraphKeys.QUEUE_RUNNERS)) == 1
    for _ in range(2):
        with graph.as_default(), running() as sess:
            assert [sess.run(number) for _ in range(4)] == [0, 1, 2, 0]


def test_a_queue_from_filling_to_the_end():
    queue = tf.FIFOQueue(5, [tf.int32, tf.string], shapes=[[2], []], name="queue")
    many = queue.dequeue_many(2)
    assert [tensor.shape.as_list() for tensor in many] == [[2, 2], [2]]
    with tf.Session() as sess:
        queue.enqueue(([1, 2], "a")).run()
        queue.enqueue_many(([[3, 4], [5, 6]], ["b", "c"])).run()
        assert sess.run([queue.size(), queue.is_closed()]) == [3, False]
        assert [part.tolist() for part in sess.run(many)] == [[[1, 2], [3, 4]], [b"a", b"b"]]
        queue.close().run()
        with pytest.raises(tf.errors.CancelledError):
            queue.enqueue(([0, 0], "")).run()
        with pytest.raises(tf.errors.OutOfRangeError):
            sess.run(many)
        assert sess.run(queue.dequeue_up_to(9))[1].tolist() == [b"c"]
    assert not tf.Session().run(queue.is_closed())


def test_named_components_and_padding():
    queue = tf.PaddingFIFOQueue(-1, [tf.int64], shapes=[[None]], names=["tokens"])
    tokens = tf.placeholder(tf.int64)
    with tf.Session() as sess:
        for row in [1], [2, 3]:
            sess.run(queue.enqueue({"tokens": tokens}), {tokens: row})
        assert sess.run(queue.dequeue_many(2))["tokens"].tolist() == [[1, 0], [2, 3]]


@pytest.mark.parametrize(
    ("build", "error"),
    [
        (lambda queue: queue.enqueue([[1, 2, 3]]), ValueError),
        (lambda queue: queue.enqueue([[1.5, 2]]), TypeError),
        (lambda queue: queue.enqueue([tf.constant([1.0, 2.0])]), ValueError),
        (lambda queue: queue.enqueue({"a": [1, 2]}), ValueError),
        (lambda queue: queue.dequeue_many(-1), ValueError),
        (lambda queue: queue.dequeue().set_shape([3]), ValueError),
        (lambda queue: queue.dequeue() + tf.constant(1.0), TypeError),
        (lambda queue: bool(queue.dequeue()), TypeError),
        (lambda queue: tf.reshape(queue.dequeue(), [3]), ValueError),
        pytest.param(lambda queue: queue.enqueue([[1, 2], [3, 4]]), ValueError, marks=differs),
        pytest.param(lambda queue: queue.enqueue([np.array([1.7, 2])]), TypeError, marks=differs),
        pytest.param(lambda _: tf.FIFOQueue(0, tf.int32), ValueError, marks=differs),
        pytest.param(lambda _: tf.RandomShuffleQueue(2, 2, tf.int32), ValueError, marks=differs),
    ],
)
def test_mistakes_are_refused_while_building(build, error):
    with pytest.raises(error):
        build(tf.FIFOQueue(2, tf.int32, shapes=[[2]]))


def test_closing_a_session_ends_runners_that_have_no_coordinator():
    number = tf.train.range_input_producer(3, shuffle=False).dequeue()
    with tf.Session() as sess:
        threads = tf.train.start_queue_runners(sess)
        assert number.eval() == 0
    for thread in threads:
        thread.join(30)
        assert not thread.is_alive()


def counting(calls, name):
    return tf.py_func(lambda: calls.append(name) or np.int32(1), [], tf.int32)


def test_only_the_chosen_branch_runs_and_all_that_was_built_outside():
    calls, choice = [], tf.placeholder(tf.bool, [])
    outside = counting(calls, "outside")
    result = tf.cond(
        choice, lambda: counting(calls, "yes") + outside, lambda: counting(calls, "no")
    )
    with tf.Session() as sess:
        assert sess.run([result, outside], {choice: True}) == [2, 1]
        assert sorted(calls) == ["outside", "yes"]
        assert sess.run(result, {choice: False}) == 1
        assert sorted(calls[2:]) == ["no", "outside"]


def test_control_dependencies_nest_and_can_be_lifted():
    calls, fed = [], tf.placeholder(tf.int32)
    with tf.control_dependencies([counting(calls, "outer"), fed]):
        with tf.get_default_graph().control_dependencies([counting(calls, "inner")]):
            both = tf.cond(fed > 0, lambda: counting(calls, "branch"), lambda: 0)
        with tf.control_dependencies(None):
            neither = tf.identity(5)
    with tf.Session() as sess:
        assert (sess.run(neither), calls) == (5, [])
        assert (sess.run(both, {fed: 1}), calls) == (1, ["outer", "inner", "branch"])


def test_a_failed_assertion_shows_its_message_and_values():
    x = tf.placeholder(tf.int32)
    with pytest.raises(tf.errors.InvalidArgumentError, match=r"(?s)channels.*\[4 5 6\.\.\.\]"):
        tf.Session().run(tf.assert_equal(x, 3, message="channels"), {x: [4, 5, 6, 7]})


def test_print_writes_to_standard_error(capfd):
    x = tf.Print(7, [[1, 2, 3, 4], "a"], "seen: ", first_n=2)
    with tf.Session() as sess:
        assert [sess.run(x) for _ in range(3)] == [7] * 3
    assert capfd.readouterr().err.count("seen: [1 2 3...][a]") == 2


def test_scopes_devices_and_settings_change_only_a_queues_name():
    config = tf.ConfigProto(allow_soft_placement=True, gpu_options=tf.GPUOptions(allow_growth=True))
    config.gpu_options.per_process_gpu_memory_fraction = 0.5
    with tf.device("/cpu:0"), tf.op_scope([], None, "outer") as scope, tf.variable_scope("inner"):
        queue = tf.FIFOQueue(1, tf.int32, name="values")
    assert (scope, queue.name) == ("outer/", "outer/inner/values")
    assert isinstance(queue, tf.QueueBase)
    assert tf.RandomShuffleQueue(2, 1, tf.int32).name == "random_shuffle_queue"
    assert tf.train.string_input_producer(["a"]).name == "input_producer"
    size = queue.size()
    assert tf.Session(graph=size.graph, config=config).run(size) == 0


def test_collections():
    tf.add_to_collection("a", 1)
    tf.add_to_collections(["a", "b"], 2)
    tf.get_collection("a").clear()
    tf.get_collection_ref("b").append(3)
    assert (tf.get_collection("a"), tf.get_collection("b")) == ([1, 2], [2, 3])


def test_dimensions_known_and_unknown():
    shape = tf.placeholder(tf.float32, [None, 4]).get_shape()
    unknown, four = shape
    assert [size.value for size in shape.dims] == [None, 4]
    assert [(four * 2).value, (1 + four).value, (unknown // 2).value] == [8, 5, None]
    assert [int(four), four == 4, unknown == 4, unknown != 4] == [4, True, None, None]
    assert tf.dimension_value(unknown.merge_with(tf.Dimension(3))) == 3
    assert tf.TensorShape(None).dims is None
    assert tf.TensorShape(None).with_rank(2).as_list() == [None, None]
    assert shape.with_rank_at_least(1).with_rank_at_most(2).num_elements() is None
    assert (shape[1:] + tf.TensorShape([2])).num_elements() == 8
    for mistake in (
        lambda: shape.with_rank(3),
        lambda: shape.with_rank_at_least(3),
        lambda: shape.with_rank_at_most(1),
        lambda: shape.assert_is_compatible_with([1, 5]),
        lambda: four.merge_with(5),
        shape.assert_is_fully_defined,
    ):
        with pytest.raises(ValueError):  # noqa: PT011
            mistake()
    with pytest.raises(TypeError):
        int(unknown)


def test_a_waiting_enqueue_many_refills_the_queue_within_the_dequeue():
    queue = tf.FIFOQueue(3, tf.int32, shapes=[[]])
    size, dequeue, enqueue = queue.size(), queue.dequeue(), queue.enqueue_many([list(range(50))])
    with tf.Session() as sess, ThreadPoolExecutor() as pool:
        pool.submit(sess.run, enqueue)
        steps = [(sess.run(dequeue), sess.run(size)) for _ in range(50)]
    assert steps == [(n, min(3, 49 - n)) for n in range(50)]


@differs
def test_reading_before_the_runners_start_says_what_to_call():
    names = tf.train.string_input_producer(["a"])
    for fetch in names.dequeue(), tf.WholeFileReader().read(names), tf.train.batch([1], 2):
        with pytest.raises(tf.errors.FailedPreconditionError, match="start_queue_runners"):
            tf.Session().run(fetch)


@differs
def test_forgetting_the_initialiser_is_harmless():
    number = tf.train.range_input_producer(1, num_epochs=1).dequeue()
    with tf.Session() as sess:
        tf.train.start_queue_runners()
        assert sess.run(number) == 0


@differs
def test_a_runners_failure_reaches_the_consumer_as_itself():
    batch = tf.train.batch([tf.py_func(lambda: {}["missing"], [], tf.int32)], 2)
    with tf.Session() as sess:
        coord = tf.train.Coordinator()
        tf.train.start_queue_runners(sess, coord)
        for call in lambda: sess.run(batch), coord.join:
            with pytest.raises(KeyError, match="missing"):
                call()


@differs
def test_other_names_say_that_this_is_no_model_library():
    for module, name in (tf, "Variable"), (tf.train, "AdamOptimizer"), (tf.image, "ssim"):
        with pytest.raises(AttributeError, match=f"{name} is not part of .* no model library"):
            getattr(module, name)
