"""Event scores of one recording, by the rules of DCASE Task 5.

The reference comes first: `calls` are all the POS events, shots included, and `unknown` the UNK events.
All are rows of (start, end) in seconds, in any order.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from callmark.metrics.counts import Counts
from callmark.metrics.matching import UNMATCHED, grow_matching
from callmark.metrics.ranking import PRCurve, checked_scores, curve_of_outcomes
from callmark.metrics.spans import Flags, Floats, Indices, checked_spans, cutoff, overlapping_pairs

MIN_IOU = 0.3


@dataclass(frozen=True)
class Matching:
    """What became of the calls and the predictions that end after the cutoff.

    `partners` gives each call's row in `predicted`, or -1 for a miss. `is_false` marks the false
    positives; a prediction that is neither false nor a hit was forgiven by an UNK. With `scores`, the
    predictions stand best first, and the outcomes hold for any threshold.
    """

    calls: Floats
    predicted: Floats
    scores: Floats | None
    partners: Indices
    is_false: Flags

    @property
    def is_found(self) -> Flags:
        found: Flags = self.partners != UNMATCHED
        return found

    @property
    def is_hit(self) -> Flags:
        hit = np.zeros(len(self.predicted), bool)
        hit[self.partners[self.is_found]] = True
        return hit

    @property
    def counts(self) -> Counts:
        found = int(np.count_nonzero(self.is_found))
        return Counts(found, int(np.count_nonzero(self.is_false)), len(self.calls) - found)


def match_events(
    calls: ArrayLike,
    predicted: ArrayLike,
    unknown: ArrayLike = (),
    *,
    scores: ArrayLike | None = None,
    shots: int = 5,
    min_iou: float = MIN_IOU,
) -> Matching:
    """Match as many predictions as possible to calls, one to one; each UNK then forgives one more."""
    start = cutoff(calls, shots)
    spans = checked_spans(predicted, "predicted")
    kept, ranked_scores = np.flatnonzero(spans[:, 1] > start), None
    if scores is not None:
        values = checked_scores(scores, (len(spans),))
        kept = kept[np.argsort(-values[kept])]
        ranked_scores = values[kept]
    return _match(calls, spans.take(kept, axis=0), unknown, ranked_scores, start, min_iou)


def _match(
    calls: ArrayLike,
    predicted: Floats,
    unknown: ArrayLike,
    scores: Floats | None,
    start: float,
    min_iou: float,
) -> Matching:
    targets, doubtful = (
        spans[spans[:, 1] > start]
        for spans in (checked_spans(calls, "calls"), checked_spans(unknown, "unknown"))
    )
    events, predictions = overlapping_pairs(np.vstack([targets, doubtful]), predicted, min_iou)
    partners = accepted = grow_matching(events, predictions, len(targets) + len(doubtful))
    on_target = events < len(targets)
    if not on_target.all():
        partners = grow_matching(events[on_target], predictions[on_target], len(targets))
    is_false = np.ones(len(predicted), bool)
    is_false[accepted[accepted != UNMATCHED]] = False
    return Matching(targets, predicted, scores, partners[: len(targets)], is_false)


def event_counts(
    calls: ArrayLike,
    predicted: ArrayLike,
    unknown: ArrayLike = (),
    *,
    shots: int = 5,
    min_iou: float = MIN_IOU,
) -> Counts:
    """The `event` score's counts. Whatever ends at or before the last shot's end is left out."""
    return match_events(calls, predicted, unknown, shots=shots, min_iou=min_iou).counts


def official_counts(
    calls: ArrayLike,
    predicted: ArrayLike,
    unknown: ArrayLike = (),
    *,
    shots: int = 5,
    min_iou: float = MIN_IOU,
) -> Counts:
    """The organisers' counts: early predictions are kept, and with none at all the shots are missed too."""
    start, spans = cutoff(calls, shots), checked_spans(predicted, "predicted")
    if not len(spans):
        return Counts(fn=len(checked_spans(calls, "calls")))
    return _match(calls, spans, unknown, None, start, min_iou).counts


def event_pr_curve(matchings: Iterable[Matching]) -> PRCurve:
    """The PR curve of a subset, from `match_events(..., scores=...)` on each of its recordings."""
    scores, hits, false, targets = [np.zeros(0)], [np.zeros(0, bool)], [np.zeros(0, bool)], 0
    for matching in matchings:
        if matching.scores is None:
            raise ValueError("A PR curve needs matchings that were made with scores.")
        scores.append(matching.scores)
        hits.append(matching.is_hit)
        false.append(matching.is_false)
        targets += len(matching.calls)
    return curve_of_outcomes(np.concatenate(scores), np.concatenate(hits), np.concatenate(false), targets)


def event_average_precision(matchings: Iterable[Matching]) -> float:
    """The area under `event_pr_curve`. The headline is its plain mean over subsets."""
    return event_pr_curve(matchings).average_precision
