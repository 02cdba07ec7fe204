"""Each built-in system on each track as a whole command, on generated sets that nothing was tuned on."""

import pytest
from support.runs import callmark_command

import callmark

SEED = 71
GENERATORS = {"detection": callmark.generate_dcase, "classification": callmark.generate_rfcx}


@pytest.fixture(scope="module", params=[0.25, 1, 10])
def size(request):
    return request.param


@pytest.fixture(scope="module", params=GENERATORS)
def data(request, size, tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated") / request.param
    GENERATORS[request.param](folder, SEED, size)
    return folder


@pytest.mark.parametrize("system", [entry.name for entry in callmark.list_systems()])
def test_a_run_from_an_empty_cache(measure, benchmark, data, size, system, tmp_path, monkeypatch):
    monkeypatch.setenv("CALLMARK_CACHE", str(tmp_path / "cache"))

    def run():
        callmark_command("run", data, "-s", system, cwd=tmp_path, check=True)

    measure(f"callmark run -s {system}, {data.name}", f"demo size {size}", run, slow=True)
    (stored,) = callmark.open_results(tmp_path / "results")[0].systems[system]
    assert stored.record.status == "complete"
    benchmark.extra_info["peak_bytes"] = stored.record.peak_memory_bytes
