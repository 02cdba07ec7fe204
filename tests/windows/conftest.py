"""These tests need Windows' Python. `make test-windows` runs them under Wine."""

import ctypes
import os
import sys

import pytest

collect_ignore = []
if sys.platform != "win32":
    collect_ignore += ["test_commands.py", "test_files.py", "test_processes.py"]
if not os.environ.get("CALLMARK_TEST_WINE"):
    collect_ignore += ["test_across_systems.py"]


@pytest.fixture(scope="session", autouse=True)
def desktop():
    """Wine starts its desktop on first use, and that would hold the pipes of a command open."""
    if sys.platform == "win32":
        ctypes.windll.user32.GetDesktopWindow()


@pytest.fixture
def home(tmp_path, monkeypatch):
    """The working folder. Its name has a space, and letters outside Windows' Western code page."""
    folder = tmp_path / "Łąka 鳥"
    folder.mkdir()
    monkeypatch.chdir(folder)
    return folder
