"""Reading audio, and the signal processing that systems share."""

from functools import partial

import librosa
import numpy as np
import pytest
import soundfile

from callmark import Audio
from callmark.systems.parts.augmentation import augment_waveform, spec_augment
from callmark.systems.parts.decoding import decode
from callmark.systems.parts.mel import Mel
from callmark.systems.parts.noise import ReducedSpectrogram
from callmark.systems.parts.spectrogram import Stft
from callmark.systems.protonet.pcen import Pcen
from callmark.systems.template.correlation import SLIDE_BINS, Correlator

opensoundscape = partial(pytest.importorskip, "opensoundscape")
maad_sound = partial(pytest.importorskip, "maad.sound")

RATE, FRAMES_AT_ONCE = 32_000, 4096
STFT, MEL = Stft(512, 256), Mel(RATE, Stft(1024, 320), 96, 0, RATE / 2)


@pytest.fixture(scope="module", params=[0.5, 5, 50])
def recording(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("audio") / "noise.wav"
    samples = np.random.default_rng(11).integers(-3000, 3000, int(request.param * 60 * RATE), np.int16)
    for suffix in ".wav", ".flac", ".mp3":
        soundfile.write(path.with_suffix(suffix), samples, RATE)
    return f"{request.param} min at 32 kHz", path


def drain(blocks):
    for _ in blocks:
        pass


def in_blocks(frames, total):
    drain(frames(first, min(FRAMES_AT_ONCE, total - first)) for first in range(0, total, FRAMES_AT_ONCE))


def loaded(path):
    return librosa.load(path, sr=None)[0]


def librosas_stft(path):
    return np.abs(librosa.stft(loaded(path), n_fft=STFT.n_fft, hop_length=STFT.hop, pad_mode="reflect"))


def librosas_mel(path):
    return librosa.feature.melspectrogram(y=loaded(path), sr=RATE, n_fft=1024, hop_length=320, n_mels=96)


def our_frames(front_end):
    def work(path):
        audio = Audio.open(path)
        in_blocks(lambda *span: front_end.frames(audio, *span), MEL.frame_count(audio))

    return work


def our_noise_reduction(path):
    spectrogram = ReducedSpectrogram(Audio.open(path), STFT)
    in_blocks(spectrogram.frames, spectrogram.frame_count)


def librosas_noise_reduction(path):
    magnitudes = librosas_stft(path)
    return magnitudes - np.median(magnitudes, axis=1, keepdims=True) - np.median(magnitudes, axis=0)


OURS_AND_LIBROSAS = {
    "Read a WAV file": (lambda path: drain(Audio.open(path).blocks()), loaded),
    "Read a FLAC file": (
        lambda path: drain(Audio.open(path.with_suffix(".flac")).blocks()),
        lambda path: loaded(path.with_suffix(".flac")),
    ),
    "Read an MP3 file": (
        lambda path: drain(Audio.open(path.with_suffix(".mp3")).blocks()),
        lambda path: loaded(path.with_suffix(".mp3")),
    ),
    "Read and resample": (
        lambda path: drain(Audio.open(path).resampled(22_050).blocks()),
        lambda path: librosa.load(path, sr=22_050),
    ),
    "Read, STFT": (lambda path: drain(STFT.blocks(Audio.open(path))), librosas_stft),
    "Read, STFT, noise reduction": (our_noise_reduction, librosas_noise_reduction),
    "Read, mel bands": (our_frames(MEL), librosas_mel),
    "Read, mel bands, PCEN": (
        our_frames(Pcen(MEL, time_constant=40, lead=256, scale=2.0**31, power=0.5)),
        lambda path: librosa.pcen(librosas_mel(path) * 2.0**31, sr=RATE, hop_length=320),
    ),
}


@pytest.mark.parametrize("peer", ["", "librosa"])
@pytest.mark.parametrize("feature", OURS_AND_LIBROSAS)
def test_front_ends(measure, recording, feature, peer):
    size, path = recording
    measure(feature, size, lambda: OURS_AND_LIBROSAS[feature][bool(peer)](path), peer)


def opensoundscapes_stft(path):
    audio = opensoundscape().Audio.from_file(path)
    return opensoundscape().Spectrogram.from_audio(audio, window_samples=STFT.n_fft, overlap_samples=STFT.hop)


def maads_stft(path):
    samples, rate = maad_sound().load(str(path), detrend=False)
    return maad_sound().spectrogram(samples, rate, nperseg=STFT.n_fft, noverlap=STFT.hop)


FIELD_TOOLS = {
    ("Read a WAV file", "OpenSoundscape"): lambda path: opensoundscape().Audio.from_file(path),
    ("Read a WAV file", "scikit-maad"): lambda path: maad_sound().load(str(path), detrend=False),
    ("Read and resample", "OpenSoundscape"): lambda path: opensoundscape().Audio.from_file(path, 22_050),
    ("Read, STFT", "OpenSoundscape"): opensoundscapes_stft,
    ("Read, STFT", "scikit-maad"): maads_stft,
}


@pytest.mark.parametrize(("feature", "peer"), FIELD_TOOLS)
def test_the_fields_own_tools(measure, recording, feature, peer):
    size, path = recording
    measure(feature, size, lambda: FIELD_TOOLS[feature, peer](path), peer)


@pytest.mark.parametrize("peer", ["", "scikit-image"])
@pytest.mark.parametrize("count", [400, 4_000, 40_000])
def test_correlation(measure, count, peer):
    frames = np.random.default_rng(12).standard_normal((count, 401), np.float32)
    templates = [frames[first : first + 9 + first // 20] for first in range(0, 100, 20)]

    def theirs():
        match = pytest.importorskip("skimage.feature").match_template
        return [match(frames, template[:, SLIDE_BINS:-SLIDE_BINS]) for template in templates]

    work = theirs if peer else lambda: Correlator(templates).within(frames)
    measure("Correlate five templates", f"{count:,} x 401", work, peer, slow=bool(peer) and count > 4_000)


@pytest.mark.parametrize("seconds", [0.5, 5, 50])
def test_augmentation(measure, seconds):
    rng = np.random.default_rng(13)
    samples, frames = (
        rng.random(shape, np.float32) for shape in (int(48_000 * seconds), (int(94 * seconds), 224))
    )

    def work():
        rng = np.random.default_rng(0)
        return augment_waveform(samples, rng), spec_augment(frames, rng)

    measure("`augment_waveform`, `spec_augment`", f"{seconds} s at 48 kHz", work)


@pytest.mark.parametrize("count", [10_000, 100_000, 1_000_000])
def test_decoding(measure, count):
    probabilities = np.repeat(np.random.default_rng(14).random(count // 10) ** 4, 10)
    measure("`decode`", f"{count:,} frames", lambda: decode(probabilities, 0.01, 0, 0.5, 0.02, 0.05))
