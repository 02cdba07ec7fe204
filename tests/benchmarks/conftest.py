"""Benchmarks pair callmark with a peer by group: see `measure`."""

import math
import tracemalloc
from collections import defaultdict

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


def _seconds(seconds):
    return f"{seconds * 1e3:.3g} ms" if seconds < 1 else f"{seconds:.3g} s"


def pytest_terminal_summary(terminalreporter, config):
    """The table of docs/performance.md, with the smallest lead over the fastest peer first."""
    groups = defaultdict(list)
    for one in config._benchmarksession.benchmarks:
        if one.stats and "feature" in one.extra_info:
            groups[one.extra_info["feature"], one.extra_info["size"]].append(one)
    rows = []
    for (feature, size), group in groups.items():
        group.sort(key=lambda one: one.stats.min)
        ours, peer = (
            next((one for one in group if bool(one.extra_info["peer"]) == side), None)
            for side in (False, True)
        )
        if ours:
            ratio = peer.stats.min / ours.stats.min if peer else math.inf
            theirs = [peer.extra_info["peer"], *_costs(peer), f"{ratio:.3g}x"] if peer else [""] * 4
            rows.append((ratio, [feature, size, *_costs(ours), *theirs]))
    header = [["Feature", "Input", "Time", "Memory", "Peer", "Its time", "Its memory", "Ratio"], ["---"] * 8]
    for cells in [*header, *(cells for _, cells in sorted(rows, key=lambda row: row[0]))]:
        terminalreporter.write_line(f"| {' | '.join(cells)} |")


def _costs(one):
    peak = one.extra_info.get("peak_bytes")
    return _seconds(one.stats.min), "" if peak is None else f"{peak / 1e6:,.{int(peak < 1e7)}f} MB"
