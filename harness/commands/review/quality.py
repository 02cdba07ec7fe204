"""How many of a target's detections are right, as far as the verdicts on its random sample tell."""

import math
from dataclasses import dataclass

from callmark.commands.detect.project.store import Project, path_of
from callmark.commands.review.ranking import Ranking
from callmark.contract.errors import InputError
from callmark.formats.annotations.verdicts import UNSURE, YES
from callmark.metrics import estimate_precision, threshold_for_precision

FEWEST_VERDICTS = 20
"""A threshold is suggested only from this many verdicts. With fewer, it would mostly reflect luck."""


@dataclass(frozen=True)
class Precision:
    """The share of true calls among the `candidates` that score at least `threshold`, with its 90% interval.

    `threshold` is None where all candidates count.
    """

    threshold: float | None
    candidates: int
    estimate: float
    low: float
    high: float

    def __str__(self) -> str:
        # The interval shrinks to a point once every candidate has a verdict.
        if math.isclose(self.low, self.high):
            return f"{self.estimate:.0%} (all judged)"
        return f"{self.estimate:.0%} (90% interval {self.low:.0%} to {self.high:.0%})"


@dataclass(frozen=True)
class Quality:
    """What the sample says.

    Attributes:
        verdicts: How many of the sample have a yes or a no.
        unsure: How many more are unsure, and so left out.
        current: The precision at the present threshold. It is None until a detection has been judged.
        suggested: The precision at the lowest threshold that reaches the wanted precision, if one is known.
    """

    verdicts: int
    unsure: int
    current: Precision | None
    suggested: Precision | None


def _sample_verdicts(project: Project, target: int, ranking: Ranking) -> dict[int, str]:
    """The verdicts by position in the population, as far as the sample has been judged without a gap.

    A later verdict was given because of the candidate's score or an earlier sample, and would bias the
    estimate. A recording whose file is missing leaves no gap, since the page could not show it.
    """
    query = "SELECT id, verdict, is_held_out FROM candidates WHERE target = ? AND verdict != ''"
    judged = {row["id"]: row for row in project.rows(query, target)}
    to_come = sum(row["is_held_out"] for row in judged.values())
    verdicts, away = {}, set[int]()
    drawn = zip(ranking.sample.tolist(), ranking.sampled["id"], ranking.sampled["recording"], strict=True)
    for position, number, recording in drawn:
        if row := judged.get(number):
            to_come -= row["is_held_out"]
            if row["is_held_out"] or not away:
                verdicts[position] = row["verdict"]
        elif not to_come:
            break
        elif recording not in away:
            path = path_of(project.get("recordings", recording))
            if path and path.is_file():
                break
            away.add(recording)
    return verdicts


def quality_of(project: Project, target: int, ranking: Ranking, wanted: float | None = None) -> Quality:
    """Estimate a target's precision, and find the threshold for the precision `wanted` (0 to 1), if given."""
    if wanted is not None and not 0 < wanted <= 1:
        raise InputError(f"A precision must be over 0 and at most 1, not {wanted:g}.")
    verdicts = _sample_verdicts(project, target, ranking)
    judged = [position for position, verdict in verdicts.items() if verdict != UNSURE]
    if not judged:
        return Quality(0, len(verdicts), None, None)
    scores, correct = ranking.population["score"].to_numpy(), [verdicts[one] == YES for one in judged]

    def at(threshold: float | None) -> Precision | None:
        if threshold is None:
            return None
        interval = estimate_precision(scores, judged, correct, threshold)
        if math.isnan(interval.estimate):
            return None
        count = int((ranking.candidates["score"] >= threshold).sum())
        shown = threshold if math.isfinite(threshold) else None
        return Precision(shown, count, interval.estimate, interval.low, interval.high)

    can_suggest = len(judged) >= FEWEST_VERDICTS and scores.min() < scores.max()
    suggested = threshold_for_precision(scores, judged, correct, wanted) if wanted and can_suggest else None
    return Quality(len(judged), len(verdicts) - len(judged), at(ranking.threshold), at(suggested))
