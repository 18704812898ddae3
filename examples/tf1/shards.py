"""Writes ten shards of five Examples into the current folder, and reads six Examples back."""

import feedline.compat.v1 as tf


def int64_feature(value):
    return tf.train.Feature(int64_list=tf.train.Int64List(value=[value]))


for i in range(10):
    writer = tf.python_io.TFRecordWriter(f"data.tfrecords-{i:05d}-of-00010")
    for j in range(5):
        features = tf.train.Features(feature={"i": int64_feature(i), "j": int64_feature(j)})
        writer.write(tf.train.Example(features=features).SerializeToString())
    writer.close()

files = tf.train.match_filenames_once("data.tfrecords-*")
filename_queue = tf.train.string_input_producer(files, shuffle=False)
_, serialized = tf.TFRecordReader().read(filename_queue)
spec = {"i": tf.FixedLenFeature([], tf.int64), "j": tf.FixedLenFeature([], tf.int64)}
example = tf.parse_single_example(serialized, features=spec)

with tf.Session() as sess:
    tf.local_variables_initializer().run()
    coord = tf.train.Coordinator()
    threads = tf.train.start_queue_runners(sess=sess, coord=coord)
    for _ in range(6):
        print(*sess.run([example["i"], example["j"]]))
    coord.request_stop()
    coord.join(threads)
