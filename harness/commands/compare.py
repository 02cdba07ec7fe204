"""`compare`: whether two systems really differ, and in which recordings."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from callmark.contract.errors import InputError
from callmark.formats.tables.writing import aligned
from callmark.metrics import Interval
from callmark.reports.cells import percent, points
from callmark.reports.opening import locked_results
from callmark.reports.rows import BoardRow, all_scores, run_positions, scored_rows
from callmark.reports.terminal import set_title


@dataclass(frozen=True)
class Comparison:
    """Two systems on one data set. Every difference is first minus second, as a ratio.

    Attributes:
        difference: That of the headline, with its 95% interval.
        plain_difference: That of the plain mean F, on a track that has one.
        parts: Both systems' scores by subset, species or target.
        recordings: Each recording's `share` of the difference, with those that cause it first.
        better: The name of the row that beats the other in the paired test behind Top, if either does.
    """

    data: str
    first: str
    second: str
    metric: str
    scores: tuple[Interval, Interval]
    difference: Interval
    plain_difference: Interval | None
    parts: pd.DataFrame
    recordings: pd.DataFrame
    note: str
    better: str | None

    @property
    def is_real(self) -> bool:
        """Whether the paired test tells the two rows apart."""
        return self.better is not None

    def _verdict(self) -> str:
        if self.better is None:
            return "These data can't tell them apart."
        worse, sign = (self.second, 1) if self.better == self.first else (self.first, -1)
        if sign * self.difference.estimate < 0:
            return f"{self.better} is better than {worse}, whose higher {self.metric} rests on a few calls."
        return f"{self.better} is better than {worse}."

    def as_text(self, most_recordings: int = 10) -> str:
        """What `callmark compare` prints, in percent."""
        rows = [[self.data, self.metric, "95% interval"]]
        for name, one in zip((f"A: {self.first}", f"B: {self.second}"), self.scores, strict=True):
            rows.append([name, percent(one.estimate), f"{percent(one.low)} to {percent(one.high)}"])
        for name, gap in ("A - B", self.difference), ("A - B, plain mean", self.plain_difference):
            if gap is not None:
                rows.append([name, points(gap.estimate), f"{points(gap.low)} to {points(gap.high)}"])
        parts = [[str(name), percent(a), percent(b), points(a - b)] for name, (a, b) in self.parts.iterrows()]
        causes = [
            [*map(str, cells), points(share)]
            for *cells, share in self.recordings.head(most_recordings).itertuples(index=False)
        ]
        titles = list(self.recordings.columns)
        tables = [
            aligned(rows),
            aligned([[self._verdict()], [self.note]]),
            aligned([[str(self.parts.index.name), "A", "B", "A - B"], *parts]) if parts else "",
            aligned([titles, *causes], titles.index("recording") + 1) if causes else "",
        ]
        return "\n\n".join(filter(None, tables))


def _parts(first: BoardRow, second: BoardRow) -> pd.DataFrame:
    means = pd.DataFrame({"first": first.by_seed.mean(), "second": second.by_seed.mean()})
    if not first.data.track.breakdowns:
        return means.iloc[:0].rename_axis("part")
    breakdown = first.data.track.breakdowns[0]
    parts = means[means.index.str.startswith(f"{breakdown.name}:")].dropna()
    return parts.rename(lambda name: name.partition(":")[2]).rename_axis(breakdown.part)


def _compare(first: BoardRow, second: BoardRow) -> Comparison:
    track, labels, pair = first.data.track, first.data.labels, [first, second]
    bootstrap, plain = (
        track.bootstrap(labels, all_scores(pair)),
        track.tie_breaker_bootstrap(labels, all_scores(pair)),
    )
    if bootstrap is None:
        raise InputError(f"{first.data.stored.folder.name} has no intervals to compare rows by.")
    a, b = run_positions(pair)
    if first is second:
        b = a
    difference = bootstrap.difference(a, b)
    shares, note = track.explain_difference(labels, first.scores, second.scores)
    shares = shares[shares["share"] != 0].sort_values(
        "share", ascending=difference.estimate < 0, kind="stable"
    )
    notes = [track.resampling_note(labels), note]
    notes += [f"{row.label} is marked as {row.currency}." for row in pair if not row.is_current]
    better = first.label if bootstrap.beats(a, b) else second.label if bootstrap.beats(b, a) else None
    return Comparison(
        data=set_title(first.data.stored),
        first=first.label,
        second=second.label,
        metric=track.metrics[0].title,
        scores=(bootstrap.interval(a), bootstrap.interval(b)),
        difference=difference,
        plain_difference=None if plain is None else plain.difference(a, b),
        parts=_parts(first, second),
        recordings=shares.reset_index(),
        note=" ".join(filter(None, notes)),
        better=better,
    )


def compare(
    first: str, second: str, results: str | Path = "results", *, data: str | Path | None = None
) -> list[Comparison]:
    """Compare two leaderboard rows on the same recordings.

    Args:
        first, second: The rows' names, or what was passed to `-s`.
        results: The results folder.
        data: One stored data set; by default, each that has both rows.

    Returns:
        A comparison for each data set.
    """
    with locked_results(results, data) as sets:
        return [_compare(*pair) for pair in scored_rows(sets, [first, second])]
