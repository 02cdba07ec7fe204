"""`detect` on a folder, and the unpacking and checking that `data fetch` and `data verify` do."""

import shutil
import zipfile
from itertools import count

import numpy as np
import pytest
import soundfile
from support.tables import write

from callmark.detecting.search import detect
from callmark.downloads.fetching import fetch
from callmark.downloads.manifest import verify

RATE = 22_050


@pytest.fixture(scope="module", params=[1, 10, 100])
def night(request, tmp_path_factory):
    """Recordings of a minute, each with a chirp every five seconds."""
    folder, random = tmp_path_factory.mktemp("night"), np.random.default_rng(7)
    seconds = np.arange(60 * RATE) / RATE % 5 - 1
    chirps = 0.1 * np.sin(2 * np.pi * (2000 + 3000 * seconds) * seconds) * ((seconds > 0) & (seconds < 0.3))
    for index in range(request.param):
        soundfile.write(folder / f"{index}.wav", chirps + random.normal(0, 0.03, len(chirps)), RATE)
    write(folder / "examples.txt", "".join(f"{start}\t{start}.3\tchirp\n" for start in (1, 11, 21, 31, 41)))
    return f"{request.param} min", folder


@pytest.mark.parametrize("is_repeat", [False, True])
def test_detect(measure, night, tmp_path, is_repeat):
    size, folder = night

    def search():
        return detect(folder, folder / "examples.txt", folder / "0.wav", out=tmp_path, jobs=1)

    if is_repeat:
        search()
    measure("detect, repeated" if is_repeat else "detect", size, search, slow=not is_repeat)


@pytest.fixture
def archive(night, tmp_path):
    with zipfile.ZipFile(tmp_path / "set.zip", "w") as file:
        for path in night[1].glob("*.wav"):
            file.write(path, f"train/{path.name}")
    return tmp_path / "set.zip"


@pytest.mark.parametrize("peer", ["", "shutil.unpack_archive"])
def test_fetching_from_an_archive(measure, night, archive, tmp_path, peer):
    folders = (tmp_path / str(number) for number in count())
    unpack = shutil.unpack_archive if peer else lambda path, folder: fetch("rfcx", folder, archives=[path])
    measure("data fetch --archive", night[0], lambda: unpack(archive, next(folders)), peer)


def test_verifying(measure, night, archive, tmp_path):
    folder = fetch("rfcx", tmp_path / "set", archives=[archive])
    measure("data verify", night[0], lambda: verify(folder))
