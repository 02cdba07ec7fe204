"""Workers on Windows: they start, are isolated, time out, and end with the run."""

import ctypes
import signal
import subprocess
import tempfile
from pathlib import Path

import psutil
import pytest
from support.runs import COMMAND, detection_set, predictions, seeded_system, visits, wait_until
from support.windows import succeeds

import callmark

pytestmark = pytest.mark.usefixtures("without_reports")

# The grandchild's parent ends at once, so no list of children has it. The pattern never lets go of the GIL.
HANGS = """
import re, subprocess, sys
if audio.name == "r2.wav" and Path(__file__).with_name("faulty").exists():
    start = "import subprocess, sys; print(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid)"
    sleep = [sys.executable, "-c", "import time; time.sleep(600)"]
    orphan = int(subprocess.check_output([sys.executable, "-c", start, *sleep]))
    Path(__file__).with_name(f"pids-{os.getpid()}-{orphan}").touch()
    re.match("(a+)+b", "a" * 99)
"""


def hanging_system(folder):
    (folder / "faulty").touch()
    return seeded_system(folder, HANGS)


def assert_hung_processes_end(folder):
    (marker,) = folder.glob("pids-*")
    pids = {int(pid) for pid in marker.name.split("-")[1:]}
    wait_until(lambda: not pids & set(psutil.pids()), 10)


def test_adaptive_and_a_plug_in_run_on_two_workers(home):
    data, system = detection_set(home / "set", 4), seeded_system(home)
    printed = succeeds("run", data, "-s", "adaptive", "-s", system, "--jobs", 2)
    runs = callmark.open_results("results")[0].runs
    assert [(run.record.label, run.record.status) for run in runs] == [
        ("adaptive", "complete"),
        ("seeded", "complete"),
    ]
    assert all(run.record.label in printed and run.record.peak_memory_bytes > 2e7 for run in runs)
    assert len({line.split()[1] for line in (home / "visits").read_text().splitlines()}) == 4
    # What Python itself loads is no input of a system.
    assert [name for name in runs[1].record.inputs if name.endswith(".pyd")] == []


def test_units_share_no_memory_scratch_files_or_log(home):
    more = """
    import tempfile
    np.leftovers = getattr(np, "leftovers", 0) + 1
    tempfile.mkstemp()
    print("heard 鳥 in", audio.name)
    return [(2.1, 2.2 + np.leftovers / 10 + len(os.listdir(tempfile.gettempdir())) / 100)]
    """
    (run,) = callmark.run(detection_set(home / "set", 2), seeded_system(home, more), jobs=1).runs
    assert run.predictions()["Endtime"].tolist() == [2.31, 2.31]
    assert (run.folder / "logs" / "r1.log").read_bytes() == "heard 鳥 in r1.wav\n".encode()


def test_a_time_out_ends_the_unit_with_all_that_it_started(home):
    data = detection_set(home / "set", 4)
    (run,) = callmark.run(data, hanging_system(home), jobs=1, timeout=10).failed
    (failure,) = run.record.failures
    assert "time-out" in failure.error
    assert "in detect" in (run.folder / failure.log).read_text(encoding="utf-8")
    assert set(run.predictions()["Audiofilename"]) == {"r0.wav", "r1.wav", "r3.wav"}
    assert_hung_processes_end(home)


def test_a_crash_costs_one_unit(home):
    more = "if audio.name == 'r0.wav': import ctypes; ctypes.windll.kernel32.ExitProcess(0xC0000005)"
    (run,) = callmark.run(detection_set(home / "set", 2), seeded_system(home, more), jobs=1).failed
    assert [one.error for one in run.record.failures] == ["the worker died (Windows error 0xC0000005)"]


def test_a_killed_run_leaves_no_process_and_resumes(home):
    data, system = detection_set(home / "set", 3), hanging_system(home)
    process = subprocess.Popen([*COMMAND, "run", data, "-s", system, "--jobs", "2"])
    wait_until(lambda: any(home.glob("pids-*")) and len(list(home.glob("results/.work/units/*.unf*"))) == 2)
    workers = {worker.pid for worker in psutil.Process(process.pid).children()}
    process.kill()
    process.wait()
    assert_hung_processes_end(home)
    wait_until(lambda: not workers & set(psutil.pids()), 10)

    visits(system)
    (home / "faulty").unlink()
    assert not callmark.run(data, system, reuse=True).failed
    assert visits(system) == ["r2.wav"]
    assert list(Path(tempfile.gettempdir()).glob("callmark-worker-*")) == []
    callmark.run(data, system, out="unbroken")
    assert predictions(home) == predictions(home / "unbroken") != {}


def test_ctrl_c_ends_a_run_that_waits_for_a_unit(home):
    data, system = detection_set(home / "set", 3), hanging_system(home)
    # The run gets a console of its own, so that the key doesn't reach these tests.
    ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)
    process = subprocess.Popen(
        [*COMMAND, "run", data, "-s", system],
        creationflags=subprocess.CREATE_NO_WINDOW,
        stderr=subprocess.PIPE,
    )
    try:
        wait_until(lambda: any(home.glob("pids-*")))
        press = (
            "import ctypes; kernel = ctypes.windll.kernel32; kernel.FreeConsole(); "
            f"kernel.AttachConsole({process.pid}); "
            f"kernel.GenerateConsoleCtrlEvent({signal.CTRL_C_EVENT:d}, 0)"
        )
        subprocess.run([COMMAND[0], "-c", press], capture_output=True)
        assert b"Aborted" in process.communicate(timeout=20)[1]
    finally:
        process.kill()
    assert_hung_processes_end(home)
