import numpy as np
import pytest

from callmark import Audio
from callmark.systems.parts.noise import ReducedSpectrogram
from callmark.systems.parts.spectrogram import Stft


def hum(samples):
    noise = np.random.default_rng(0).normal(0, 0.1, samples)
    return Audio.from_array(noise + 0.3 * np.sin(0.7 * np.arange(samples)), 8000)


@pytest.mark.parametrize("samples", [1, 50, 20_000, 20_016])
@pytest.mark.parametrize("n_fft", [64, 66, 67])
def test_both_medians_come_from_the_original_magnitudes(samples, n_fft):
    audio, stft = hum(samples), Stft(n_fft, 16)
    magnitudes = stft.frames(audio, 0, stft.frame_count(audio))
    expected = magnitudes - np.median(magnitudes, axis=0) - np.median(magnitudes, axis=1, keepdims=True)
    found = np.vstack([block for _, block in ReducedSpectrogram(audio, stft).blocks()])
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_recording_past_the_limit_takes_its_floor_from_evenly_spaced_frames():
    audio, stft = hum(160_000), Stft(64, 16)
    exact = ReducedSpectrogram(audio, stft)
    sampled = ReducedSpectrogram(audio, stft, exact_values=300_000)
    every_ninth = stft.frames(audio, 0, exact.frame_count)[::9]
    np.testing.assert_allclose(sampled.floor, np.median(every_ninth, axis=0), rtol=1e-5)
    np.testing.assert_allclose(
        sampled.frames(70, 9) + sampled.floor, exact.frames(70, 9) + exact.floor, atol=1e-5
    )


def test_a_span_past_either_end_agrees_with_the_frames_inside():
    spectrogram = ReducedSpectrogram(hum(2000), Stft(64, 16))
    count = spectrogram.frame_count
    np.testing.assert_allclose(
        spectrogram.frames(-5, count + 10)[5:-5], spectrogram.frames(0, count), atol=1e-5
    )
