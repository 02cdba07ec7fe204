"""Benchmarks pair callmark with its peers by feature and size: see `measure`."""

import os
import timeit
from functools import partial
from pathlib import Path

import pytest
from benchmarks.memory import peak_memory
from benchmarks.summary import summary_lines
from support.runs import callmark_command


@pytest.fixture
def measure(benchmark):
    """`measure(feature, size, function, peer="")` records a call's time and peak memory.

    A feature's three sizes are a small one, the usual one and ten times that. Name the peer in the calls that
    don't time callmark; one of those may stand for a list of features. A `slow` call runs once, and `setup`
    runs before each call, untimed.
    """

    def run(feature, size, function, peer="", slow=False, setup=lambda: None):
        features = [feature] if isinstance(feature, str) else feature
        benchmark.group = f"{features[0]}: {size}"
        benchmark.extra_info.update(features=features, size=size, peer=peer)
        report = partial(benchmark.extra_info.__setitem__, "peak_bytes")
        setup()
        if slow:
            with peak_memory(report, every=0.1):
                return benchmark.pedantic(function)
        function()
        setup()
        with peak_memory(report, every=0.002):
            seconds = timeit.timeit(function, number=1)
        return benchmark.pedantic(function, setup=setup, rounds=5 if seconds < 1 else 1)

    return run


@pytest.fixture(params=["command", "function"])
def measure_either(request, measure):
    """Times a job once: as the command with these `arguments`, or else as its Python `function`."""

    def run(name, size, arguments, function, detail=""):
        if request.param == "command":
            name, function = f"callmark {name}", partial(callmark_command, *arguments, check=True)
        measure(f"`{name}`" + f", {detail}" * bool(detail), size, function, slow=True)

    return run


@pytest.fixture
def organisers():
    """A checkout of c4dm/dcase-few-shot-bioacoustic."""
    if not os.environ.get("CALLMARK_ORGANISERS_CODE"):
        pytest.skip("CALLMARK_ORGANISERS_CODE does not name the organisers' repository")
    return Path(os.environ["CALLMARK_ORGANISERS_CODE"])


@pytest.fixture(params=["", "PyTorch"])
def build(request):
    """Empty for callmark's own build of a network, and else the peer's name."""
    if request.param:
        pytest.importorskip("torch")
    return request.param


def pytest_terminal_summary(terminalreporter, config):
    for line in summary_lines(config._benchmarksession.benchmarks):
        terminalreporter.write_line(line)
