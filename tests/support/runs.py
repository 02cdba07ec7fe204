"""Tiny data sets and systems, for tests of the runner."""

import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
import soundfile

RATE = 4000
CALLS = [(0.2 + 0.4 * index, 0.4 + 0.4 * index) for index in range(8)]
COMMAND = [sys.executable, "-m", "callmark"]

# Each unit leaves a line in `visits`, and its events depend on its seed.
SEEDED = """
import os, time
from pathlib import Path
import numpy as np
import callmark

class Seeded(callmark.Detector):
    pause: float = 0.0

    def learn(self, shots, seed):
        self.generator = np.random.default_rng(seed)

    def detect(self, audio, start):
        with Path(__file__).with_name("visits").open("a") as visits:
            print(audio.name, os.getpid(), file=visits)
        time.sleep(self.pause)
        # MORE
        return [(at, at + 0.2, self.generator.random()) for at in 2.2 + self.generator.random(3)]
"""


def write_recording(path, calls=CALLS, seed=0, marks=None, seconds=3.6):
    path.parent.mkdir(parents=True, exist_ok=True)
    samples = np.random.default_rng(seed).normal(0, 0.01, round(seconds * RATE))
    for start, end in calls:
        span = np.arange(round(start * RATE), round(end * RATE))
        samples[span] += 0.3 * np.sin(span * 1.3)
    soundfile.write(path, samples, RATE)
    rows = zip(calls, marks or ["POS"] * len(calls), strict=True)
    lines = [f"{path.name},{start:.3f},{end:.3f},{mark}\n" for (start, end), mark in rows]
    path.with_suffix(".csv").write_text("".join(["Audiofilename,Starttime,Endtime,Q\n", *lines]), "utf-8")


def detection_set(folder, count=3):
    for index in range(count):
        write_recording(folder / "AB"[index % 2] / f"r{index}.wav", seed=index)
    return folder


def classification_set(folder, count=10):
    """Each recording holds one of two species, and a rejected box of the other."""
    (folder / "train").mkdir(parents=True)
    (folder / "test").mkdir()
    header = "recording_id,species_id,songtype_id,t_min,f_min,t_max,f_max\n"
    confirmed, rejected, truth = [header], [header], ["recording_id,s0,s1\n"]
    for index in range(count + 2):
        species, name = index % 2, f"0{index}"
        samples = np.random.default_rng(index).normal(0, 0.01, 3 * RATE)
        samples[RATE : RATE + 1000] += 0.3 * np.sin(np.arange(1000) * (0.8, 2.0)[species])
        soundfile.write(folder / ("train" if index < count else "test") / f"{name}.flac", samples, RATE)
        if index < count:
            confirmed.append(f"{name},{species},1,1.0,300,1.25,1500\n")
            rejected.append(f"{name},{1 - species},1,1.0,300,1.3,1500\n")
            truth.append(f"{name},{1 - species},{species}\n")
    for name, lines in (("train_tp", confirmed), ("train_fp", rejected), ("recording_truth", truth)):
        (folder / f"{name}.csv").write_text("".join(lines))
    return folder


def seeded_system(folder, more="", name="seeded.py"):
    """`more` is code that runs in `detect`."""
    folder.mkdir(parents=True, exist_ok=True)
    extra = textwrap.indent(textwrap.dedent(more), " " * 8)
    (folder / name).write_text(SEEDED.replace("        # MORE", extra), encoding="utf-8")
    return folder / name


def visits(system):
    """The recordings searched since the last call."""
    path = system.with_name("visits")
    names = [line.split()[0] for line in path.read_text().splitlines()] if path.exists() else []
    path.unlink(missing_ok=True)
    return sorted(names)


def predictions(out):
    return {path.relative_to(out): path.read_bytes() for path in out.glob("results/*/*/seed-*/*.csv")}


def callmark_command(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, **options)


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.01)


def is_running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return bool(state.strip()) and not state.strip().startswith("Z")


REPOSITORY = Path(__file__).parents[2]
