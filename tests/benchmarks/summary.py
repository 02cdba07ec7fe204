"""The table of docs/performance.md, and the gaps to work on."""

from collections import defaultdict
from typing import NamedTuple

TITLES = ["Feature", "Input", "Time", "Memory", "Peer", "Its time", "Its memory", "Ratio"]
_LEAD_WANTED, _GROWTH_ALLOWED = 2, 12
_SMALLEST_BYTES = 1e6


class Cost(NamedTuple):
    seconds: float
    peak_bytes: float | None
    peer: str

    @property
    def cells(self):
        time = f"{self.seconds * 1e3:.3g} ms" if self.seconds < 0.9995 else f"{self.seconds:.3g} s"
        if self.peak_bytes is None:
            return [time, ""]
        return [time, "<1 MB" if self.peak_bytes < _SMALLEST_BYTES else f"{self.peak_bytes / 1e6:,.0f} MB"]


def _pairs(benchmarks):
    """By feature and then by size, in the order that they ran: our cost, and the fastest peer's or None."""
    costs = defaultdict(lambda: defaultdict(list))
    for one in benchmarks:
        info = one.extra_info
        for feature in info.get("features", ()) if one.stats else ():
            costs[feature][info["size"]].append(Cost(one.stats.min, info.get("peak_bytes"), info["peer"]))
    return {
        feature: {
            size: (ours, min((cost for cost in group if cost.peer), default=None))
            for size, group in sizes.items()
            for ours in group
            if not ours.peer
        }
        for feature, sizes in costs.items()
    }


def _ratio(ratio):
    return f"{ratio:.1f}x" if ratio < 9.95 else f"{ratio:,.0f}x"


def summary_lines(benchmarks):
    rows, behind, steep = [TITLES, ["---", "---", "--:", "--:", "---", "--:", "--:", "--:"]], [], []
    for feature, sizes in _pairs(benchmarks).items():
        for size, (ours, peer) in sizes.items():
            theirs = [""] * 4
            if peer:
                lead = peer.seconds / ours.seconds
                theirs = [peer.peer, *peer.cells, _ratio(lead)]
                behind += [(lead, f"{feature}, {size}")] if lead < _LEAD_WANTED else []
            rows.append([feature, size, *ours.cells, *theirs])
        if len(sizes) == 3:
            _, (usual, _), (large, _) = sizes.values()
            memory = (large.peak_bytes or 0) / max(usual.peak_bytes or 0, _SMALLEST_BYTES)
            growths = {"time": large.seconds / usual.seconds, "memory": memory}
            steep += [(by, f"{feature}, {what}") for what, by in growths.items() if by > _GROWTH_ALLOWED]
    yield from (f"| {' | '.join(cells)} |" for cells in rows)
    for title, gaps in (
        (f"Under {_LEAD_WANTED}x the peer, worst first:", sorted(behind)),
        (f"Over {_GROWTH_ALLOWED}x at ten times the usual size, worst first:", sorted(steep, reverse=True)),
    ):
        yield from ("", title, *(f"  {by:.2f}x  {name}" for by, name in gaps))
