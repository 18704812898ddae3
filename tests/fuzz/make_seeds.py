"""Writes a few valid inputs for each fuzz target: python make_seeds.py FOLDER"""

import io
import struct
import sys
from pathlib import Path

import av
import numpy as np
import soundfile
from PIL import Image

import feedline as fl

GOLDEN = Path(__file__).parent.parent / "data" / "golden"


def examples(folder):
    row = {"a": 300, "b": 0.5, "c": ["x", ""], "d": "y", "tokens": np.arange(90) ** 3}
    with fl.TFRecordWriter(folder / "examples") as writer:
        writer.write(row | {"a key of more than sixteen bytes": [1.0, 2.0]})
    records = fl.read_tfrecords([folder / "examples", GOLDEN / "*.tfrecord"]).skip_errors(None)
    return [record for record in records if len(record) < 1000]


def images():
    noise = np.random.default_rng(0).integers(0, 256, (6, 5, 3), np.uint8)
    picture = Image.fromarray(noise).resize((41, 35))
    jpegs = [{"subsampling": 0}, {"restart_marker_rows": 1}, {"progressive": True}]
    for kind, modes, settings in [("JPEG", "RGB L CMYK", jpegs), ("PNG", "RGBA P 1 LA", [{}])]:
        for mode in modes.split():
            for options in settings:
                out = io.BytesIO()
                picture.convert(mode).save(out, kind, **options)
                yield out.getvalue()


def sounds():
    samples = np.random.default_rng(0).uniform(-0.5, 0.5, (40, 2))
    plain = ["WAV PCM_16", "WAV ULAW", "WAVEX PCM_24", "RF64 FLOAT", "NIST PCM_16", "NIST ALAW"]
    for kind in [*plain, "FLAC PCM_16", "MP3 MPEG_LAYER_III", "OGG OPUS"]:
        container, subtype = kind.split()
        soundfile.write(out := io.BytesIO(), samples, 8000, subtype, format=container)
        yield out.getvalue()


def containers():
    frame = av.VideoFrame.from_ndarray(np.zeros((16, 16, 3), np.uint8))
    fragments = {"movflags": "dash"}
    kinds = [("mp4", "mpeg4", {}), ("mp4", "mpeg4", fragments), ("avi", "mpeg4", {})]
    kinds += [("webm", "libvpx", {}), ("webm", "libvpx", {"live": "1"}), ("flv", "flv", {})]
    for container, codec, options in [*kinds, ("mpegts", "mpeg4", {})]:
        with av.open(out := io.BytesIO(), "w", container, container_options=options) as file:
            stream = file.add_stream(codec, 25, width=16, height=16)
            file.mux(stream.encode(frame) + stream.encode())
        yield out.getvalue()
    yield b"\xff\xf1\x50\x40\x01\x1f\xfc\0" * 3
    samples = av.AudioFrame.from_ndarray(np.zeros((1, 64), np.int16), layout="mono")
    samples.sample_rate = 48_000
    for container in "aiff", "au", "caf", "asf", "ac3":
        with av.open(out := io.BytesIO(), "w", container) as file:
            stream = file.add_stream(
                file.default_audio_codec, 48_000, layout="mono", bit_rate=32_000
            )
            file.mux(stream.encode(samples) + stream.encode())
        yield out.getvalue()
    yield b"GIF89a;"
    yield b"OggS\0\4".ljust(27, b"\0")


def token_files():
    tokens = np.arange(7, dtype=np.uint16)
    for array in tokens, np.asfortranarray(tokens[:6].reshape(2, 3), ">i4"):
        np.save(out := io.BytesIO(), array)
        yield out.getvalue()
    yield struct.pack("<3i", 20240520, 1, 7).ljust(1024, b"\0") + tokens.tobytes()
    index = b"MMIDIDX\0\0" + struct.pack("<QBQQ2i2q2q", 1, 8, 2, 2, 3, 4, 0, 6, 0, 2)
    yield tokens.tobytes() + b"<idx>" + index


def parquet_files():
    import pyarrow as pa
    import pyarrow.parquet as pq

    table = pa.table({"id": range(6), "words": [["a", "bb"], None, []] * 2})
    for use_dictionary in True, False:
        pq.write_table(
            table, out := io.BytesIO(), 4, use_dictionary=use_dictionary, store_schema=False
        )
        yield out.getvalue()


def main(folder):
    records = examples(folder)
    shape = b"\x12\x08\x12\x02\x08\x02\x12\x02\x08\x03"
    seeds = {
        "example": records,
        "sequence_example": records,
        "image": images(),
        "sound": sounds(),
        "container": containers(),
        "framing": [bytes(range(256))],
        "tar": [np.random.default_rng(seed).bytes(600) for seed in range(8)],
        "arrow": [np.random.default_rng(seed).bytes(300) for seed in range(8)],
        "parquet": parquet_files(),
        "tokens": token_files(),
        "json": [
            b'{"a": [[1, 2.5e3], [NaN, null]], "b": [{"c": "\\u00e9", "d": []}, {"d": [true]}]}',
            b'{"a": {"$float": ["0x7fc00001"]}, "$feature_lists": {"b": [{"$base64": "/w=="}]}}',
        ],
        "csv": [b'\x00\x00a,b,c\r\n1,"x ""y""\nz",2.5e3\r\n\r\nNA, true ,-0\r3,,'],
        "state": [bytes(range(16))],
        "index_cache": [b"FLINDEX1" + struct.pack("<Qc3Q", 1, b"v", 0, 20, 50)],
        "tensor_proto": [
            b"\x08\x04" + shape + b"\x22\x06abcdef",
            b"\x08\x09" + shape + b"\x52\x02\x01\x02",
            b"\x08\x07" + shape + b"\x42\x01a",
        ],
    }
    for target, inputs in seeds.items():
        (folder / target).mkdir(exist_ok=True)
        for number, seed in enumerate(inputs):
            (folder / target / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
