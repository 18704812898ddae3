"""What goes through PyAV besides frames: sound, durations, and the refusal of bad files."""

import io
import struct
import time

import numpy as np
import pytest
import sounds
from numpy.testing import assert_allclose, assert_array_equal
from sounds import encode_with_ffmpeg, read_with_ffmpeg, real, voice
from support import run_python, until_error
from videos import av, encode, picture, plain_video, remux

import feedline as fl
from feedline import errors, ops

AS_STORED = ops.DecodeAudio(None, 0)
FIRST_FRAME = ops.DecodeVideo(ops.EvenFrames(1))


@pytest.mark.parametrize(
    ("container", "codec", "rate"),
    [
        ("ipod", "aac", 16000),
        ("adts", "aac", 44100),
        ("webm", "libopus", 48000),
        ("ipod", "alac", 16000),
        ("aiff", "pcm_s16be", 8000),
    ],
)
def test_sound_equals_pyav_s(container, codec, rate):
    file = encode_with_ffmpeg(voice(5, rate), rate, container, codec)
    expected = read_with_ffmpeg(file)[:, 0]
    assert_array_equal(AS_STORED(file), expected)
    assert ops.Duration()(file) == pytest.approx(len(expected) / rate, abs=1024 / rate)


def test_the_sound_of_a_video():
    file = encode(50, sound=voice(1.5))
    assert_array_equal(ops.DecodeAudio()(file), read_with_ffmpeg(file)[:, 0])
    assert ops.Duration()(file) == 2


def test_real_sound():
    file = real("bbb_1ch_8kHz_aac_lc.m4a")
    assert_allclose(AS_STORED(file), read_with_ffmpeg(file)[:, 0], atol=1e-6)
    assert ops.Duration()(file) == 3.072
    assert AS_STORED(real("nasa_13013.mp4")).shape == (208896, 2)


@pytest.mark.parametrize(
    ("name", "seconds"),
    [
        ("nasa_13013.mp4", 390 * 1.001 / 30),
        ("nasa_13013_rotated.mp4", 17 * 1.001 / 30),
        ("discard_first_keyframe.mp4", 1),
        ("test_non_zero_start.mp4", 0.4),
        ("bt709_full_range.mp4", 1),
        ("av1_video.mkv", 5),
    ],
)
def test_real_durations(name, seconds):
    assert ops.Duration()(real(name)) == pytest.approx(seconds, abs=0.04)


FILES = {
    "MP4": encode,
    "fragments": lambda: encode(muxing={"movflags": "frag_keyframe+empty_moov"}),
    "segments": lambda: encode(muxing={"movflags": "dash+frag_keyframe"}),
    "Matroska": lambda: encode(container="matroska"),
    "live WebM": lambda: encode(container="webm", codec="libvpx", muxing={"live": "1"}),
    "AVI": lambda: encode(container="avi", codec="mpeg4"),
    "FLV": lambda: encode(container="flv"),
    "MPEG-TS": lambda: encode(container="mpegts"),
    "Ogg": lambda: encode(container="ogg", codec="libvpx"),
    "GIF": lambda: encode(container="gif", codec="gif", layout="rgb8"),
}


@pytest.mark.parametrize("kind", [*FILES, "late start", "late Matroska", "no times"])
def test_the_duration_of_a_video(kind):
    others = {
        "late start": lambda: encode(times=range(200, 240)),
        "late Matroska": lambda: encode(container="matroska", times=range(200, 240)),
        "no times": lambda: encode(container="h264"),
    }
    assert ops.Duration()((FILES | others)[kind]()) == pytest.approx(1.6, abs=0.001)


def with_index_first(tmp_path):
    with av.open(io.BytesIO(plain_video())) as source:
        path = tmp_path / "fast.mp4"
        with av.open(path, "w", container_options={"movflags": "faststart"}) as target:
            stream = target.add_stream_from_template(source.streams.video[0])
            for packet in filter(lambda one: one.size, source.demux()):
                packet.stream = stream
                target.mux(packet)
    return path.read_bytes()


@pytest.mark.parametrize("kind", [*FILES, "index first", "data of no size"])
def test_a_cut_video_is_an_error_that_names_the_record(kind, tmp_path):
    file = FILES[kind]() if kind in FILES else with_index_first(tmp_path)
    if kind == "data of no size":
        at = file.index(b"mdat")
        file = file[: at - 4] + bytes(4) + file[at:]
    for size in len(file) - 1, len(file) * 9 // 10 | 1, len(file) * 2 // 3 | 1:
        for op in FIRST_FRAME, ops.Duration():
            rows = fl.from_rows({"video": [file, file[:size]]})
            delivered, error = until_error(rows.map(op, key="video"))
            assert (len(delivered), type(error)) == (1, errors.DataLossError)
            assert (error.record, error.key) == (1, "video")
            assert "cut short" in str(error)


@pytest.mark.parametrize("container", ["ipod", "adts", "matroska"])
def test_cut_aac_is_an_error(container):
    file = encode_with_ffmpeg(voice(), 16000, container, "aac")
    for op in ops.DecodeAudio(), ops.Duration():
        with pytest.raises(errors.DataLossError, match="cut short"):
            op(file[:-40])


@pytest.mark.parametrize("rate", [32000, 44100, 48000])
@pytest.mark.parametrize(
    "kind",
    [
        "aiff pcm_s16be",
        "au pcm_s16be",
        "caf pcm_s16be",
        "w64 pcm_s16le",
        "asf aac",
        "ac3 ac3",
        "eac3 eac3",
    ],
)
def test_a_cut_shows_in_the_rarer_formats_of_sound(kind, rate):
    file = encode_with_ffmpeg(voice(1, rate), rate, *kind.split())
    assert len(ops.DecodeAudio()(file)) >= 16000
    for op in ops.DecodeAudio(), ops.Duration():
        with pytest.raises(errors.DataLossError, match="cut short"):
            op(file[: len(file) * 2 // 3 | 1])


@pytest.mark.parametrize("kind", ["nut mpeg4", "yuv4mpegpipe rawvideo", "mxf mpeg2video"])
def test_a_format_whose_cuts_would_go_unseen_is_refused(kind):
    file = encode(20, *kind.split())
    with pytest.raises(errors.InvalidArgumentError, match="known format"):
        ops.DecodeVideo()(file[: len(file) * 2 // 3])


def test_mp3_inside_wav():
    file = encode_with_ffmpeg(voice(3, 44100), 44100, "wav", "libmp3lame")
    assert np.abs(ops.DecodeAudio(None)(file) - read_with_ffmpeg(file)[:, 0]).max() < 1e-4


def test_the_duration_of_joined_ogg_files_is_that_of_all():
    file = b"".join(sounds.encode(voice(seconds), kind="OGG VORBIS") for seconds in (2, 3))
    assert ops.Duration()(file) == pytest.approx(len(ops.DecodeAudio()(file)) / 16000, abs=0.1)


def test_behind_read_file_an_error_names_the_file(tmp_path):
    (tmp_path / "cut.mp4").write_bytes(plain_video()[:-9])
    (tmp_path / "whole.mp4").write_bytes(plain_video())
    paths = [str(tmp_path / name) for name in ("cut.mp4", "absent.mp4", "whole.mp4")]
    for op in FIRST_FRAME, ops.Duration():
        stream = fl.from_rows(paths).map(ops.ReadFile(), op)
        assert until_error(stream)[1].path == paths[0]
        assert_array_equal(list(stream.skip_errors()), [op(plain_video())])


def test_a_store_s_failure_is_not_taken_for_damage(monkeypatch):
    fsspec = pytest.importorskip("fsspec")
    from feedline._io.remote.reading import RemoteFile

    noise = np.random.default_rng(0).integers(0, 256, (40, 128, 256, 3), np.uint8)
    video = encode(size=(128, 256), pictures=noise, options={"qp": "0"})
    read = RemoteFile.read

    def failing(file, offset, *rest):
        if 0 < offset < len(video) / 2:
            raise ConnectionError("the store is down")
        return read(file, offset, *rest)

    monkeypatch.setattr(RemoteFile, "read", failing)
    with fsspec.open("memory://videos/a.mp4", "wb") as file:
        file.write(video)
    clips = fl.from_rows(["memory://videos/a.mp4"]).map(ops.ReadFile(), ops.DecodeVideo())
    _, error = until_error(clips.skip_errors())
    assert "the store is down" in str(error)


def test_data_after_the_last_box_is_no_cut():
    assert_array_equal(
        FIRST_FRAME(plain_video() + b"a phone's trailer"), FIRST_FRAME(plain_video())
    )


def test_damage_gives_an_error_or_frames_but_never_fewer():
    rng, refused = np.random.default_rng(0), 0
    start, end = plain_video().index(b"mdat") + 4, plain_video().index(b"moov") - 4
    for _ in range(60):
        file = bytearray(plain_video())
        at = rng.integers(start, end - 8)
        file[at : at + 8] = rng.bytes(8)
        try:
            assert len(ops.DecodeVideo()(bytes(file))) == 40
        except errors.DataLossError:
            refused += 1
    assert refused > 20


def test_damaged_headers_are_faults_of_the_data():
    rng, files = np.random.default_rng(0), []
    for _ in range(300):
        file = bytearray(plain_video())
        file[rng.integers(file.index(b"moov"), len(file))] = 127
        files.append(bytes(file))
    for op in FIRST_FRAME, ops.Duration():
        assert 150 < len(list(fl.from_rows(files).map(op).skip_errors(None))) < 300


def test_a_playlist_opens_nothing(tmp_path):
    (tmp_path / "a.ts").write_bytes(encode(container="mpegts"))
    program = """
        import os, socket
        from feedline import errors, ops

        with socket.create_server(("127.0.0.1", 0)) as server:
            os.mkfifo("pipe.ts")  # opening it would block for good
            url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
            for name in "a.ts", "pipe.ts", f"file:{os.getcwd()}/a.ts", url:
                for playlist in (
                    f"ffconcat version 1.0\\nfile '{name}'\\n",
                    f"#EXTM3U\\n#EXT-X-TARGETDURATION:2\\n#EXTINF:2,\\n{name}\\n#EXT-X-ENDLIST\\n",
                ):
                    for op in ops.DecodeVideo(), ops.DecodeAudio(), ops.Duration():
                        try:
                            op(playlist.encode())
                        except errors.InvalidArgumentError as error:
                            print(str(error).split(" (")[0])
            server.setblocking(False)
            try:
                server.accept()
            except BlockingIOError:
                print("nobody called")
    """
    refusals = ["not a sound or video in any known format"] * 24
    assert run_python(program, cwd=tmp_path, timeout=60).splitlines() == [
        *refusals,
        "nobody called",
    ]


def with_size_in_header(file, side):
    at = file.rindex(b"avc1") + 28
    return file[:at] + struct.pack(">2H", side, side) + file[at + 4 :]


def with_frames_in_header(count):
    file = bytearray(plain_video())
    struct.pack_into(">2I", file, file.rindex(b"stsz") + 8, 1, count)
    struct.pack_into(">I", file, file.rindex(b"stsc") + 16, count)
    struct.pack_into(">I", file, file.rindex(b"stts") + 12, count)
    return bytes(file)


def test_an_index_of_more_samples_than_the_file_can_hold():
    fragments = bytearray(FILES["fragments"]())
    struct.pack_into(">I", fragments, fragments.index(b"trun") + 8, 80_000_000)
    for file in with_frames_in_header(4_000_000), bytes(fragments):
        with pytest.raises(errors.DataLossError, match="cannot hold"):
            ops.Duration()(file)


def of_two_sizes():
    return encode(container="h264") + encode(container="h264", size=(32, 32))


@pytest.mark.parametrize(
    ("op", "make", "message"),
    [
        (ops.DecodeVideo(), lambda: b"", "no bytes"),
        (ops.DecodeVideo(), lambda: "a.mp4", "put ReadFile first"),
        (ops.DecodeVideo(), lambda: picture(0), "expected the bytes of a media file"),
        (ops.DecodeVideo(), lambda: b"\xff\xd8\xff\xe0" + bytes(40), "JPEG image, not a video"),
        (ops.DecodeVideo(), lambda: b"some words", "any known format"),
        (ops.DecodeVideo(), lambda: encode_with_ffmpeg(voice(), 16000, "ipod", "aac"), "no video"),
        (ops.DecodeVideo(), lambda: remux(encode(), "matroska", lambda p: p[1:9]), "no frames"),
        (ops.DecodeVideo(), lambda: with_size_in_header(plain_video(), 9000), "over the limit"),
        (ops.DecodeVideo(), lambda: with_frames_in_header(80_000_000), "more frames than"),
        (ops.DecodeVideo(), of_two_sizes, "changes its size"),
        (ops.DecodeVideo(ops.EvenFrames(1 << 20)), plain_video, "choose fewer frames"),
        (ops.DecodeAudio(), plain_video, "no sound"),
    ],
)
def test_what_is_refused(op, make, message):
    value, start = make(), time.process_time()
    with pytest.raises(errors.InvalidArgumentError, match=message):
        op(value)
    assert time.process_time() - start < 1


def test_too_many_frames_are_refused(monkeypatch):
    monkeypatch.setattr(fl._native, "MOST_VIDEO_FRAMES", 39)
    for container in "mp4", "matroska", "h264":
        with pytest.raises(errors.InvalidArgumentError, match="more frames than the limit of 39"):
            FIRST_FRAME(encode(container=container))


def test_without_pyav(tmp_path):
    (tmp_path / "a.mp4").write_bytes(plain_video())
    program = """
        import sys
        sys.modules["av"] = None
        import feedline as fl

        for op in fl.ops.DecodeVideo(), fl.ops.DecodeAudio(), fl.ops.Duration():
            try:
                list(fl.from_rows(["a.mp4"]).map(fl.ops.ReadFile(), op).skip_errors())
            except fl.errors.FailedPreconditionError as error:
                print("pip install 'feedline[video]'" in str(error))
    """
    assert run_python(program, cwd=tmp_path).split() == ["True"] * 3


def test_a_program_may_end_while_videos_are_decoded(tmp_path):
    (tmp_path / "a.mp4").write_bytes(plain_video())
    program = """
        import feedline as fl

        paths = fl.from_rows(["a.mp4"], num_epochs=None)
        feed = paths.map(fl.ops.ReadFile(), fl.ops.DecodeVideo()).start(num_threads=4, prefetch=999)
        print(len(next(feed)))
    """
    assert [run_python(program, cwd=tmp_path) for _ in range(3)] == ["40\n"] * 3


def test_tags_need_not_be_utf_8():
    file = plain_video()
    assert b"Lavf" in file
    assert len(ops.DecodeVideo()(file.replace(b"Lavf", b"L\xe4\xff\xfc"))) == 40
