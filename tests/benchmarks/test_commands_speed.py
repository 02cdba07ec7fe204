"""The runner's own cost, its use of two cores, and the commands that do no signal processing."""

import itertools

import pytest
from support.runs import callmark_command, detection_set, seeded_system

import callmark

IDLE = "return [(2.2, 2.4)]"
BUSY = "sum(range(120_000_000))"


def command(*arguments, **options):
    return lambda: callmark_command(*arguments, check=True, **options)


@pytest.mark.parametrize("arguments", ["--help", "systems", "data list"])
def test_starting(measure, arguments):
    measure(f"`callmark {arguments}`", "", command(*arguments.split()))


def test_writing_a_system(measure, tmp_path):
    names = (f"mine{number}" for number in itertools.count())
    measure("`callmark new`", "", lambda: command("new", next(names), cwd=tmp_path)())


def test_checking_a_system(measure, tmp_path):
    measure("`callmark check`", "the starter", command("check", callmark.new("mine", folder=tmp_path)))


def test_a_first_run(measure, tmp_path, monkeypatch):
    monkeypatch.setenv("CALLMARK_CACHE", str(tmp_path / "cache"))
    system = callmark.new("mine", folder=tmp_path)
    run = command("run", "-s", system, "-s", "template", cwd=tmp_path)
    measure("`run -s mine.py -s template`", "three demos, empty cache", run, slow=True)


@pytest.mark.parametrize("count", [20, 200, 2_000])
@pytest.mark.parametrize("repeat", [False, True])
def test_the_harness_cost(measure, tmp_path, count, repeat):
    data, system = detection_set(tmp_path / "set", count), seeded_system(tmp_path, IDLE)
    run = command("run", data, "-s", system, "--reuse", cwd=tmp_path)
    if repeat:
        run()
    feature = "`run`, repeated" if repeat else "`run`, an idle system"
    measure(feature, f"{count:,} recordings", run, slow=True)


@pytest.mark.parametrize("jobs", [1, 2])
def test_two_workers(measure, tmp_path, jobs):
    data, system = detection_set(tmp_path / "set", 24), seeded_system(tmp_path, BUSY)
    run = command("run", data, "-s", system, "--jobs", jobs, cwd=tmp_path)
    measure(f"`run --jobs {jobs}`", "24 busy units", run, slow=True)


@pytest.mark.parametrize("count", [20, 200, 2_000])
def test_adding_a_submission(measure, tmp_path, count):
    data = detection_set(tmp_path / "set", count)
    lines = (f"r{index}.wav,{2 + at / 10},{2.2 + at / 10}\n" for index in range(count) for at in range(10))
    (tmp_path / "p.csv").write_text("".join(["Audiofilename,Starttime,Endtime\n", *lines]))
    add = command("add", "p.csv", data, "--name", "theirs", cwd=tmp_path)
    measure("`callmark add`", f"{count:,} recordings", add, slow=True)
