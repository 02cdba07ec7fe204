"""Benchmarks pair callmark with a peer by group: see `measure`."""

import tracemalloc

import pytest


@pytest.fixture
def measure(benchmark):
    """`measure(feature, size, function, peer="")` times a call, and records its peak of traced memory.

    Calls with the same feature and size form a group; name the peer in those that don't time callmark.
    Pass `slow=True` for a call that takes seconds: it runs once, and its memory isn't traced.
    """

    def run(feature, size, function, peer="", slow=False):
        benchmark.group = f"{feature}: {size}"
        benchmark.extra_info.update(feature=feature, size=size, peer=peer)
        if slow:
            return benchmark.pedantic(function, rounds=1)
        tracemalloc.start()
        function()
        benchmark.extra_info["peak_bytes"] = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return benchmark.pedantic(function, rounds=3)

    return run
