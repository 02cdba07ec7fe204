"""The key, the cache, `--check` and the workflow."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import yaml
from support.challenges import commit, git

import callmark
from callmark.commands.challenge import scoring

WORKFLOW = Path(".github", "workflows", "challenge.yml")


def test_only_a_new_or_changed_file_is_scored_again(detection, monkeypatch):
    read, real = [], scoring.read_predictions
    monkeypatch.setattr(
        scoring, "read_predictions", lambda path, *rest: read.append(path) or real(path, *rest)
    )
    owls = detection.submit("owls", detection.predictions(0.5)) / "predictions.csv"
    callmark.publish_challenge(detection.folder)
    larks = detection.submit("larks", detection.predictions(0.8)) / "predictions.csv"
    callmark.publish_challenge(detection.folder)
    detection.predictions(0.6).to_csv(owls, index=False)
    callmark.publish_challenge(detection.folder)
    assert read == [owls, larks, owls]
    callmark.publish_challenge(detection.folder, check=True)


@pytest.mark.usefixtures("every_core")
def test_workers_give_the_same_board(detection, monkeypatch):
    for team in range(3):
        detection.submit(f"team{team}", detection.predictions(0.5, team))
    callmark.publish_challenge(detection.folder)
    monkeypatch.setattr(scoring, "_FEWEST_FILES_A_WORKER", 2)
    callmark.publish_challenge(detection.folder, check=True)


def test_check_finds_an_edited_score_and_an_unpublished_submission(detection):
    file = detection.board / "leaderboards" / "public.csv"
    original = file.read_text()
    file.write_text(original.replace("0.0", "0.9", 1))
    with pytest.raises(callmark.InputError, match=r"submissions: public\.csv"):
        callmark.publish_challenge(detection.folder, check=True)
    file.write_text(original)
    detection.submit("owls")
    with pytest.raises(callmark.InputError, match=r"public\.md"):
        callmark.publish_challenge(detection.folder, check=True)
    assert file.read_text() == original


def test_the_key_alone_gives_the_same_board_after_a_label_is_corrected(detection, tmp_path, monkeypatch):
    detection.submit("owls")
    before = callmark.publish_challenge(detection.folder).table
    labels = max((detection.secret / "public").rglob("*.csv"), key=lambda path: path.stat().st_size)
    pd.read_csv(labels)[:-1].to_csv(labels, index=False)
    assert callmark.publish_challenge(detection.folder).table["f"][0] < before["f"][0]
    clone = shutil.copytree(detection.board, tmp_path / "clone")
    monkeypatch.delenv("CALLMARK_KEY", raising=False)
    with pytest.raises(callmark.InputError, match="secret labels are needed"):
        callmark.publish_challenge(clone)
    monkeypatch.setenv("CALLMARK_KEY", (detection.secret / "key.txt").read_text())
    callmark.publish_challenge(clone, check=True)


def test_another_challenges_labels_or_key_are_refused(detection, untouched, tmp_path, monkeypatch):
    with pytest.raises(callmark.InputError, match="doesn't open"):
        callmark.publish_challenge(detection.board, secret=untouched("survey").secret)
    monkeypatch.setenv("CALLMARK_KEY", "not a key")
    with pytest.raises(callmark.InputError, match="CALLMARK_KEY doesn't open"):
        callmark.publish_challenge(shutil.copytree(detection.board, tmp_path / "clone"))


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_passes(detection):
    done = subprocess.run(["actionlint", WORKFLOW], cwd=detection.board, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_the_pull_requests_job_has_no_secret_and_no_script_has_an_expression(detection):
    workflow = yaml.safe_load((detection.board / WORKFLOW).read_text())
    assert "secrets" not in str(workflow["jobs"]["check"]) and "pull_request_target" not in str(workflow)
    assert workflow["permissions"] == {"contents": "read"} and "permissions" not in workflow["jobs"]["check"]
    assert not any("${{" in step.get("run", "") for job in workflow["jobs"].values() for step in job["steps"])


@pytest.mark.skipif(os.name == "nt", reason="The workflow runs in bash")
def test_the_workflows_commands_run_as_written(detection, tmp_path):
    """Clones stand in for the checkouts. pip installs the board's wheel alone, into a folder of its own."""
    jobs, site = yaml.safe_load((detection.board / WORKFLOW).read_text())["jobs"], tmp_path / "site"
    environment = os.environ | {"PIP_TARGET": str(site), "PIP_NO_DEPS": "1", "PIP_NO_INDEX": "1"}
    environment |= {"PIP_UPGRADE": "1", "PIP_COMPILE": "0", "PYTHONPATH": str(site)}
    (tmp_path / "pip").write_text(f'#!/bin/sh\nexec "{sys.executable}" -m pip "$@"\n')
    (tmp_path / "pip").chmod(0o755)
    environment["PATH"] = os.pathsep.join([str(site / "bin"), str(tmp_path), os.environ["PATH"]])

    def run_job(name, folder, **variables):
        for step in (step for step in jobs[name]["steps"] if "run" in step):
            own = environment | {key: variables[key] for key in step.get("env", {})}
            done = subprocess.run(
                ["bash", "-ec", step["run"]], cwd=folder, env=own, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    board, runner = detection.board, tmp_path / "runner"
    commit(board)
    git(tmp_path, "clone", board, runner / "base")
    git(board, "switch", "--create", "owls")
    detection.submit("owls")
    commit(board)
    git(board, "switch", "main")
    git(board, "merge", "--no-ff", "owls", "--message", "Merge")
    git(tmp_path, "clone", "--depth", "2", board.as_uri(), runner / "proposed")
    assert "submissions/owls: it is ready" in run_job("check", runner)
    assert (site / "callmark" / "metrics" / "__init__.py").is_file()

    git(tmp_path, "clone", "--bare", board, tmp_path / "origin")
    git(tmp_path, "clone", tmp_path / "origin", runner / "main")
    key = (detection.secret / "key.txt").read_text().strip()
    for flag, page in (("", "public"), ("--final", "final")):
        run_job("publish", runner / "main", CALLMARK_KEY=key, FINAL=flag)
        assert re.search(rb"\| 1 \| owls", git(tmp_path / "origin", "show", f"main:leaderboards/{page}.md"))
    assert git(runner / "main", "status", "--porcelain", "--ignored") == b""
