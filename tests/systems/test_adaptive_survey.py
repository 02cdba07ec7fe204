from dataclasses import replace

import numpy as np
import pytest
from support.chirps import RATE, recording, spans

from callmark import Audio, Shots
from callmark.contract.joining import join_shots, verdict_shots
from callmark.metrics import event_counts
from callmark.systems.adaptive import Adaptive
from callmark.systems.adaptive.survey import frontend
from callmark.systems.adaptive.survey.fast_filters import FastTextureFilters
from callmark.systems.adaptive.survey.frontend import BLOCK_STEPS, FrontEnd
from callmark.systems.adaptive.survey.graph import NeighbourGraph
from callmark.systems.adaptive.survey.metric import Metric
from callmark.systems.adaptive.survey.sample import sample_blocks
from callmark.systems.adaptive.textures import GABOR_CHANNELS, MEL_BANDS, TextureFilters
from callmark.systems.parts.mel import Mel
from callmark.systems.parts.spectrogram import Stft

STARTS = 0.5 + 1.1 * np.arange(6)


def examples(count=5, speed=1):
    audio = recording({"rise": STARTS}, 8, speed=speed)
    return Shots(audio, spans(STARTS[:count]) / speed, gaps_are_empty=False)


def folder(count, calls, speed=1):
    sounds = {"rise": calls, "fall": [2.5, 6], "low": [4]}
    return [recording(sounds, 8, seed, speed=speed) for seed in range(1, count + 1)]


def learnt(shots, recordings):
    detector = Adaptive()
    detector.learn(replace(shots, unlabelled=recordings), 0)
    return detector


def finds(detector, audio, calls):
    return event_counts(calls, detector.detect(audio, 0).predicted, shots=0).f == 1


@pytest.mark.parametrize(("count", "speed"), [(5, 1), (1, 1), (5, 60)])
def test_it_finds_the_call_in_the_one_recording_that_has_it(count, speed):
    others, (present,) = folder(6, [], speed), folder(1, [1, 5], speed)
    detector = learnt(examples(count, speed), [*others, present])
    assert finds(detector, present, spans([1, 5]) / speed)
    assert not any(len(detector.detect(audio, 0).predicted) for audio in others)


@pytest.mark.parametrize("size", [2, 30])
@pytest.mark.parametrize("calls", [[], [0.5, 1.5, 3.2, 5, 7]])
def test_the_threshold_holds_whether_the_call_is_in_no_recording_or_in_all(size, calls):
    recordings = folder(size, calls)
    detector = learnt(examples(), recordings)
    for audio in recordings:
        np.testing.assert_allclose(detector.detect(audio, 0).predicted, spans(calls), atol=0.07)


def test_recordings_of_other_rates_and_of_no_sound_are_searched():
    recordings = [folder(1, [1, 5])[0].resampled(rate) for rate in (5000, 22_050)]
    empty = [Audio.from_array(np.zeros(length), RATE) for length in (3, 4 * RATE)]
    detector = learnt(examples(), recordings + empty)
    assert all(finds(detector, audio, spans([1, 5])) for audio in recordings)
    assert not any(len(detector.detect(audio, 0).predicted) for audio in empty)


def test_an_unreadable_file_in_the_folder_does_not_stop_the_learning(tmp_path):
    (tmp_path / "broken.wav").write_text("no audio")
    (audio,) = folder(1, [1])
    assert finds(learnt(examples(), [Audio.open(tmp_path / "broken.wav"), audio]), audio, spans([1]))


def test_a_long_low_call_is_found_at_a_high_rate():
    def slowed(starts, seed):
        samples = recording({"rise": starts, "fall": [0.1]}, 3, seed).read()
        return Audio.from_array(samples, RATE // 20).resampled(16_000)

    starts, other = [0.6, 1.3, 2.2], slowed([1.5], 1)
    shots = Shots(
        slowed(starts, 0), 20 * spans(starts), gaps_are_empty=False, bands=np.tile([40, 110], (3, 1))
    )
    assert finds(learnt(shots, [other]), other, 20 * spans([1.5]))


def test_a_call_across_two_blocks_is_found_once():
    edge = BLOCK_STEPS * FrontEnd.for_call(RATE, 0.2, 2000).step_seconds
    audio = recording({"rise": [edge - 0.1, 2 * edge - 0.02]}, 2 * edge + 1, seed=3)
    assert finds(learnt(examples(), [audio]), audio, spans([edge - 0.1, 2 * edge - 0.02]))


def test_verdicts_change_the_scores_of_stored_features():
    shots, recordings = examples(), folder(4, [1])
    detector = learnt(shots, recordings)
    stored = detector.detect(recordings[0], 0)
    np.testing.assert_allclose(detector.rescore(stored.features), stored.scores)

    def after(verdict):
        verdicts = [part for audio in recordings[1:] for part in verdict_shots(audio, *verdict)]
        return learnt(join_shots([shots, *verdicts]), recordings)

    assert after((spans([1]), [False])).rescore(stored.features).max() < stored.scores.max()
    with_falls = after((spans([2.5]), [True]))
    found = with_falls.detect(recordings[0], 0)
    assert finds(with_falls, recordings[0], spans([1, 2.5, 6]))
    assert stored.features[stored.scores.argmax()].tolist() in found.features.tolist()


def test_the_sample_of_a_folder_is_bounded():
    front_end, audio = FrontEnd(RATE, Stft(64, 32)), Audio.from_array(np.zeros(60 * RATE), RATE)
    counts = [
        len(list(sample_blocks(front_end, [audio] * size, np.random.default_rng(0)))) for size in (2, 20_000)
    ]
    assert counts[0] == 2 * front_end.block_count(audio)
    assert counts[1] < 100


def test_a_second_target_computes_no_textures(monkeypatch):
    (audio,) = folder(1, [1])
    falls = Shots(audio, spans([2.5, 6]), gaps_are_empty=False)
    first, second = learnt(examples(), []), learnt(falls, [])
    other = recording({"rise": [1], "fall": [3]}, 5, seed=77)
    assert finds(first, other, spans([1]))
    monkeypatch.delattr(frontend.FrontEnd, "compute_block")
    assert finds(second, other, spans([3]))


def plain_and_fast_textures(audio, first, steps):
    mel = Mel(RATE, Stft(256, 128), MEL_BANDS, 0, RATE / 2)
    return [kind(mel, 100).textures(audio, first, steps) for kind in (TextureFilters, FastTextureFilters)]


@pytest.mark.parametrize("steps", [20, 32, 75])
def test_the_fast_filters_give_the_plain_ones_textures(steps):
    plain, fast = plain_and_fast_textures(recording({"rise": np.arange(0.1, 7, 0.4)}, 8), 7, steps)
    np.testing.assert_allclose(fast, plain, rtol=1e-3, atol=1e-2)


def test_the_fast_filters_skip_steady_noise_but_not_a_faint_whistle():
    samples = np.random.default_rng(5).normal(size=100 * RATE)
    # 6 dB under the noise.
    samples[10 * RATE : 11 * RATE] += 0.7 * np.sin(2 * np.pi * 0.2 * np.arange(RATE))
    steps_per_second = RATE / 512
    plain, fast = plain_and_fast_textures(Audio.from_array(samples, RATE), 0, int(100 * steps_per_second))
    whistle = np.s_[:GABOR_CHANNELS, int(10 * steps_per_second) : int(11 * steps_per_second)]
    np.testing.assert_allclose(fast[whistle], plain[whistle], rtol=1e-3, atol=1e-2)
    assert fast[:GABOR_CHANNELS].any(axis=(0, 2)).mean() < 0.3


def test_the_metric_plays_down_what_differs_between_cuts_of_one_sound():
    rng, sounds = np.random.default_rng(0), np.array([[0, 4], [1, 3], [8, 12], [9, 11]])
    blocks = []
    for _ in range(60):
        features = np.zeros((4, 4), np.float32)
        features[:, 0], features[:, 1] = rng.normal(size=4), rng.normal(size=2).repeat(2)
        blocks.append((sounds, features))
    metric = Metric(blocks, np.zeros((0, 4), np.float32), 1.0, rng)
    of_the_cut, of_the_sound, of_the_length, _ = np.linalg.norm(metric(np.eye(4, dtype=np.float32)), axis=1)
    assert of_the_cut < of_the_sound / 5
    assert of_the_length == 1


def test_the_graph_lifts_a_sound_among_calls_and_lowers_a_look_alike():
    kinds = np.array([[0, 0], [9, 0], [0, 9]], np.float32)
    blocks = [(np.array([[0, 1], [2, 3]]), kinds[:2])] * 200
    graph = NeighbourGraph(blocks, [np.array([0.5, 0.0], np.float32)] * 200, 1.0)
    among_calls, among_others, alone = graph.smoothed(kinds, np.full(3, 0.2, np.float32))
    assert among_calls > 0.4
    assert 0.1 <= among_others < 0.15
    assert alone == pytest.approx(0.2)


def test_learning_from_digital_silence_finds_nothing():
    silence = Audio.from_array(np.zeros(4 * RATE), RATE)
    detector = learnt(Shots(silence, spans([1]), gaps_are_empty=False), [silence])
    assert not len(detector.detect(silence, 0).times)
