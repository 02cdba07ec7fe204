"""Making a challenge, checking a submission, and publishing many large ones."""

import numpy as np
import pandas as pd
import pytest
import soundfile
from support.challenges import TRACKS, Hosted, raven_folder
from support.runs import callmark_command

import callmark

EVENTS, RATE = 20_000, 1000


def large_challenge(folder, track):
    """Five species in 80 recordings of ten minutes or, for 20,000 scores, 25 in 1,600 short ones."""
    recordings, seconds, species, calls = (1600, 2, 25, 1) if track == "classification" else (80, 600, 5, 300)
    generator, boxes = np.random.default_rng(0), []
    (folder / "data").mkdir()
    for index in range(recordings):
        path, label = folder / "data" / f"r{index}.wav", f"bird{index % species}"
        soundfile.write(path, generator.normal(0, 0.01, seconds * RATE), RATE)
        starts = ((np.arange(calls) + generator.random(calls) / 2) * seconds / calls).round(3)
        path.with_suffix(".txt").write_text("".join(f"{at}\t{at + 0.5}\t{label}\n" for at in starts))
        boxes += [(path.stem, label, at, at + 0.5) for at in starts]
    table = pd.DataFrame(boxes, columns=["recording", "species", "start", "end"])
    return Hosted.new(folder / "data", table, folder / "marsh", track)


def submit(hosted, teams):
    """Each team has a skill of its own, and its own scores."""
    files = [hosted.predictions(skill, seed) for seed, skill in enumerate(np.linspace(0.2, 0.8, 10))]
    for team in teams:
        generator, table = np.random.default_rng(team), files[team % len(files)]
        if hosted.track == "classification":
            table = table.set_index("recording_id")
            table = (table + generator.random(table.shape)).round(4).reset_index()
        else:
            table = table.sample(EVENTS, replace=True, random_state=team).sort_index()
            table = table.assign(Score=generator.random(EVENTS).round(4))
            table[["Starttime", "Endtime"]] += generator.random((EVENTS, 1)) / 4
        hosted.submit(f"team{team}", table.round(4))


@pytest.mark.parametrize("track", TRACKS)
@pytest.mark.parametrize("count", [5, 50, 500])
@pytest.mark.parametrize("one_more", [False, True])
def test_publishing(measure, tmp_path, track, count, one_more):
    hosted = large_challenge(tmp_path, track)
    submit(hosted, range(count))

    def publish():
        callmark_command("challenge", "publish", hosted.board, "--final", check=True)

    if one_more:
        publish()
        submit(hosted, [count])
    feature = f"`challenge publish`, {track}" + ", one more" * one_more
    measure(feature, f"{count} files of 20,000 events or scores", publish, slow=True)


@pytest.mark.parametrize("count", [15, 70, 700])
def test_making_a_challenge(measure_either, tmp_path, count):
    data, out = tmp_path / "data", tmp_path / "marsh"
    raven_folder(data, each=count * 4 // 15, empty=count // 5)
    arguments = ["challenge", "new", data, "--out", out]
    measure_either(
        "challenge new", f"{count:,} recordings", arguments, lambda: callmark.new_challenge(data, out)
    )


@pytest.mark.parametrize("count", [2_000, 20_000, 200_000])
def test_checking_a_submission(measure_either, tmp_path, count):
    hosted = large_challenge(tmp_path, "detection")
    events = hosted.predictions(0.5).sample(count, replace=True, random_state=0).sort_index()
    events[["Starttime", "Endtime"]] += np.random.default_rng(0).random((count, 1)) / 4
    folder = hosted.submit("team", events.round(4))
    arguments = ["challenge", "check", folder]
    measure_either(
        "challenge check", f"{count:,} events", arguments, lambda: callmark.check_submission(folder)
    )
