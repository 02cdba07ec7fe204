"""Generating, loading, unpacking and checking data sets."""

import shutil
import zipfile
from functools import partial

import pandas as pd
import pytest
from support.tables import labels_csv, rfcx_tables, write

import callmark

SIZES = [0.25, 1, 10]


@pytest.fixture
def time_writing(measure, tmp_path):
    """Times `function(folder)`, for a folder that isn't there yet."""
    folder = tmp_path / "new"

    def run(feature, size, function, peer="", slow=False):
        measure(feature, size, partial(function, folder), peer, slow, partial(shutil.rmtree, folder, True))
        shutil.rmtree(folder)

    return run


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("name", ["generate_dcase", "generate_rfcx", "generate_survey"])
def test_generating_a_demo(time_writing, name, size):
    generate = partial(getattr(callmark, name), seed=72, size=size)
    time_writing(f"`{name}`", f"demo size {size}", generate, slow=size > 1)


@pytest.mark.parametrize("minutes", [0.5, 5, 50])
def test_generating_audio(time_writing, tmp_path, minutes):
    write(
        tmp_path / "labels" / "a.csv", labels_csv([(at, at + 0.3) for at in range(0, int(60 * minutes), 4)])
    )
    generate = partial(callmark.generate_audio, tmp_path / "labels")
    time_writing("`generate_audio`", f"{minutes} min at 44.1 kHz", generate, slow=minutes > 5)


@pytest.fixture(scope="module", params=SIZES)
def archive(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("archive")
    callmark.generate_dcase(folder / "set", 73, request.param)
    with zipfile.ZipFile(folder / "set.zip", "w", zipfile.ZIP_DEFLATED) as file:
        for path in (folder / "set").rglob("*.wav"):
            file.write(path, path.relative_to(folder))
    return f"{(folder / 'set.zip').stat().st_size / 1e6:.0f} MB of zip", folder / "set.zip"


@pytest.mark.parametrize("peer", ["", "shutil"])
def test_fetching_from_an_archive(time_writing, archive, peer):
    size, path = archive
    unpack = (
        partial(shutil.unpack_archive, path) if peer else partial(callmark.fetch, "rfcx", archives=[path])
    )
    time_writing("`fetch`, from an archive", size, unpack, peer)


def test_verifying(measure, archive, tmp_path):
    folder = callmark.fetch("rfcx", tmp_path / "set", archives=[archive[1]])
    measure("`verify`", archive[0], lambda: callmark.verify(folder))


def test_splicing_a_sparse_set(time_writing):
    callmark.demo_folder("demo-dcase")
    time_writing(
        "`generate_sparse`", "from the demo", partial(callmark.generate_sparse, "demo-dcase"), slow=True
    )


@pytest.mark.parametrize("peer", ["", "pandas"])
@pytest.mark.parametrize("count", [20, 200, 2_000])
def test_loading_a_detection_set(measure, tmp_path, count, peer):
    for index in range(count):
        write(write(tmp_path / "A" / f"{index}.csv", labels_csv()).with_suffix(".wav"), b"")
    load = (lambda folder: list(map(pd.read_csv, folder.rglob("*.csv")))) if peer else callmark.load_dataset
    measure("`load_dataset`, detection", f"{count:,} recordings", lambda: load(tmp_path), peer)


@pytest.mark.parametrize("count", [470, 4_700, 47_000])
def test_loading_a_classification_set_and_drawing_its_folds(measure, tmp_path, count):
    data, forget = rfcx_tables(tmp_path, count), lambda: shutil.rmtree(callmark.cache_folder("folds"))
    load = partial(callmark.load_dataset, data)
    measure("`load_dataset`, with folds", f"{count:,} recordings", load, slow=count > 470, setup=forget)
