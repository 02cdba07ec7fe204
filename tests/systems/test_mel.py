import librosa
import numpy as np
import pytest

from callmark import Audio
from callmark.systems.parts.mel import Mel, mel_filters
from callmark.systems.parts.spectrogram import Stft


@pytest.fixture
def noise():
    return Audio.from_array(np.random.default_rng(0).normal(0, 0.1, 22050), 22050)


@pytest.mark.parametrize(
    ("rate", "n_fft", "bands", "low", "high"), [(22050, 1024, 128, 0, 11025), (48000, 4096, 224, 84, 15056)]
)
def test_filters_equal_librosas(rate, n_fft, bands, low, high):
    expected = librosa.filters.mel(sr=rate, n_fft=n_fft, n_mels=bands, fmin=low, fmax=high)
    np.testing.assert_allclose(mel_filters(rate, n_fft, bands, low, high).T, expected, atol=1e-7)


def test_no_band_is_empty_when_bands_outnumber_bins():
    assert (mel_filters(500_000, 64, 128, 0, 250_000).sum(axis=0) > 0).all()


def test_frames_equal_librosas(noise):
    mel = Mel(22050, Stft(1024, 256), 128, 0, 11025)
    expected = librosa.feature.melspectrogram(
        y=noise.read(), sr=22050, n_fft=1024, hop_length=256, pad_mode="reflect"
    )
    np.testing.assert_allclose(mel.frames(noise, 0, mel.frame_count(noise)).T, expected, rtol=1e-3)


def test_frames_beyond_the_ends_are_mirrored(noise):
    mel = Mel(22050, Stft(256, 128), 16, 0, 11025)
    whole = mel.frames(noise, 0, mel.frame_count(noise))
    padded = np.pad(whole, ((400, 400), (0, 0)), mode="reflect")
    np.testing.assert_allclose(mel.frames(noise, -400, len(padded)), padded, rtol=1e-5)


def test_a_long_hop_keeps_a_click_between_frame_centres():
    samples = np.zeros(16000)
    samples[4400] = 1
    power = Mel(8000, Stft(128, 64), 8, 0, 4000, averaged=15).frames(Audio.from_array(samples, 8000), 0, 16)
    assert np.flatnonzero(power.sum(axis=1)).tolist() == [round(4400 / 960)]
