from types import SimpleNamespace

import numpy as np
import pytest
import soundfile

from callmark.commands.detect import unlabelled
from callmark.commands.detect.project.clips import open_clip

RATE = 1000


def sampled_seconds(folder, lengths):
    """The length of each clip in the sample of recordings with these lengths."""
    paths = [folder / f"{index}.wav" for index in range(len(lengths))]
    for index, (path, seconds) in enumerate(zip(paths, lengths, strict=True)):
        soundfile.write(path, np.random.default_rng(index).normal(0, 0.1, seconds * RATE), RATE)
    project = SimpleNamespace(files=folder / "project")
    return [
        open_clip(project.files, clip).duration for clip in unlabelled.sample_of(project, paths, 0, 0.2, None)
    ]


def test_a_small_folder_is_sampled_whole_however_unequal_its_recordings(tmp_path):
    clips = sampled_seconds(tmp_path, [3] * 20 + [300])
    assert sum(clips) == pytest.approx(360)
    assert max(clips) == pytest.approx(30)


def test_the_sample_of_a_large_folder_is_bounded(tmp_path):
    assert sampled_seconds(tmp_path, [3600] * 2) == pytest.approx([30] * 80)
