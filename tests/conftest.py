import compileall
import gc
import os
import sys
from pathlib import Path

import pytest

# `make test` already runs a test on every core, so more threads or workers in each only compete for them.
# A test that needs several workers passes `jobs`, or uses the fixture `every_core`.
ONE_CORE = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "PJRT_NPROC", "LOKY_MAX_CPU_COUNT")
# Without these, glibc returns each large array to the kernel and pays page faults for the next one.
KEEP_FREED_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}


def pytest_configure(config):
    """Prepare the environment that xdist's workers and the tests' subprocesses inherit."""
    if hasattr(config, "workerinput") or not config.getoption("numprocesses", None):
        return
    os.environ.update(dict.fromkeys(ONE_CORE, "1") | KEEP_FREED_MEMORY)
    # Outside commands start `python3`, which is otherwise often a version manager's slow shell script.
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    # Under PYTHONDONTWRITEBYTECODE, each of hundreds of subprocesses would compile callmark again.
    for folder in ("harness", "metrics", "systems"):
        compileall.compile_dir(config.rootpath / folder, quiet=1)


def pytest_collection_finish():
    """Spare each full garbage collection the objects of JAX, pandas and the other imported libraries."""
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def private_cache(request, tmp_path_factory):
    """An empty cache for this run. xdist's workers share it, so each demo and JAX program is made once."""
    own = tmp_path_factory.getbasetemp()
    shared = own.parent if hasattr(request.config, "workerinput") else own
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CALLMARK_CACHE", str(shared / "cache"))
        yield


@pytest.fixture
def every_core(monkeypatch):
    """Let callmark start its default number of workers, for tests in which they must run side by side."""
    monkeypatch.delenv("LOKY_MAX_CPU_COUNT", raising=False)


@pytest.fixture(scope="session")
def real_data():
    """The folder of real recordings and scoring cases."""
    if not os.environ.get("CALLMARK_TEST_DATA"):
        pytest.skip("CALLMARK_TEST_DATA does not name the folder of real data")
    return Path(os.environ["CALLMARK_TEST_DATA"]).resolve()


@pytest.fixture
def without_reports(monkeypatch):
    """Drawing leaderboards takes longer than the tiny runs of tests that aren't about them."""
    monkeypatch.setattr("callmark.commands.run.benchmark.report", lambda results: [])
    monkeypatch.setattr("callmark.commands.run.benchmark.terminal_text", lambda results, sets: "")
