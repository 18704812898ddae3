"""`DecodeAudio` and `Duration` on sound files, whole and damaged."""

import json
import struct

import numpy as np
import pytest
from images import encode as encode_image
from images import picture
from numpy.testing import assert_allclose, assert_array_equal
from sounds import (
    COMPRESSED,
    KINDS,
    MEDIA,
    SPEECH,
    encode,
    encode_with_ffmpeg,
    read,
    read_with_ffmpeg,
    real,
    soundfile,
    voice,
)
from support import run_python, until_error
from tars import archive, member

import feedline as fl
from feedline import errors, ops

AS_STORED = ops.DecodeAudio(None, 0)
MP3 = "MP3 MPEG_LAYER_III"
ID3 = b"ID3\4\0\0\0\0\1\0" + bytes(128)
LOSSLESS = [
    *(f"WAV {one}" for one in ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"]),
    *(f"WAV {one}" for one in ["ULAW", "ALAW", "IMA_ADPCM"]),
    *(f"NIST {one}" for one in ["PCM_S8", "PCM_16", "PCM_24", "PCM_32", "ULAW", "ALAW"]),
    *("WAVEX PCM_24", "WAVEX FLOAT", "RF64 PCM_16", "FLAC PCM_16", "FLAC PCM_24"),
]


def patched(file, at, new):
    return file[:at] + new + file[at + len(new) :]


def with_flac_length(file, length):
    return patched(file, 21, (file[21] >> 4 << 36 | length).to_bytes(5, "big"))


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("kind", LOSSLESS)
def test_samples_equal_soundfile_s(kind, channels):
    samples = np.random.default_rng(0).uniform(-1, 1, (9001, channels))
    file = encode(samples, 22050, kind)
    assert AS_STORED(file).dtype == np.float32
    assert_array_equal(AS_STORED(file), read(file), strict=True)
    assert ops.Duration()(file) == len(read(file)) / 22050


@pytest.mark.parametrize("kind", ["WAV PCM_16", "WAV PCM_24", "WAV FLOAT", "NIST PCM_16"])
def test_big_endian(kind):
    file = encode(voice(channels=2), kind=kind, endian="BIG")
    assert_array_equal(AS_STORED(file), read(file))


@pytest.mark.parametrize("channels", [1, 2])
@pytest.mark.parametrize("rate", [8000, 16000, 48000])
@pytest.mark.parametrize("kind", COMPRESSED[1:])
def test_lossy_samples_are_soundfile_s(kind, rate, channels):
    file = encode(voice(1.3, rate, channels), rate, kind)
    assert_allclose(AS_STORED(file), read(file), atol=1e-6)
    assert ops.Duration()(file) == pytest.approx(1.3)


@pytest.mark.parametrize("rate", [11025, 22050, 44100, 48000])
@pytest.mark.parametrize(
    ("container", "codec", "options"),
    [
        ("mp3", "libmp3lame", {}),
        ("mp3", "libmp3lame", {"write_xing": "0"}),
        ("flac", "flac", {}),
        ("wav", "pcm_s24le", {}),
    ],
)
def test_the_files_of_ffmpeg(rate, container, codec, options):
    file = encode_with_ffmpeg(voice(1.7, rate), rate, container, codec, **options)
    expected = read_with_ffmpeg(file)[:, 0]
    assert_allclose(AS_STORED(file), expected, atol=1e-4)
    assert ops.Duration()(file) == len(expected) / rate


@pytest.mark.parametrize("seconds", [0.01, 0.99, 1, 2.345])
def test_the_opus_of_ffmpeg(seconds):
    file = encode_with_ffmpeg(voice(seconds, 48000), 48000, "ogg", "libopus")
    assert_allclose(AS_STORED(file), read(file), atol=1e-6)
    assert ops.Duration()(file) == pytest.approx(seconds)


def test_the_real_files():
    entries = json.loads(real("manifest.json"))["files"]
    entries = [entry for entry in entries if "format" in entry.get("soundfile", {})]
    assert len(entries) == 9
    for entry in entries:
        file, facts = real(entry["file"]), entry["soundfile"]
        if "frames" in facts:
            expected = soundfile.read(MEDIA / entry["file"], dtype="float32")[0]
        else:
            expected = read_with_ffmpeg(file)
        is_lossy = facts["format"] in ("MP3", "OGG")
        assert_allclose(AS_STORED(file), expected, 0, 1e-6 * is_lossy, err_msg=entry["file"])
        assert ops.Duration()(file) == len(expected) / facts["rate"]
        with pytest.raises(errors.DataLossError, match="cut short"):
            AS_STORED(file[: len(file) // 2 + 1])


def test_channels():
    stereo, mono = encode(voice(channels=2)), encode(voice())
    assert_array_equal(ops.DecodeAudio()(stereo), read(stereo).mean(1))
    assert_array_equal(ops.DecodeAudio(channels=2)(stereo), read(stereo))
    assert_array_equal(ops.DecodeAudio(channels=2)(mono), np.stack([read(mono)] * 2, 1))
    with pytest.raises(errors.InvalidArgumentError, match="cannot make 3 channels of 2"):
        ops.DecodeAudio(channels=3)(stereo)


@pytest.mark.parametrize("kind", KINDS[:2])
def test_a_sound_of_no_samples(kind):
    file = encode(np.zeros(0), 8000, kind)
    assert ops.DecodeAudio()(file).shape == (0,)
    assert ops.Duration()(file) == 0


@pytest.mark.parametrize("kind", COMPRESSED)
def test_a_long_silence_outgrows_the_first_buffer(kind):
    assert ops.DecodeAudio()(encode(np.zeros(400_000), kind=kind)).shape == (400_000,)


@pytest.mark.parametrize("kind", KINDS)
def test_every_cut_is_an_error(kind):
    file = encode(voice(0.7), kind=kind)
    for size in [*range(12, len(file), 37), *range(len(file) - 40, len(file))]:
        with pytest.raises(errors.DataLossError, match="cut short"):
            AS_STORED(file[:size])


def test_a_cut_between_frames_or_pages_is_an_error():
    flac, opus = encode(voice(), kind="FLAC PCM_16"), encode(voice(3), kind="OGG OPUS")
    mp3 = encode(voice(), kind=MP3, bitrate_mode="CONSTANT", compression_level=0.5)
    ends = flac.rindex(b"\xff\xf8"), opus.rindex(b"OggS"), mp3.rindex(mp3[:3])
    for file, end in zip((flac, opus, mp3), ends, strict=True):
        for op in AS_STORED, ops.Duration():
            with pytest.raises(errors.DataLossError, match="cut short"):
                op(file[:end])


@pytest.mark.parametrize("kind", ["FLAC PCM_16", "OGG VORBIS", "OGG OPUS"])
def test_damage_in_the_middle_is_an_error(kind):
    file = encode(voice(9), kind=kind)
    with pytest.raises(errors.DataLossError, match="damaged"):
        AS_STORED(patched(file, len(file) // 2, bytes(40)))


def test_a_damaged_first_page_of_sound_is_an_error():
    file = encode(voice(0.5), kind="OGG VORBIS")
    with pytest.raises(errors.DataLossError, match="wrong checksum"):
        AS_STORED(patched(file, len(file) - 50, b"junk"))


def test_the_error_names_the_record_and_may_be_skipped(tmp_path):
    file = encode(voice())
    (path := tmp_path / "a.tar").write_bytes(
        archive(member("0.wav", file), member("1.wav", file[:999]), member("2.wav", file))
    )
    stream = fl.read_webdataset(path).map(ops.DecodeAudio(), key="wav").select("__key__")
    _, error = until_error(stream)
    assert (error.path, error.record, error.key) == (str(path), 1, "wav")
    assert [one["__key__"] for one in stream.skip_errors()] == ["0", "2"]


def test_the_error_names_the_file_behind_read_file(tmp_path):
    (path := tmp_path / "cut.wav").write_bytes(encode(voice())[:999])
    _, error = until_error(fl.from_rows([str(path)]).map(ops.ReadFile(), ops.DecodeAudio()))
    assert error.path == str(path)


@pytest.mark.parametrize("size", [0, 0x7FFFF000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wav_from_a_pipe_decodes_whole(size):
    file = encode(voice())
    assert_array_equal(AS_STORED(patched(file, 40, struct.pack("<I", size))), read(file))


@pytest.mark.parametrize("odd", [b"note\3\0\0\0abc\0", b"note\3\0\0\0abc"])
def test_a_wav_s_other_chunks(odd):
    file = encode(voice())
    assert_array_equal(AS_STORED(file[:36] + odd + file[36:] + b"LIST\2\0\0\0ab"), read(file))


@pytest.mark.parametrize("length", [0, 5000, 16001, 2**36 - 1])
def test_a_flac_with_a_wrong_length_decodes_whole(length):
    file = encode(voice(), kind="FLAC PCM_16")
    assert_array_equal(AS_STORED(with_flac_length(file, length)), read(file))
    assert ops.Duration()(with_flac_length(file, length)) == 1


@pytest.mark.parametrize("count", [0, 5, 2**31])
def test_an_mp3_with_a_wrong_length_decodes_whole(count):
    file = encode(voice(), kind=MP3)
    wrong = patched(file, file.index(b"Xing") + 8, struct.pack(">I", count))
    assert_allclose(AS_STORED(wrong), read(file), atol=1e-6)


def test_a_variable_rate_mp3_without_a_header_decodes_whole():
    loud_then_silent = np.r_[np.random.default_rng(0).uniform(-0.5, 0.5, 8000), np.zeros(72000)]
    file = encode(loud_then_silent, kind=MP3, bitrate_mode="VARIABLE")
    bare = file[file.index(file[:2], file.index(b"LAME") + 36) :]
    expected = read_with_ffmpeg(bare)[:, 0]
    assert len(read(bare)) < len(expected)
    assert_allclose(AS_STORED(bare), expected, atol=1e-4)


def test_zeros_ahead_of_an_mp3():
    file = encode(voice(), kind=MP3)
    assert_array_equal(AS_STORED(bytes(200) + b"junk" + file), AS_STORED(file))


def test_joined_mp3s():
    file = encode(voice(), kind=MP3)
    assert 2 <= len(AS_STORED(ID3 + file + ID3 + file)) / 16000 < 2.2
    with pytest.raises(errors.InvalidArgumentError, match="changes its rate or channels"):
        AS_STORED(file + encode(voice(), 8000, MP3))


@pytest.mark.parametrize("tail", [b"TAG" + b"\xff" * 125, bytes(300), b"some junk"])
@pytest.mark.parametrize("kind", KINDS[:1] + COMPRESSED[:2])
def test_tags_and_junk_around_a_file(kind, tail):
    file = encode(voice(), kind=kind)
    assert_array_equal(AS_STORED(ID3 + file + tail), AS_STORED(file))


@pytest.mark.parametrize(
    ("at", "new", "message"),
    [
        (22, b"\0\0", "0 channels"),
        (22, b"\x41\0", "65 channels"),
        (24, b"\1\0\0\0", "rate of 1 Hz"),
        (34, b"\0\0", "samples of 0 bytes"),
    ],
)
def test_limits(at, new, message):
    with pytest.raises(errors.InvalidArgumentError, match=message):
        AS_STORED(patched(encode(voice()), at, new))


def test_too_many_samples_are_refused():
    with pytest.raises(errors.InvalidArgumentError, match="too long"):
        ops.DecodeAudio(768_000)(encode(np.zeros(1_500_000), 1000))


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (encode_image(picture()), "JPEG image, not a sound"),
        (encode_image(picture(), "PNG"), "PNG image, not a sound"),
        (b"", "no bytes"),
        ("a.wav", "put ReadFile first"),
        ({"bytes": None, "path": "a.wav"}, "give that to ReadFile"),
        ({"array": [0.0]}, "a dict with them at 'bytes'"),
        (np.zeros(5), "expected the bytes"),
    ],
    ids=range(7),
)
def test_what_is_no_sound_file(value, message):
    for op in AS_STORED, ops.Duration():
        with pytest.raises(errors.InvalidArgumentError, match=message):
            op(value)


def test_the_form_of_hugging_face(tmp_path):
    pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    files = [encode(voice(seed=seed), kind="FLAC PCM_16") for seed in range(3)]
    rows = [{"audio": {"bytes": file, "path": None}} for file in files]
    struct_type = pa.struct({"bytes": pa.binary(), "path": pa.string()})
    pq.write_table(pa.Table.from_pylist(rows, pa.schema({"audio": struct_type})), tmp_path / "a")
    for source in fl.read_parquet(tmp_path / "a"), fl.from_rows(rows):
        decode = ops.DecodeAudio()
        for stream in (
            source.map(decode, key="audio").batch(3),
            source.batch(3).map(decode, key="audio"),
        ):
            (batch,) = stream
            assert_array_equal(batch["audio"], list(map(read, files)))


def test_without_libsndfile(tmp_path):
    (tmp_path / "a.wav").write_bytes(encode(voice()))
    (tmp_path / "a.flac").write_bytes(encode(voice(), kind="FLAC PCM_16"))
    program = """
        import feedline as fl
        from feedline.ops import _sndfile

        _sndfile.library_names = list
        sounds = fl.from_rows(["a.wav", "a.flac"]).map(fl.ops.ReadFile(), fl.ops.DecodeAudio())
        try:
            for samples in sounds.skip_errors():
                print(len(samples))
        except fl.errors.FailedPreconditionError as error:
            print(error.args[0].split(" (")[0])
    """
    assert run_python(program, cwd=tmp_path).splitlines() == [
        "16000",
        "this FLAC file needs libsndfile: pip install 'feedline[audio]'",
    ]


def test_many_threads_give_what_one_does():
    files = [encode(voice(0.3, 48000), 48000, kind) for kind in KINDS] * 20
    with fl.from_rows(files).map(ops.DecodeAudio()).start(num_threads=4) as feed:
        for samples, file in zip(feed, files, strict=True):
            assert_array_equal(samples, ops.DecodeAudio()(file))


def test_the_real_speech_lasts_as_long_as_its_corpus_says():
    assert ops.Duration()({"bytes": real(SPEECH), "path": SPEECH}) == 11.66
