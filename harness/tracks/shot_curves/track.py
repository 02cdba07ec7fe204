"""The board of a shot curve, which scores each point by the rules of another track."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from callmark.contract.errors import InputError
from callmark.tracks.options import PlanOptions
from callmark.tracks.shot_curves.points import DRAWS, MOST_POINTS, SHOT_COUNT, SHOT_DRAW, Point, points_of
from callmark.tracks.track import AnyTrack, Breakdown, Metric, Track

if TYPE_CHECKING:
    from callmark.results.records import DataSetRecord
    from callmark.tracks.plan import Plan, Tables


@dataclass(frozen=True)
class CurveLabels:
    """The other track's labels, and each number of shots and draw that is scored on them."""

    base: Any
    points: list[Point]


@dataclass(frozen=True)
class CurveScores:
    """`curves` has, by metric, a table of draws by numbers of shots. `notes` are about the worst point."""

    curves: dict[str, pd.DataFrame]
    notes: list[str]


def curve_name(base: AnyTrack) -> str:
    """The name of the track that draws the shot curves of `base`."""
    return f"{base.name}-shots"


def _by_count(values: pd.Series[float]) -> dict[str, float]:
    return {str(count): value for count, value in values.items()}


def _mean_over_points(metric: Metric[Any]) -> Metric[CurveScores]:
    return replace(metric, function=lambda scores: float(scores.curves[metric.name].to_numpy().mean()))


def _by_shots(metric: Metric[Any]) -> Breakdown[CurveScores]:
    def means(scores: CurveScores) -> dict[str, float]:
        return _by_count(scores.curves[metric.name].mean())

    def extremes(scores: CurveScores) -> dict[str, tuple[float, float]]:
        return {str(count): (draws.min(), draws.max()) for count, draws in scores.curves[metric.name].items()}

    return Breakdown(metric.name, metric.title, "shots", means, extremes=extremes)


class ShotCurveTrack(Track[CurveLabels, CurveScores]):
    """It shows the other track's headline, and its tie-breaker, which still tells where the headline is 0."""

    parts_name = "shots"

    def __init__(self, base: AnyTrack) -> None:
        self._base, headline = base, base.metrics[0]
        self.name, self.system_class = curve_name(base), base.system_class
        self.reference_files, self.run_files = base.reference_files, base.run_files[:1]
        self.plan_options = base.plan_options - {"reviews", "spread"} | {"shots", "draws"}
        self.explanation = (
            f"{headline.title} is the mean over all numbers of shots and draws of them. Every point "
            "scores the same events, and the plot's bands reach from the worst draw to the best."
        )
        self.tie_breaker = base.tie_breaker
        self._base_metrics = [one for one in base.metrics if one.name in (headline.name, base.tie_breaker)]
        self.metrics = [_mean_over_points(metric) for metric in self._base_metrics]
        spread = Breakdown[CurveScores](
            "draw_sd",
            "Standard deviation over draws",
            "shots",
            lambda scores: _by_count(scores.curves[headline.name].std()),
        )
        self.breakdowns = [_by_shots(headline), spread, *map(_by_shots, self._base_metrics[1:])]

    @property
    def base_name(self) -> str:
        return self._base.name

    def plan(self, data: str | Path, options: PlanOptions, audio_required: bool) -> Plan:
        from callmark.tracks.shot_curves.plan import ShotCurvePlan

        draws = DRAWS if options.draws is None else options.draws
        if min(options.shots, default=0) < 1 or not 0 < len(options.shots) * draws <= MOST_POINTS:
            raise InputError(
                f"A shot curve needs --shots from 1, and at most {MOST_POINTS:,} points over its draws."
            )
        return ShotCurvePlan(
            self, self._base.plan(data, replace(options, draws=draws), audio_required), draws
        )

    def read_labels(self, record: DataSetRecord, tables: Tables) -> CurveLabels:
        points = points_of(record.options["shots"], record.options["draws"])
        return CurveLabels(self._base.read_labels(record, tables), points)

    def score(self, labels: CurveLabels, tables: Tables) -> CurveScores:
        values, notes = {}, {}
        for count, draw in labels.points:
            own = {
                file: table[(table[SHOT_COUNT] == count) & (table[SHOT_DRAW] == draw)]
                for file, table in tables.items()
            }
            own_labels = self._base.labels_of_draw(labels.base, draw)
            scores = self._base.score(own_labels, own)
            values[count, draw] = {metric.name: metric.function(scores) for metric in self._base_metrics}
            notes[count, draw] = self._base.row_notes(own_labels, [scores])
        points = pd.DataFrame.from_dict(values, orient="index")
        count, draw = min(values, key=lambda point: values[point][self.metrics[0].name])
        return CurveScores(
            {str(name): column.unstack(0) for name, column in points.items()},
            [f"with {count} shot(s), in draw {draw}, {note}" for note in notes[count, draw]],
        )

    def bootstrap(self, labels: CurveLabels, runs: Sequence[CurveScores]) -> None:
        return None

    def audio_seconds(self, record: DataSetRecord, labels: CurveLabels) -> float:
        return sum(
            self._base.audio_seconds(record, self._base.labels_of_draw(labels.base, draw))
            for _, draw in labels.points
        )

    def data_notes(self, labels: CurveLabels) -> list[str]:
        return self._base.data_notes(labels.base)

    def row_notes(self, labels: CurveLabels, seeds: Sequence[CurveScores]) -> list[str]:
        return seeds[0].notes
