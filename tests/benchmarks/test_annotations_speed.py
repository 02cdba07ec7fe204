"""Reading annotation tables, and folders of recordings with their tables."""

from functools import partial

import numpy as np
import pytest
import soundfile
from support.challenges import RAVEN_HEADER
from support.tables import write

import callmark


def raven_table(path, count):
    rows = (f"{at + 1}\t{at}\t{at}.5\t500\t900\towl{at % 3}\n" for at in range(count))
    return write(path, "".join([RAVEN_HEADER, *rows]))


def opensoundscapes_reader():
    return partial(
        pytest.importorskip("opensoundscape").BoxedAnnotations.from_raven_files,
        annotation_column="Annotation",
    )


@pytest.mark.parametrize("peer", ["", "OpenSoundscape"])
@pytest.mark.parametrize("count", [200, 2_000, 20_000])
def test_a_raven_table(measure, tmp_path, count, peer):
    path = raven_table(tmp_path / "t.txt", count)
    read = opensoundscapes_reader() if peer else callmark.read_annotations
    measure("`read_annotations`, Raven", f"{count:,} rows", lambda: read(path), peer)


@pytest.mark.parametrize("peer", ["", "scikit-maad"])
@pytest.mark.parametrize("count", [200, 2_000, 20_000])
def test_audacity_labels(measure, tmp_path, count, peer):
    path = write(tmp_path / "t.txt", "".join(f"{at}\t{at}.5\towl\n\\\t500\t900\n" for at in range(count)))
    read = pytest.importorskip("maad.util").read_audacity_annot if peer else callmark.read_annotations
    measure("`read_annotations`, Audacity", f"{count:,} rows", lambda: read(path), peer)


@pytest.mark.parametrize("peer", ["", "OpenSoundscape"])
@pytest.mark.parametrize("count", [20, 200, 2_000])
def test_a_labelled_folder(measure, tmp_path, count, peer):
    """The peer only reads the tables. callmark also opens each recording, to check its labels."""
    recordings = [tmp_path / f"r{index}.wav" for index in range(count)]
    for index, path in enumerate(recordings):
        soundfile.write(path, np.random.default_rng(index).normal(0, 0.01, 20_000), 1000)
    tables = [raven_table(path.with_suffix(".Table.1.selections.txt"), 18) for path in recordings]
    load = partial(callmark.load_dataset, tmp_path)
    if peer:
        load = partial(opensoundscapes_reader(), tables, audio_files=recordings)
    measure("`load_dataset`, Raven tables", f"{count:,} recordings", load, peer, slow=count > 200)
