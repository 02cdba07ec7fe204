"""`detect` on a folder."""

import numpy as np
import pytest
import soundfile
from support.runs import callmark_command
from support.tables import write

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
    examples = ["--examples", folder / "examples.txt", "--from", folder / "0.wav"]

    def search():
        callmark_command("detect", folder, *examples, cwd=tmp_path, check=True)

    if is_repeat:
        search()
    measure("`callmark detect`" + ", repeated" * is_repeat, size, search, slow=not is_repeat)
