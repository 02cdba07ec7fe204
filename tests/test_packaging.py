"""Other installs than the editable one: the three top folders must arrive as one package, with its data."""

import os
import shutil
import subprocess
import sys
import sysconfig

import pytest
from support.runs import REPOSITORY

PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-index", "--no-deps", "--no-build-isolation"]


def as_wheel(source):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", source / "dist", source], check=True)
    return next((source / "dist").glob("*.whl"))


def as_git_url(source):
    git = [
        "git",
        "-C",
        source,
        "-c",
        "user.name=a",
        "-c",
        "user.email=a@example.org",
        "-c",
        "commit.gpgsign=false",
    ]
    for step in (["init"], ["add", "."], ["commit", "--message", "a"]):
        subprocess.run([*git, *step], check=True, capture_output=True)
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [as_wheel, as_git_url])
def test_an_install_runs_the_demo_beside_a_users_own_metrics_module(tmp_path, package):
    source, site, home = tmp_path / "source", tmp_path / "site-packages", tmp_path / "home"
    for folder in ("harness", "metrics", "systems"):
        shutil.copytree(REPOSITORY / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md"):
        shutil.copy(REPOSITORY / file, source)
    subprocess.run([*PIP, "install", *OFFLINE, "--no-compile", "--target", site, package(source)], check=True)
    shipped = {path.relative_to(source / "harness") for path in (source / "harness").rglob("*.*")}
    assert [path for path in shipped if not (site / "callmark" / path).exists()] == []

    home.mkdir()
    (home / "metrics.py").write_text("raise SystemExit('the wrong metrics')")
    script = (
        f"import callmark, callmark.metrics as m; assert m.__file__.startswith({str(site)!r});"
        "print(callmark.run('demo-dcase', [callmark.new('mine'), 'template']).failed)"
    )
    # -S leaves out the editable install's import hook.
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join([str(site), sysconfig.get_path("purelib")])}
    assert subprocess.check_output([sys.executable, "-S", "-c", script], cwd=home, env=environment) == b"[]\n"
    assert "template" in (home / "leaderboards" / "demo-dcase.md").read_text()
