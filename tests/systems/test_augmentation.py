import numpy as np
import pytest

from callmark.systems.parts import augmentation

TONE = np.sin(np.arange(2**15) * 0.3).astype(np.float32)


def octave_gains(noise):
    power = np.abs(np.fft.rfft(noise)) ** 2
    return np.diff(10 * np.log10([power[2**octave : 2 ** (octave + 1)].sum() for octave in range(9, 14)]))


@pytest.mark.parametrize(("make", "gain"), [(augmentation.gaussian_noise, 3), (augmentation.pink_noise, 0)])
def test_white_noise_doubles_in_each_octave_and_pink_noise_stays_level(make, gain):
    np.testing.assert_allclose(octave_gains(make(2**15, np.random.default_rng(0))), gain, atol=0.6)


@pytest.mark.parametrize("snr", [-5, 0, 20])
def test_noise_is_added_at_the_ratio_asked_for(snr):
    noise = augmentation.pink_noise(len(TONE), np.random.default_rng(0))
    added = augmentation.with_noise(TONE, noise, snr) - TONE
    assert 10 * np.log10(np.mean(TONE**2) / np.mean(added**2)) == pytest.approx(snr, abs=0.01)


def test_shift_and_gain_use_their_range_and_stay_inside_it():
    click, rng = np.zeros(1000, np.float32), np.random.default_rng(0)
    click[500] = 1
    copies = np.array([augmentation.augment_waveform(click, rng, snr_db=(90, 90)) for _ in range(200)])
    shifts, gains = copies.argmax(axis=1) - 500, 20 * np.log10(copies.max(axis=1))
    assert -100 <= shifts.min() < -90 < 90 < shifts.max() <= 100
    assert -6.01 < gains.min() < -5.5 < 5.5 < gains.max() < 6.01


@pytest.mark.parametrize("count", [1, 2, 1001])
def test_silence_stays_silent(count):
    rng = np.random.default_rng(0)
    assert not any(augmentation.augment_waveform(np.zeros(count, np.float32), rng).any() for _ in range(6))


def test_a_time_warp_moves_one_frame_and_keeps_the_ends():
    warped = augmentation.time_warped(np.arange(101, dtype=np.float32)[:, None], frame=40, destination=50)
    assert warped[[0, 25, 50, 75, 100], 0].tolist() == [0, 20, 40, 70, 100]


def test_masks_cover_whole_frames_and_bands_and_leave_the_input_alone():
    frames = np.random.default_rng(0).random((200, 100), np.float32)
    before = frames.copy()
    masked = augmentation.spec_augment(frames, np.random.default_rng(1), longest_warp=0)
    changed = ~np.isclose(masked, frames, atol=1e-5)
    in_time, in_frequency = changed.mean(axis=1) > 0.9, changed.mean(axis=0) > 0.9
    assert 0 < in_time.sum() <= 40
    assert 0 < in_frequency.sum() <= 20
    assert not changed[~in_time][:, ~in_frequency].any()
    np.testing.assert_array_equal(frames, before)
