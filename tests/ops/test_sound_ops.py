"""Resampling, features and augmentations of sound, and how they work in a stream."""

import pickle
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sounds import KINDS, SPEECH, agreement, encode, read, real, voice
from support import assert_resumes, run

import feedline as fl
from feedline import _native, errors, ops

EXACT = "WAV FLOAT"
RATES = [8000, 11025, 22050, 24000, 44100, 48000, 96000, 44101]


@pytest.fixture(params=["seeded", "real"])
def speech(request):
    return voice(3.21) if request.param == "seeded" else read(real(SPEECH))


@pytest.fixture
def soxr():
    return pytest.importorskip("soxr")


def mapped(values, *maps):
    stream = fl.from_rows(values, seed=3)
    for functions in maps:
        stream = stream.map(*functions)
    return list(stream)


@pytest.mark.parametrize("rate", RATES)
def test_resampling_agrees_with_soxr(soxr, speech, rate):
    there = soxr.resample(speech, 16000, rate)
    assert agreement(ops.DecodeAudio(rate)(encode(speech, kind=EXACT)), there) > 60
    back = soxr.resample(there, rate, 16000)
    assert agreement(ops.DecodeAudio()(encode(there, rate, EXACT)), back) > 60


@pytest.mark.parametrize("rate", [*RATES, 32000])
def test_resampling_has_the_lengths_of_soxr(soxr, rate):
    for length in [*range(1, 30), 100, 4409, 4411]:
        samples = np.ones(length, np.float32)
        expected = soxr.resample(samples, rate, 16000)
        assert ops.DecodeAudio()(encode(samples, rate, EXACT)).shape == expected.shape


def test_each_channel_is_resampled_by_itself(soxr):
    samples = voice(0.5, 44100, 3)
    expected = soxr.resample(samples, 44100, 16000)
    assert agreement(ops.DecodeAudio(channels=0)(encode(samples, 44100, EXACT)), expected) > 60


def test_nothing_above_the_new_band_folds_back():
    tone = np.sin(2 * np.pi * 8100 * np.arange(48000) / 48000)
    assert abs(ops.DecodeAudio()(encode(tone, 48000, EXACT))[500:-500]).max() < 1e-5


@pytest.mark.parametrize("factor", [0.9, 1.1, 0.937])
def test_speed_is_resampling(soxr, speech, factor):
    expected = soxr.resample(speech, round(16000 * factor), 16000)
    assert agreement(ops.RandomSpeed([factor])(speech), expected) > 60


def test_speed_after_the_decoder_resamples_once(soxr):
    samples = voice(1, 44100)
    (fused,) = mapped([encode(samples, 44100, EXACT)], [ops.DecodeAudio(), ops.RandomSpeed([0.9])])
    assert agreement(fused, soxr.resample(samples, 39690, 16000)) > 60


def test_each_speed_is_drawn():
    lengths = [len(one) for one in mapped(np.zeros((300, 990), np.float32), [ops.RandomSpeed()])]
    values, counts = np.unique(lengths, return_counts=True)
    assert values.tolist() == [900, 990, 1100]
    assert counts.min() > 70


def test_slices():
    runs = {tuple(ops.RandomSlice(3)(np.arange(5), seed).tolist()) for seed in range(50)}
    assert runs == {(0, 1, 2), (1, 2, 3), (2, 3, 4)}
    assert_array_equal(ops.RandomSlice(9)(np.eye(4)), np.eye(4))


@pytest.mark.parametrize(
    ("kind", "rate"),
    [
        *((kind, rate) for kind in KINDS for rate in (16000, 48000)),
        *((EXACT, one) for one in RATES),
    ],
)
def test_a_slice_after_the_decoder_is_a_slice_of_the_whole(kind, rate):
    files = [encode(voice(seconds, rate, 2), rate, kind) for seconds in (2, 0.1)] * 6
    for ahead in [ops.DecodeAudio(channels=2)], [ops.DecodeAudio(), ops.RandomSpeed()]:
        fused = mapped(files, [*ahead, ops.RandomSlice(4000)])
        apart = mapped(files, [*ahead, ops.Cast("float32"), ops.RandomSlice(4000)])
        for one, other in zip(fused, apart, strict=True):
            assert_array_equal(one, other, strict=True)


def test_a_slice_of_a_flac_does_not_decode_the_rest():
    file = bytearray(encode(voice(20), kind="FLAC PCM_16"))
    file[20_000:20_040] = bytes(40)
    slices = fl.from_rows([bytes(file)] * 20, seed=0).map(ops.DecodeAudio(), ops.RandomSlice(100))
    assert len(list(slices.skip_errors())) > 12
    with pytest.raises(errors.DataLossError):
        ops.DecodeAudio()(bytes(file))


@pytest.mark.parametrize("bands", [80, 128])
def test_whisper_s_features(speech, bands):
    extract = pytest.importorskip("transformers").WhisperFeatureExtractor(bands)
    long = np.resize(speech, 490_000)
    for samples in speech, speech[:150], speech[:0], 0 * speech, long, long[:479_900]:
        (expected,) = extract(samples, sampling_rate=16000).input_features
        assert_allclose(ops.LogMel.whisper(bands)(samples), expected.T, 0, 1e-3)
    for samples in speech, speech[:480]:
        (expected,) = extract(samples, sampling_rate=16000, padding="longest").input_features
        assert_allclose(ops.LogMel.whisper(bands, None)(samples), expected.T, 0, 1e-3)


@pytest.mark.parametrize(
    ("bands", "snip_edges", "high"), [(80, True, 0), (80, False, -400), (23, False, 7000)]
)
def test_kaldi_s_features(speech, bands, snip_edges, high):
    kaldi = pytest.importorskip("kaldi_native_fbank")
    options = kaldi.FbankOptions()
    options.frame_opts.dither, options.frame_opts.snip_edges = 0, snip_edges
    options.mel_opts.num_bins, options.mel_opts.high_freq = bands, high
    for samples in speech, 0 * speech, *(speech[:size] for size in (79, 80, 399, 400, 560)):
        bank = kaldi.OnlineFbank(options)
        bank.accept_waveform(16000, samples.tolist())
        bank.input_finished()
        expected = np.reshape(list(map(bank.get_frame, range(bank.num_frames_ready))), (-1, bands))
        assert_allclose(ops.LogMel.kaldi(bands, snip_edges, high)(samples), expected, 0, 1e-3)


def test_every_cpu_gives_the_same_bytes():
    file = encode(voice(1, 44100), 44100, "WAV PCM_24")
    results = set()
    try:
        for level in range(3):
            _native.limit_cpu_level(level)
            samples = ops.RandomSpeed([0.937])(ops.DecodeAudio()(file))
            features = ops.LogMel.whisper()(samples), ops.LogMel.kaldi()(samples)
            results.add(b"".join(one.tobytes() for one in (samples, *features)))
    finally:
        _native.limit_cpu_level(2)
    assert len(results) == 1


def test_masks_are_runs_of_every_width_up_to_the_widest():
    features = np.arange(1, 201, dtype=np.float32).reshape(20, 10)
    widths = set()
    for seed in range(300):
        masked = ops.SpecAugment(1, 3, 1, 5)(features, seed)
        frames, bands = (masked == 0).all(1), (masked == 0).all(0)
        assert_array_equal(masked, np.where(frames[:, None] | bands, 0, features))
        assert all((np.diff(np.flatnonzero(run)) == 1).all() for run in (frames, bands))
        widths.add((bands.sum(), frames.sum()))
    assert widths == {(band, frame) for band in range(4) for frame in range(6)}


def test_masks_of_the_mean_on_a_short_clip():
    features = np.random.default_rng(0).normal(3, 1, (7, 80)).astype(np.float32)
    masked = ops.SpecAugment(value="mean")(features, 1)
    assert_allclose(np.unique(masked[masked != features]), [features.mean()], rtol=1e-6)


def test_after_a_batch_each_row_is_a_sound_with_draws_of_its_own():
    file = encode(voice())
    batches = fl.from_rows([file] * 4, seed=0).batch(4).map(ops.DecodeAudio(), ops.LogMel.kaldi())
    (plain,), (masked,) = batches, batches.map(ops.SpecAugment(frames=10))
    assert_array_equal(plain, [ops.LogMel.kaldi()(read(file))] * 4)
    assert len({row.tobytes() for row in masked}) == 4


def buckets_of(files, **options):
    return (
        fl.from_rows({"audio": files}, seed=0)
        .map(ops.Duration(), key="audio", into="seconds")
        .map(ops.DecodeAudio(), ops.RandomSpeed(), key="audio")
        .bucket_by_length("seconds", [0.25], max_total=0.8, **options)
    )


def test_buckets_by_duration_resume():
    assert_resumes(buckets_of([encode(voice(n / 10), kind=KINDS[n]) for n in (1, 4, 2, 3)] * 3))


@pytest.mark.parametrize("remainder", ["drop", "pad"])
def test_the_ranks_divide_each_batch_of_buckets(remainder):
    files = [encode(voice(0.1 + n % 7 / 25, seed=n)) for n in range(23)]
    batches = buckets_of(files, multiple_of=2, remainder=remainder)
    ranks = [batches.split_batches(rank, 2) for rank in range(2)]
    for whole, *shares in zip(batches, *ranks, strict=True):
        for key in whole.keys() - {"audio"}:
            assert_array_equal(np.concatenate([share[key] for share in shares]), whole[key])
        rows = [np.trim_zeros(row, "b") for share in shares for row in share["audio"]]
        for row, expected in zip(rows, whole["audio"], strict=True):
            assert_array_equal(row, np.trim_zeros(expected, "b"))
    with ranks[0].start() as feed:
        next(feed)
        state = feed.state_dict()
    assert run(ranks[1], state=state) == run(ranks[1])[1:]
    assert run(batches.split_batches(0, 1), state=state) == run(batches)[1:]


def test_skipping_cut_files_ahead_of_buckets():
    files = [encode(voice(0.2)), encode(voice(0.2))[:999], encode(voice(0.3))]
    timed = fl.from_rows({"audio": files}).map(ops.Duration(), key="audio", into="seconds")
    (batch,) = (
        timed.skip_errors().map(ops.DecodeAudio(), key="audio").bucket_by_length("seconds", [], 4)
    )
    assert batch["audio"].shape == (2, 4800)


@pytest.mark.parametrize("divide", [fl.Stream.shard, fl.Stream.split_batches])
def test_buckets_decode_only_what_is_delivered(monkeypatch, divide):
    pytest.importorskip("av")
    decoded = []

    class Containers:
        duration = staticmethod(lambda file: 0.2 * (1 + file.read(1)[0] % 2))

        @staticmethod
        def decode_sound(file):
            decoded.append(number := file.read(1)[0])
            yield np.full((1000, 1), number, np.float32), 16000

    def delivered(feed):
        return sorted(round(row[400]) for batch in feed for row in batch["audio"])

    monkeypatch.setitem(sys.modules, "feedline._media.containers", Containers)
    files = [bytes([number]) for number in range(48)]
    share = divide(buckets_of(files, multiple_of=2, remainder="drop"), 1, 2)
    with share.start() as feed:
        rows = delivered([next(feed), next(feed)])
        state = feed.state_dict()
        rest = delivered(feed)
    assert sorted(decoded) == sorted(rows + rest)
    assert 0 < len(rest) < len(decoded) < 32
    decoded.clear()
    assert delivered(share.start(state=state)) == rest == sorted(decoded)


@pytest.mark.parametrize(
    ("op", "value", "message"),
    [
        (ops.LogMel.whisper(), np.zeros((8, 8, 3), np.uint8), "expected float samples"),
        (ops.LogMel.kaldi(), np.zeros(800, np.int16), "expected float samples"),
        (ops.LogMel.kaldi(), np.zeros((800, 2)), "one channel"),
        (ops.LogMel.whisper(), np.full(800, np.nan), "NaN"),
        (ops.RandomSpeed([0.9]), np.zeros((1, 800)), "with time first"),
        (ops.RandomSpeed(), b"RIFF", "as from DecodeAudio"),
        (ops.SpecAugment(), np.zeros(800), "as from LogMel"),
        (ops.RandomSlice(3), b"RIFF", "an array to slice"),
    ],
)
def test_wrong_input(op, value, message):
    with pytest.raises(errors.InvalidArgumentError, match=message):
        op(value)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: ops.DecodeAudio(16), "rate"),
        (lambda: ops.DecodeAudio(channels=-1), "channels"),
        (lambda: ops.RandomSpeed([]), "factors"),
        (lambda: ops.RandomSpeed([0]), "factors"),
        (lambda: ops.RandomSlice(0), "length"),
        (lambda: ops.LogMel(80), "LogMel.whisper"),
        (lambda: ops.LogMel.whisper(seconds=0), "seconds"),
        (lambda: ops.LogMel.kaldi(high=10), "high"),
        (lambda: ops.SpecAugment(value="median"), "value"),
    ],
)
def test_wrong_arguments(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_features_pickle_and_print_as_they_were_made():
    for op in ops.LogMel.whisper(128, None), ops.LogMel.kaldi(high=-400):
        assert pickle.loads(pickle.dumps(op)) == op == eval(repr(op), {"LogMel": ops.LogMel})


@pytest.mark.parametrize("rate", [None, 48000])
def test_features_refuse_sound_of_another_rate(rate):
    rows, decode, features = fl.from_rows({"a": [b""]}), ops.DecodeAudio(rate), ops.LogMel.kaldi()
    decoded = rows.map(decode, key="a", into="b").shuffle(2).map(len, key="a").filter(len)
    with pytest.raises(ValueError, match="rate=16000"):
        rows.map(decode, ops.RandomSpeed(), features, key="a")
    with pytest.raises(ValueError, match="rate=16000"):
        decoded.map(features, key="b")
    decoded.map(lambda samples: samples[::3], features, key="b")
