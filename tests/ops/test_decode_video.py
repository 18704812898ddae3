"""The frames that `DecodeVideo` gives, against PyAV's decoding of the whole file."""

import hashlib
import json
import pickle
import struct

import numpy as np
import pytest
from growth import assert_stays_within, measures_memory
from numpy.testing import assert_array_equal
from support import REAL, assert_resumes, run
from videos import (
    X264,
    assert_is_rgb_of,
    av,
    decoded,
    encode,
    picture,
    plain_video,
    planes_of,
    remux,
    rgb_of_pyav,
)

import feedline as fl
from feedline import ops
from feedline._media import runs, video

MEDIA = REAL.parent / "media"
OPEN_GROUPS = {"x264-params": X264 + ":open-gop=1"}
UNEVEN = np.cumsum(np.random.default_rng(0).integers(1, 9, 40)).tolist()


def shifted(frames):
    """The muxer hides what lies before time 0 behind an edit list."""

    def change(packets):
        step = frames * packets[0].duration
        for packet in packets:
            packet.pts, packet.dts = packet.pts - step, packet.dts - step
        return packets

    return change


def with_edits(*edits):
    """Each edit shows so many frames, from that one on."""
    file = bytearray(plain_video())
    entries = [
        struct.pack(">IiI", 40 * count, 512 * (2 + first), 1 << 16) for count, first in edits
    ]
    at = file.rindex(b"elst") + 8
    file[at : at + 16] = struct.pack(">I", len(edits)) + b"".join(entries)
    for box in b"elst", b"edts", b"trak", b"moov":
        at = file.rindex(box) - 4
        (size,) = struct.unpack_from(">I", file, at)
        struct.pack_into(">I", file, at, size + 12 * (len(edits) - 1))
    return bytes(file)


def from_second_key(packets):
    return packets[[i for i, one in enumerate(packets) if one.is_keyframe][1] :]


def timed_as_stored(packets):
    for packet in packets:
        packet.pts = packet.dts
    return packets


# Of these, only the runs that hold the chosen frames are decoded.
SEEKABLE = {
    "H.264": encode,
    "fragments": lambda: encode(muxing={"movflags": "frag_keyframe+empty_moov"}),
    "segments": lambda: encode(muxing={"movflags": "dash+frag_keyframe"}),
    "open groups": lambda: encode(options=OPEN_GROUPS),
    "open groups in Matroska": lambda: encode(container="matroska", options=OPEN_GROUPS),
    "no B-frames": lambda: encode(options={"x264-params": "keyint=7:bframes=0"}),
    "one key frame": lambda: encode(90, options={"x264-params": "bframes=16:b-adapt=0"}),
    "variable rate": lambda: encode(times=UNEVEN),
    "late start": lambda: encode(times=range(200, 240)),
    "edit list": lambda: remux(encode(), change=shifted(5)),
    "both ends hidden": lambda: with_edits((15, 14)),
    "with sound": lambda: encode(sound=np.zeros(30000, np.float32)),
    "MPEG-TS": lambda: encode(container="mpegts"),
    "FLV": lambda: encode(container="flv"),
    "HEVC": lambda: encode(codec="libx265", options={"x265-params": "keyint=12:log-level=0"}),
    "AV1": lambda: encode(codec="libsvtav1", size=(64, 64)),
    "VP9": lambda: encode(container="webm", codec="libvpx-vp9", times=UNEVEN),
    "VP8, live": lambda: encode(container="webm", codec="libvpx", muxing={"live": "1"}),
    "MPEG-4": lambda: encode(codec="mpeg4", size=(96, 128), options={"g": "12", "bf": "2"}),
    "MPEG-4 in AVI": lambda: encode(container="avi", codec="mpeg4"),
    "MJPEG": lambda: encode(container="avi", codec="mjpeg", layout="yuvj420p"),
    "one frame": lambda: encode(1),
}
AWKWARD = {
    "the middle hidden": lambda: with_edits((6, 1), (9, 27)),
    "a part repeated": lambda: with_edits((10, 15), (20, 2)),
    "no times": lambda: encode(container="h264"),
    "B-frames in AVI": lambda: encode(container="avi"),
    "MPEG-2": lambda: encode(container="mpeg", codec="mpeg2video", options={"g": "9", "bf": "2"}),
    "begins in an open group": lambda: remux(encode(options=OPEN_GROUPS), change=from_second_key),
    "begins with no key frame": lambda: remux(encode(), "matroska", lambda packets: packets[3:]),
    "made-up times": lambda: remux(encode(), change=timed_as_stored),
    "gradual refresh": lambda: encode(options={"x264-params": "keyint=8:intra-refresh=1"}),
    "interlaced": lambda: encode(options={"x264-params": X264 + ":interlaced=1"}),
}
KINDS = SEEKABLE | AWKWARD


def assert_any_choice_agrees(file, whole, draws=12):
    total = len(whole)
    for count in 1, 2, 3, 7, total + 3:
        numbers = np.arange(count) * total // count
        assert_array_equal(ops.DecodeVideo(ops.EvenFrames(count))(file), whole[numbers])
    for count, stride in (1, 1), (2, 1), (3, 4), (2, 19), (5, total):
        offsets = np.arange(count) * stride
        starts = range(max(total - offsets[-1], 1))
        for seed in range(draws if len(starts) > 1 else 1):
            clip = ops.DecodeVideo(ops.RandomClip(count, stride))(file, seed)
            start = start_drawn(len(starts), seed)
            assert_array_equal(clip, whole[np.minimum(start + offsets, total - 1)])


def start_drawn(starts, seed):
    """`RandomSlice` draws in the same way."""
    return ops.RandomSlice(1)(np.arange(starts), seed)[0]


@pytest.mark.parametrize("kind", KINDS)
def test_any_choice_equals_those_frames_of_a_whole_decoding(kind, monkeypatch):
    file = KINDS[kind]()
    if kind in SEEKABLE:
        monkeypatch.delattr(video.Video, "_all_frames")
    whole = ops.DecodeVideo()(file)
    assert whole.dtype == np.uint8
    assert_is_rgb_of(whole, file)
    assert_any_choice_agrees(file, whole, draws=40)


def real_videos():
    if not MEDIA.exists():
        return []
    files = json.loads((MEDIA / "manifest.json").read_text())["files"]
    return [one for one in files if any("size" in stream for stream in one["pyav"])]


@pytest.mark.parametrize("entry", real_videos(), ids=lambda entry: entry["file"])
def test_real_videos(entry, monkeypatch):
    monkeypatch.delattr(video.Video, "_all_frames")
    file = (MEDIA / entry["file"]).read_bytes()
    facts = max((one for one in entry["pyav"] if "size" in one), key=lambda one: one["size"])
    planes = b"".join(plane.tobytes() for frame in decoded(file) for plane in planes_of(frame))
    assert facts.get("yuv_sha256") in (None, hashlib.sha256(planes).hexdigest())

    def turn(pixels):
        return np.rot90(pixels, facts["rotation"] // 90, (-3, -2))

    whole = ops.DecodeVideo()(file)
    assert whole.shape == turn(np.empty((facts["frames"], *facts["size"], 3), bool)).shape
    assert_is_rgb_of(whole, file, turn)
    assert np.abs(whole.astype(np.int16) - turn(rgb_of_pyav(file))).max() <= 3
    assert_any_choice_agrees(file, whole)


def tagged(matrix, color_range):
    def prepare(stream):
        stream.codec_context.colorspace, stream.codec_context.color_range = matrix, color_range

    return prepare


@pytest.mark.parametrize("color_range", [0, 1, 2])
@pytest.mark.parametrize("matrix", [1, 2, 6, 9])
@pytest.mark.parametrize(
    "layout",
    [
        *("yuv420p", "yuv422p", "yuv444p", "yuv440p", "yuv411p", "yuva420p", "gray", "gray10le"),
        *("yuv420p10le", "yuv422p10le", "yuv444p12le", "yuv444p16le"),
    ],
)
def test_colours(layout, matrix, color_range):
    prepare = tagged(matrix, color_range)
    file = encode(2, "matroska", "ffv1", size=(45, 67), layout=layout, prepare=prepare)
    frames = ops.DecodeVideo()(file)
    assert_is_rgb_of(frames, file)
    # swscale blends chroma where we repeat it.
    is_subsampled = not layout.startswith(("gray", "yuv444"))
    assert np.abs(frames - rgb_of_pyav(file).astype(int)).mean() < (7 if is_subsampled else 0.6)


@pytest.mark.parametrize(
    ("container", "codec", "layout"),
    [("mov", "png", "rgb24"), ("gif", "gif", "rgb8"), ("avi", "rawvideo", "bgr24")],
)
def test_rgb_stays_as_it_is(container, codec, layout):
    file = encode(5, container, codec, layout=layout)
    assert_array_equal(ops.DecodeVideo()(file), rgb_of_pyav(file))
    assert_any_choice_agrees(file, rgb_of_pyav(file), draws=3)


def turned(degrees, mirrored):
    return encode(6, prepare=lambda stream: stream.set_display_rotation(degrees, hflip=mirrored))


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_frames_are_upright(degrees, mirrored):
    def turn(pixels):
        return np.rot90(pixels, degrees // 90)[:, :: -1 if mirrored else 1]

    file = turned(degrees, mirrored)
    assert_is_rgb_of(ops.DecodeVideo()(file), file, turn)


@pytest.mark.parametrize(
    "after",
    [
        [ops.RandomCrop((13, 21))],
        [ops.RandomResizedCrop(17), ops.RandomFlip(), ops.Normalize(0.5, 0.2)],
        [ops.Resize(30), ops.CenterCrop(25), ops.ColorJitter(0.4, 0.4)],
        [ops.RandomCrop(60, pad_if_needed=True), ops.Resize((9, 9))],
    ],
)
@pytest.mark.parametrize("turn", [(0, False), (90, False), (180, True), (270, True)])
def test_fused_ops_give_the_same_bytes(after, turn, tmp_path):
    (path := tmp_path / "a.mp4").write_bytes(turned(*turn))
    names = fl.from_rows([str(path)] * 8, seed=0)
    chain = [ops.ReadFile(), ops.DecodeVideo(ops.RandomClip(3, 2)), *after]
    apart = names
    for op in chain:
        apart = apart.map(op).map(lambda value: value)
    assert_array_equal(list(names.map(*chain)), list(apart))


def test_boxes_follow_a_clip():
    rows = fl.from_rows([{"clip": plain_video(), "boxes": np.float32([[16, 12, 32, 24]])}])
    chain = ops.DecodeVideo(ops.EvenFrames(2)), ops.Resize((24, 16))
    (row,) = rows.map(*chain, key="clip", follow={"boxes": ops.Boxes()})
    assert (row["clip"].shape, row["boxes"].tolist()) == ((2, 24, 16, 3), [[4, 6, 8, 12]])


def test_only_what_is_needed_is_decoded(monkeypatch):
    counts = {"packets": 0, "frames": 0}
    decode = runs.Run.decode

    class Counting:
        def __init__(self, decoder):
            vars(self).update(decoder=decoder, name=decoder.name)

        def __setattr__(self, name, value):
            setattr(self.decoder, name, value)

        def decode(self, packet):
            frames = self.decoder.decode(packet)
            counts["packets"] += packet is not None
            counts["frames"] += len(frames)
            return frames

    monkeypatch.setattr(runs.Run, "decode", lambda run, one, rest: decode(run, Counting(one), rest))
    file = encode(400, options={"x264-params": "keyint=40:scenecut=0:bframes=3:b-adapt=0"})
    ops.DecodeVideo(ops.EvenFrames(5))(file)  # each is a key frame
    assert counts == {"packets": 5, "frames": 5}
    ops.DecodeVideo(ops.EvenFrames(7))(file)
    assert counts["packets"] < 150
    assert counts["frames"] < 0.7 * counts["packets"]


def bytes_read():
    with open("/proc/self/io") as lines:
        return int(lines.readline().split()[1])


@pytest.fixture(scope="module")
def long_video():
    noise = np.random.default_rng(0).integers(0, 256, (12, 96, 128, 3), np.uint8)

    def repeated(packets):
        for turn in range(200):
            for packet in packets:
                copy = av.Packet(bytes(packet))
                step = turn * len(packets) * packet.duration
                copy.pts, copy.dts = packet.pts + step, packet.dts + step
                copy.duration, copy.time_base = packet.duration, packet.time_base
                copy.is_keyframe = packet.is_keyframe
                yield copy

    options = {"x264-params": X264, "qp": "5"}
    return remux(encode(12, size=(96, 128), pictures=noise, options=options), change=repeated)


@pytest.mark.parametrize("op", [ops.DecodeVideo(ops.RandomClip(4, 2)), ops.Duration()])
def test_a_long_video_is_not_read_whole(long_video, tmp_path, op):
    (path := tmp_path / "long.mp4").write_bytes(long_video)
    (expected,) = fl.from_rows([long_video], seed=0).map(op)
    before = bytes_read()
    (actual,) = fl.from_rows([str(path)], seed=0).map(ops.ReadFile(), op)
    assert bytes_read() - before < len(long_video) / 20
    assert_array_equal(actual, expected)


def test_a_long_video_is_not_fetched_whole(long_video, monkeypatch):
    fsspec = pytest.importorskip("fsspec")
    from feedline._io.remote.reading import RemoteFile

    fetched, fetch = [], RemoteFile.fetch
    monkeypatch.setattr(
        RemoteFile, "fetch", lambda *args: fetched.append(args[-1] - args[-2]) or fetch(*args)
    )
    with fsspec.open("memory://videos/long.mp4", "wb") as file:
        file.write(long_video)
    op = ops.DecodeVideo(ops.EvenFrames(2))
    (clip,) = fl.from_rows(["memory://videos/long.mp4"]).map(ops.ReadFile(), op)
    fsspec.filesystem("memory").rm("videos/long.mp4")
    assert_array_equal(clip, op(long_video))
    assert 0 < sum(fetched) < len(long_video) / 4


def test_every_start_is_drawn():
    whole = ops.DecodeVideo()(plain_video(9))
    clips = fl.from_rows([plain_video(9)] * 80, seed=0).map(ops.DecodeVideo(ops.RandomClip(3, 2)))
    assert {one.tobytes() for one in clips} == {whole[i : i + 5 : 2].tobytes() for i in range(5)}


def test_hugging_face_s_files_before_and_after_a_batch():
    rows = fl.from_rows([{"video": {"bytes": plain_video(), "path": "a.mp4"}}] * 3)
    op = ops.DecodeVideo(ops.EvenFrames(4))
    for stream in rows.map(op, key="video").batch(3), rows.batch(3).map(op, key="video"):
        (batch,) = stream
        assert_array_equal(batch["video"], [op(plain_video())] * 3)
    assert_array_equal(op({"bytes": plain_video(), "path": None}), op(plain_video()))


def test_clips_repeat_resume_and_divide():
    files = fl.from_rows([plain_video(20 + i % 3) for i in range(8)], shuffle=True, seed=0)
    clips = files.map(ops.DecodeVideo(ops.RandomClip(2, 3)), ops.RandomResizedCrop(4))
    clips = clips.batch(4, remainder="drop")
    batches = assert_resumes(pickle.loads(pickle.dumps(clips)))
    assert batches == run(clips, num_threads=8)
    shares = [run(clips.split_batches(rank, 2)) for rank in range(2)]
    assert [first + second for first, second in zip(*shares, strict=True)] == batches


@measures_memory
@pytest.mark.parametrize("container", ["mp4", "matroska"])
def test_decoders_yield_to_the_memory_limit(container):
    still = [picture(0, 1080, 1920)] * 12
    file = encode(12, container, size=(1080, 1920), pictures=still, options={"preset": "veryfast"})
    clips = fl.from_rows([file] * 64).map(ops.DecodeVideo(ops.EvenFrames(4)), ops.Resize(16))
    assert_stays_within(clips, 24, limit_mb=80, num_threads=16, prefetch=32)


@pytest.mark.parametrize(
    ("make", "error"),
    [
        (lambda: ops.RandomClip(0), ValueError),
        (lambda: ops.RandomClip(4, stride=0), ValueError),
        (lambda: ops.EvenFrames(1 << 40), ValueError),
        (lambda: ops.EvenFrames(2.5), TypeError),
        (lambda: ops.DecodeVideo(16), TypeError),
    ],
)
def test_wrong_arguments(make, error):
    with pytest.raises(error, match=r"count|stride|frames"):
        make()
