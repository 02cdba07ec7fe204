"""Slow and obvious versions of the metrics, written straight from their definitions."""

from itertools import product

import numpy as np


def largest_matching(events, predicted, min_iou):
    owners = {}

    def fits(a, b):
        shared, whole = min(a[1], b[1]) - max(a[0], b[0]), max(a[1], b[1]) - min(a[0], b[0])
        return whole > 0 and shared / whole > min_iou

    def place(prediction, tried):
        for index, event in enumerate(events):
            if index not in tried and fits(event, predicted[prediction]):
                tried.add(index)
                if index not in owners or place(owners[index], tried):
                    owners[index] = prediction
                    return True
        return False

    return sum(place(prediction, set()) for prediction in range(len(predicted)))


def cutoff(calls, shots):
    return sorted(map(tuple, calls))[shots - 1][1] if shots else -1.0


def event_counts(calls, predicted, unknown, shots=5, min_iou=0.3, official=False):
    if official and not len(predicted):
        return 0, 0, len(calls)
    start = cutoff(calls, shots)
    calls, later, unknown = (
        [span for span in spans if span[1] > start] for spans in (calls, predicted, unknown)
    )
    predicted = predicted if official else later
    hits = largest_matching(calls, predicted, min_iou)
    return hits, len(predicted) - largest_matching(calls + unknown, predicted, min_iou), len(calls) - hits


def grid_counts(calls, predicted, unknown, shots=5, step=0.1):
    size, start = round(step * 1e6), round(cutoff(calls, shots) * 1e6)

    def cells(spans):
        return {
            cell
            for first, last in np.rint(np.multiply(spans, 1e6)).astype(int).tolist()
            for cell in range(last // size + 1)
            if cell * size >= start and min(last, (cell + 1) * size) > max(first, cell * size)
        }

    true, found = cells(calls), cells(predicted)
    return len(true & found), len(found - true - cells(unknown)), len(true - found)


def event_average_precision(recordings):
    """Each recording is (calls, predicted, unknown, scores)."""
    area = reached = 0.0
    for level in sorted({score for *_, scores in recordings for score in scores}, reverse=True):
        counts = [
            event_counts(calls, found[scores >= level], unk) for calls, found, unk, scores in recordings
        ]
        tp, fp, fn = np.sum(counts, axis=0)
        if tp:
            area, reached = area + (tp / (tp + fn) - reached) * tp / (tp + fp), tp / (tp + fn)
    return area


def _precisions_at_positives(truth, scores):
    return [truth[scores >= score].mean() for score in scores[truth]]


def average_precision(truth, scores):
    return np.mean(_precisions_at_positives(truth, scores))


def roc_auc(truth, scores):
    return np.mean([(a > b) + (a == b) / 2 for a, b in product(scores[truth], scores[~truth])])


def lwlrap(truth, scores):
    return np.mean([one for row in zip(truth, scores, strict=True) for one in _precisions_at_positives(*row)])
