"""Names, paths and replacements that must work on every operating system."""

import ntpath
from pathlib import Path, PureWindowsPath

import pytest

from callmark.contract.digests import sorted_paths
from callmark.formats import files
from callmark.formats.files import relative_path, safe_name, write_whole


@pytest.mark.parametrize("device", ["CON", "nul", "Aux.wav", "COM1.a.b", "lpt²", "prn."])
def test_no_name_is_a_windows_device(device):
    assert safe_name(device).startswith("_")


def test_names_hold_nothing_that_windows_forbids_and_stay_apart():
    texts = [*(f"a{sign}b" for sign in ':?*"<>|/\\\0'), "a-b", "a-b.", "a-b ", "CON", "_CON"]
    names = list(map(safe_name, texts))
    assert len(set(names)) == len(texts)
    assert all(name.replace("-", "").replace("_", "").isalnum() for name in names)


@pytest.mark.parametrize("name", ["condor", "auxiliary.wav", "COM10", "鳥"])
def test_a_harmless_name_is_kept(name):
    assert safe_name(name) == name


def test_stored_windows_paths_have_forward_slashes_even_across_drives(monkeypatch):
    monkeypatch.setattr(files, "Path", PureWindowsPath)
    monkeypatch.setattr(files, "os", type("os", (), {"path": ntpath}))
    assert relative_path(r"C:\data\set\a.wav", r"C:\work") == "../data/set/a.wav"
    assert relative_path(r"D:\set\a.wav", r"C:\work") == "D:/set/a.wav"


def test_windows_paths_sort_as_on_linux():
    assert list(map(str, sorted_paths(map(PureWindowsPath, ["a", "B"])))) == ["B", "a"]


def test_a_file_that_stays_open_is_named_and_kept(tmp_path, monkeypatch):
    def refuse(source, target):
        error = PermissionError(13, "Access is denied")
        error.winerror = 5
        raise error

    write_whole(tmp_path / "table.csv", "old")
    monkeypatch.setattr(Path, "replace", refuse)
    monkeypatch.setattr(files, "_SECONDS_TO_WAIT_FOR_READERS", 0.01)
    with pytest.raises(PermissionError, match=r"table\.csv is open in another program"):
        write_whole(tmp_path / "table.csv", "new")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
