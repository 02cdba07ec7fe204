"""Scores a file of row scores, or a Kaggle submission, against a data set's labels."""

import logging
from collections.abc import Collection, Sequence
from pathlib import Path

import pandas as pd

from callmark import metrics
from callmark.contract.errors import InputError
from callmark.data import rfcx
from callmark.data.folders import CHALLENGE_FILE
from callmark.data.loading import load_dataset
from callmark.data.model import CLASSIFICATION, ClassificationSet
from callmark.formats.annotations.rfcx import RECORDING, SPECIES, TRUTH_FILE
from callmark.formats.predictions import name_resolver, read_row_predictions, read_submission
from callmark.formats.tables.reading import read_table
from callmark.tracks.classification.scores import RowScores, SubmissionScores, score_rows, score_submission
from callmark.tracks.classification.tables import ClassificationLabels, score_kaggle

_log = logging.getLogger("callmark")


def scores_rows(path: Path) -> bool:
    """Whether the file has a score for each labelled row, and so is no Kaggle submission."""
    return SPECIES in read_table(path, [RECORDING], header_only=True)


def score_file(path: Path, place: Path, threshold: float | None = None) -> RowScores | SubmissionScores:
    """`place` is a data set's folder, or a table of complete labels."""
    if place.is_dir() and scores_rows(path):
        folder = rfcx.rfcx_folder(place)
        rows = rfcx.load_rows(folder) if folder else _labelled_folder(place).rows
        level = metrics.ROW_THRESHOLD if threshold is None else threshold
        return score_rows(rows, read_row_predictions(path, rows), level)
    if threshold is not None:
        raise InputError("--threshold doesn't apply to a Kaggle submission, which is ranked. Leave it out.")
    labels = labels_at(place)
    submission = read_kaggle(path, labels, place)
    if labels.truth is None:
        return score_kaggle(labels, submission).rows
    return score_submission(labels.truth, submission)


def read_recording_scores(path: Path, species: Sequence[str], recordings: Collection[str]) -> pd.DataFrame:
    """A Kaggle submission as recording_id by species_id. It may name the `recordings` by their paths."""
    resolve = name_resolver(recordings)
    submission = read_submission(path, species).rename(index=lambda name: resolve(name) or name)
    if len(repeated := submission.index[submission.index.duplicated()]):
        raise InputError(f"{path}: the recording {repeated[0]!r} has several rows. Keep one.")
    if others := [name for name in submission.columns if name not in species]:
        _log.warning(
            "%s: %d column(s) are for species without labels, such as s%s.", path, len(others), others[0]
        )
    return submission


def read_kaggle(path: Path, labels: ClassificationLabels, place: Path) -> pd.DataFrame:
    """A submission as recording_id by species_id. It must cover the `labels`, which come from `place`.

    Without complete labels it is taken only in a challenge, whose rows then stand in for them.
    """
    if labels.truth is None and not (place / CHALLENGE_FILE).is_file():
        raise InputError(
            f"A submission needs complete labels, and there is no {place / TRUTH_FILE}. "
            "train_tp.csv names only some of the species in a recording, so it can't stand in."
        )
    wanted = labels.truth
    if wanted is None:
        wanted = pd.crosstab(labels.rows[RECORDING], labels.rows[SPECIES])
    submission = read_recording_scores(path, list(wanted.columns), wanted.index)
    missing = wanted.index.difference(submission.index)
    if len(submission) and len(missing) == len(wanted):
        raise InputError(
            f"{path}: none of its recordings is labelled in {place}. Those of test/ have no labels: "
            "a run's scores for the labelled ones are in its recordings.csv."
        )
    if len(missing):
        raise InputError(
            f"{path}: {len(missing)} labelled recording(s) have no row, such as {missing[0]}. Add them."
        )
    return submission


def labels_at(place: Path) -> ClassificationLabels:
    """The labels in a table of complete labels, a data set's folder, or one part of a challenge's."""
    if place.is_file():
        return ClassificationLabels(pd.DataFrame(), rfcx.load_truth(place))
    folder = rfcx.rfcx_folder(place)
    if folder:
        rows, truth = rfcx.load_rows(folder), folder / TRUTH_FILE
        species = rfcx.species_order(rows[SPECIES])
        return ClassificationLabels(rows, rfcx.load_truth(truth, species) if truth.is_file() else None)
    if (place / CHALLENGE_FILE).is_file() and (place / TRUTH_FILE).is_file():
        titles = read_table(place / TRUTH_FILE, [RECORDING], header_only=True).titles
        species = [title.removeprefix("s") for title in titles if title != RECORDING]
        return ClassificationLabels(pd.DataFrame(), rfcx.load_truth(place / TRUTH_FILE, species))
    dataset = _labelled_folder(place)
    return ClassificationLabels(dataset.rows, dataset.truth)


def _labelled_folder(place: Path) -> ClassificationSet:
    dataset = load_dataset(place, track=CLASSIFICATION, audio_required=False)
    assert isinstance(dataset, ClassificationSet)
    return dataset
