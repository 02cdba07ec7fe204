"""Ranks, intervals and Top for the lines of a leaderboard. A line has a value for each of its metrics."""

import math
from collections.abc import Sequence
from typing import Any

from callmark.metrics import Bootstrap, far_behind
from callmark.tracks.track import AnyTrack

Line = dict[str, Any]


def add_ranks(track: AnyTrack, lines: Sequence[Line], column: str) -> None:
    """Give a `rank` to each of the `lines` that has a value in `column`. Equal lines share one."""
    lower_is_better = {metric.name for metric in track.metrics if not metric.higher_is_better}
    signs = {name: 1 if name in lower_is_better else -1 for name in (column, track.tie_breaker) if name}
    rankable = [line for line in lines if not math.isnan(line.get(column, math.nan))]
    # Rounding makes the mean of three equal seeds tie with one of them.
    orders = [[round(line[name], 12) * sign for name, sign in signs.items()] for line in rankable]
    for line, order in zip(rankable, orders, strict=True):
        line["rank"] = 1 + sum(other < order for other in orders)


def add_intervals(
    track: AnyTrack, lines: Sequence[Line], bootstrap: Bootstrap, positions: Sequence[Sequence[int]]
) -> None:
    """Give each line its headline's interval and `like_best`. `positions` has its runs in `bootstrap`.

    `like_best` is None, shown as undecided, for a line that is far behind and yet can't be ruled out.
    """
    headline = track.metrics[0].name
    intervals = [bootstrap.interval(runs) for runs in positions]
    could_be_best = bootstrap.top(positions)
    undecided = could_be_best & far_behind([interval.estimate for interval in intervals])
    for line, interval, is_top, is_undecided in zip(lines, intervals, could_be_best, undecided, strict=True):
        line |= {f"{headline}_low": interval.low, f"{headline}_high": interval.high}
        line["like_best"] = None if is_undecided else bool(is_top)
