"""Records whose payload is not an Example: here, a header and a cloud of points.

For a protocol buffer of your own, such as Waymo's, call its `FromString` in `decode`. The example
writes a small file into the current folder first.
"""

import struct

import numpy as np

import feedline as fl

HEADER = struct.Struct("<q")  # the time, in microseconds


def decode(payload: bytes) -> dict:
    (time,) = HEADER.unpack_from(payload)
    return {
        "time": time,
        "points": np.frombuffer(payload, "<f4", offset=HEADER.size).reshape(-1, 3),
    }


with fl.TFRecordWriter("sweeps.tfrecord") as writer:
    for time, count in [(100, 5), (200, 0), (300, 2)]:
        writer.write(HEADER.pack(time) + np.ones((count, 3), "<f4").tobytes())

for batch in fl.read_tfrecords("sweeps.tfrecord").map(decode).batch(3, ragged=["points"]):
    print(f"times {batch['time'].tolist()}, points {batch['points'].lengths.tolist()}")
