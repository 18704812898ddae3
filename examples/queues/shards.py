"""Writes ten shards of five Examples into the current folder, and reads six Examples back."""

import feedline as fl

for i in range(10):
    with fl.TFRecordWriter(f"data.tfrecords-{i:05d}-of-00010") as writer:
        for j in range(5):
            writer.write({"i": i, "j": j})

features = {"i": fl.FixedLenFeature([], "int64"), "j": fl.FixedLenFeature([], "int64")}
for example in fl.read_tfrecords("data.tfrecords-*").parse_example(features).take(6):
    print(example["i"], example["j"])
