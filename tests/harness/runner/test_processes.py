"""No process outlives its unit or its run, with forks as on Linux and without them as on macOS."""

import subprocess
import sys

import pytest
from support.runs import COMMAND, detection_set, is_running, seeded_system, wait_until

import callmark


def test_without_forks_a_crash_leaves_no_child_and_the_worker_goes_on(tmp_path, monkeypatch, without_reports):
    monkeypatch.setattr("callmark.runner.processes.CAN_FORK", False)
    more = """
    import subprocess
    if audio.name == "r0.wav":
        Path(__file__).with_name("pid").write_text(str(subprocess.Popen(["sleep", "600"]).pid))
        os._exit(3)
    """
    data, system = detection_set(tmp_path / "set", 2), seeded_system(tmp_path, more)
    (run,) = callmark.run(data, system, jobs=1, out=tmp_path).failed
    assert [failure.error for failure in run.record.failures] == ["the worker died (exit code 3)"]
    wait_until(lambda: not is_running((tmp_path / "pid").read_text()), 10)


@pytest.mark.skipif(sys.platform != "linux", reason="only a worker that forks can watch its unit")
def test_a_unit_that_holds_the_interpreter_lock_ends_with_a_killed_run(tmp_path):
    more = """
    import ctypes
    sleep = ctypes.PyDLL(None).sleep
    Path(__file__).with_name(f"pid-{os.getpid()}").touch()
    sleep(60)
    """
    data, system = detection_set(tmp_path / "set", 1), seeded_system(tmp_path, more)
    with subprocess.Popen([*COMMAND, "run", data, "-s", system, "--out", tmp_path]) as run:
        wait_until(lambda: any(tmp_path.glob("pid-*")))
        run.kill()
    (marker,) = tmp_path.glob("pid-*")
    wait_until(lambda: not is_running(marker.name.removeprefix("pid-")), 10)
