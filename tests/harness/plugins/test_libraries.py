import subprocess
import sys


def test_telling_pythons_own_files_needs_no_sysconfig_after_import():
    """On Python 3.15, sysconfig reads the environment, which would make a worker's tracer recurse."""
    lines = "import os, sysconfig, callmark.plugins.libraries as libraries", "sysconfig.get_path = None"
    check = "assert libraries.is_installed(os.__file__) and not libraries.is_installed('mine.py')"
    subprocess.run([sys.executable, "-c", "\n".join([*lines, check])], check=True)
