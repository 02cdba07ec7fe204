"""What a track is: the one object that owns all that differs between kinds of benchmark."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Generic, TypeVar

import pandas as pd

from callmark.contract.errors import InputError
from callmark.tracks.options import PlanOptions

if TYPE_CHECKING:
    # `callmark score` needs a track, and starts faster without the runner and the results store.
    from callmark.contract.system import System
    from callmark.metrics import Bootstrap, Counts, PRCurve
    from callmark.results.records import DataSetRecord
    from callmark.tracks.analysis import ErrorAnalysis
    from callmark.tracks.file_scores import FileScores
    from callmark.tracks.hosting import Hosting
    from callmark.tracks.packaging import Packager
    from callmark.tracks.plan import Plan, Tables
    from callmark.tracks.trials import Trial

Labels = TypeVar("Labels")
"""A data set's labels, in the form that its track scores against."""

Scores = TypeVar("Scores")
"""What a track computes from one run, and its metrics read."""


@dataclass(frozen=True)
class Metric(Generic[Scores]):
    """A column of the leaderboard. `function` gives NaN where a run has no such score.

    `name` is the column's name in the CSV and for `--rank-by`, which also takes the `aliases`. A ratio is
    shown in percent. A `detail` is left out of the terminal's table and the tables of settings.
    """

    name: str
    title: str
    function: Callable[[Scores], float]
    higher_is_better: bool = True
    is_ratio: bool = True
    is_detail: bool = False
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True)
class Breakdown(Generic[Scores]):
    """One metric for each `part` of the data, such as each subset. Its CSV columns are `name:part`.

    `chance` gives what guessing scores in each part, and `chance_title` says what that figure is. With
    `extremes`, the lowest and highest value behind each figure, the parts are numbers and plot as a curve.
    """

    name: str
    title: str
    part: str
    function: Callable[[Scores], Mapping[str, float]]
    is_ratio: bool = True
    chance: Callable[[Scores], Mapping[str, float]] | None = None
    chance_title: str = ""
    extremes: Callable[[Scores], Mapping[str, tuple[float, float]]] | None = None


class Track(ABC, Generic[Labels, Scores]):
    """A kind of benchmark. The abstract methods are enough; the rest add to its boards and commands.

    A system runs here if it subclasses `system_class`.
    The first of `metrics` is the headline, and `tie_breaker` names the one that orders equal headlines.
    `reference_files` and `run_files` are the tables that a data set and a run may store.
    """

    name: str
    system_class: type[System]
    metrics: Sequence[Metric[Scores]]
    breakdowns: Sequence[Breakdown[Scores]] = ()
    tie_breaker: str = ""
    reference_files: tuple[str, ...] = ("reference.csv",)
    run_files: tuple[str, ...] = ("predictions.csv",)

    plan_options: frozenset[str] = frozenset({"channel"})
    """The fields of `PlanOptions` that apply."""

    score_options: frozenset[str] = frozenset()
    """The keywords of `callmark.score` that apply."""

    explanation: str = ""
    """What the columns mean, for a board's page."""

    parts_name: str = "parts"
    """The plural of the first breakdown's part, which names its plot."""

    @property
    def base_name(self) -> str:
        """The name by which systems know this track. A variant, such as a shot curve, gives its base's."""
        return self.name

    # Running

    @abstractmethod
    def plan(self, data: str | Path, options: PlanOptions, audio_required: bool) -> Plan:
        """The data set at `data`, made ready to run."""

    def refusal(self, system: System) -> str:
        """Why the system can't run on this track; empty if it can."""
        if isinstance(system, self.system_class):
            return ""
        return f"the {self.name} track needs a callmark.{self.system_class.__name__}."

    def trials(self) -> list[Trial]:
        """What `callmark check` tries. The first is an ordinary task."""
        return []

    # Scoring

    @abstractmethod
    def read_labels(self, record: DataSetRecord, tables: Tables) -> Labels:
        """The labels in a data set's stored tables."""

    @abstractmethod
    def score(self, labels: Labels, tables: Tables) -> Scores:
        """Score a complete run's tables."""

    @abstractmethod
    def bootstrap(self, labels: Labels, runs: Sequence[Scores]) -> Bootstrap | None:
        """The headline of each run on the same resamples, or None for a board without intervals."""

    def tie_breaker_bootstrap(self, labels: Labels, runs: Sequence[Scores]) -> Bootstrap | None:
        return None

    def labels_of_draw(self, labels: Labels, draw: int) -> Labels:
        """For a shot curve: the labels that one draw of shots is scored on."""
        return labels

    # Files from elsewhere

    def recognises(self, predictions: Path, reference: Path) -> bool:
        """Whether a file of predictions for this folder or table of labels belongs to this track."""
        return False

    def options_of(self, predictions: Path) -> PlanOptions:
        """The options that a file says it was made with."""
        return PlanOptions()

    def score_file(self, predictions: Path, reference: Path, **options: Any) -> FileScores:
        raise InputError(f"The {self.name} track scores no files from elsewhere.")

    def packager(self) -> Packager | None:
        """What `callmark submit` packs runs with, if a challenge takes them."""
        return None

    # Challenges

    def hosting(self) -> Hosting[Any, Labels]:
        """How a data set becomes a challenge, and how entries are read. It needs a `ResampledTrack`."""
        raise InputError(f"The {self.name} track can't host a challenge.")

    # Boards

    def audio_seconds(self, record: DataSetRecord, labels: Labels) -> float:
        """How much audio a run works through, for its speed."""
        return sum(recording.seconds for recording in record.recordings.values())

    def describe_labels(self, labels: Labels) -> str:
        return ""

    def data_notes(self, labels: Labels) -> list[str]:
        """What a reader of any row should know about these labels."""
        return []

    def resampling_note(self, labels: Labels) -> str:
        return ""

    def row_notes(self, labels: Labels, seeds: Sequence[Scores]) -> list[str]:
        """Sentences about one row, each of which follows the row's name."""
        return []

    def pr_curves(self, scores: Scores) -> dict[str, tuple[PRCurve | None, Counts]]:
        """For each part: its curve, if the system gives scores, and the counts at its threshold."""
        return {}

    def threshold_curves(self, labels: Labels, seeds: Sequence[Scores]) -> pd.DataFrame | None:
        """Precision and recall by threshold, where all systems share one; `is_used` marks that one."""
        return None

    # `compare` and `inspect`

    def explain_difference(
        self, labels: Labels, first: Sequence[Scores], second: Sequence[Scores]
    ) -> tuple[pd.DataFrame, str]:
        """Each recording's `share` of the difference between two rows, and a note on how to read it."""
        return pd.DataFrame({"share": []}).rename_axis("recording"), ""

    def analyse_errors(self, labels: Labels, scores: Scores) -> ErrorAnalysis:
        raise InputError(f"The {self.name} track gives no causes of errors.")


AnyTrack = Track[Any, Any]
