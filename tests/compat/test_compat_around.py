"""What surrounds input code: files, logging, flags and summaries."""

import logging
import os

import programs
import pytest
from compat_support import MODULE, differs, tf


@pytest.fixture(autouse=True)
def new_graph_in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tf.reset_default_graph()


@pytest.mark.parametrize("root", ["data", pytest.param("memory:///data", marks=differs)])
def test_gfile(root):
    if "://" in root:
        pytest.importorskip("fsspec")
    gfile = tf.gfile
    gfile.MakeDirs(f"{root}/inner")
    with gfile.GFile(f"{root}/a.txt", "w") as file:
        file.write("é\r\n")
        file.write(b"two")
    gfile.Copy(f"{root}/a.txt", f"{root}/b.txt")
    gfile.Rename(f"{root}/b.txt", f"{root}/inner/c.txt")
    with pytest.raises(tf.errors.AlreadyExistsError):
        gfile.Copy(f"{root}/a.txt", f"{root}/inner/c.txt")

    assert gfile.Open(f"{root}/a.txt").readlines() == ["é\n", "two"]
    with gfile.FastGFile(f"{root}/inner/c.txt", "rb") as file:
        file.seek(2)
        assert (file.read(2), file.tell(), file.size(), list(file)) == (b"\r\n", 4, 7, [b"two"])
    assert sorted(gfile.Glob(f"{root}/*")) == [f"{root}/a.txt", f"{root}/inner"]
    assert gfile.Glob([f"{root}/*/?.txt", f"{root}/none*"]) == [f"{root}/inner/c.txt"]
    assert sorted(gfile.ListDirectory(root)) == ["a.txt", "inner"]
    assert list(gfile.Walk(root)) == [
        (root, ["inner"], ["a.txt"]),
        (f"{root}/inner", [], ["c.txt"]),
    ]
    assert [gfile.IsDirectory(f"{root}/{name}") for name in ("inner", "a.txt")] == [True, False]

    gfile.Remove(f"{root}/a.txt")
    assert not gfile.Exists(f"{root}/a.txt")
    gfile.DeleteRecursively(root)
    for use in gfile.Remove, gfile.ListDirectory, lambda name: gfile.GFile(name).read():
        with pytest.raises(tf.errors.NotFoundError, match="data"):
            use(root)


def test_the_newer_names_of_gfile():
    gfile = tf.io.gfile
    gfile.mkdir("a")
    gfile.makedirs("a/b")
    with gfile.GFile("a/x", "wb") as file:
        file.write(b"1")
    gfile.copy("a/x", "a/y")
    gfile.rename("a/y", "a/x", overwrite=True)
    assert list(gfile.walk("a", topdown=False)) == [("a/b", [], []), ("a", ["b"], ["x"])]
    assert tf.Session().run(tf.matching_files(["a/x", "a/b*", "c"])).tolist() == [b"a/b", b"a/x"]
    gfile.remove("a/x")
    assert (gfile.listdir("a"), gfile.glob("a/*"), gfile.isdir("a/b")) == (["b"], ["a/b"], True)
    gfile.rmtree("a")
    assert not gfile.exists("a")


def test_logging(caplog):
    log, before = tf.logging, tf.logging.get_verbosity()
    log.set_verbosity(log.INFO)
    log.debug("hidden")
    for write in log.info, log.warn, log.warning, log.error, log.fatal:
        write("%d files", 3)
    for n in range(4):
        log.log_first_n(log.ERROR, "first %d", 1, n)
    for n in range(4):
        log.log_every_n(log.WARN, "every %d", 2, n)
        log.log_if(log.FATAL, "if %d", n == 3, n)
    log.log(log.DEBUG, "hidden")
    log.set_verbosity(before)
    levels = logging.INFO, logging.WARNING, logging.WARNING, logging.ERROR, logging.CRITICAL
    expected = [(level, "3 files") for level in levels]
    expected += [(40, "first 0"), (30, "every 0"), (30, "every 2"), (50, "if 3")]
    assert [(record.levelno, record.getMessage()) for record in caplog.records] == expected


FLAGS_PROGRAM = """
import sys
import {} as tf

tf.app.flags.DEFINE_integer("size", 1, "The size.")
tf.flags.DEFINE_string(flag_name="title", default_value="none", docstring="The title.")
FLAGS = tf.app.flags.FLAGS
print("early", FLAGS.size)

def main(argv):
    FLAGS.title += "!"
    print("main", FLAGS.size, FLAGS.title, argv[1:])

tf.app.run(argv=[*sys.argv, "--other"])
"""


def test_flags_are_parsed_when_read_and_by_app_run():
    pytest.importorskip("absl")
    with open("program.py", "w") as file:
        file.write(FLAGS_PROGRAM.format(MODULE))
    lines = programs.run(os.path.abspath("program.py"), "--size=5", "x")
    assert lines[-2:] == ["early 5", "main 5 none! ['x', '--other']"]


def test_summaries_can_be_made_run_and_added():
    made = [
        tf.summary.scalar("a", 1.0),
        tf.summary.histogram("b", [1.0]),
        tf.summary.image("c", tf.zeros([1, 2, 2, 3]), max_outputs=1),
        tf.summary.audio("d", tf.zeros([1, 9]), 8000),
        tf.summary.text("e", tf.constant("f")),
    ]
    assert tf.get_collection(tf.GraphKeys.SUMMARIES) == made
    with tf.Session() as sess, tf.summary.FileWriter("logs", sess.graph) as writer:
        for summary in sess.run([tf.summary.merge_all(), tf.summary.merge(made)]):
            assert isinstance(summary, bytes)
            writer.add_summary(summary, 1)
        assert writer.get_logdir() == "logs"


def test_between_bytes_and_text():
    assert tf.compat.as_bytes("é") == tf.compat.as_bytes(b"\xc3\xa9") == b"\xc3\xa9"
    assert [tf.compat.as_str(b"a"), tf.compat.as_text("b"), tf.compat.as_str_any(3)] == [
        "a",
        "b",
        "3",
    ]
    assert tf.compat.v1.Session is tf.Session
    with pytest.raises(TypeError):
        tf.compat.as_bytes(3)
