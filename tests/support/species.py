"""Running a classifier over a data set's folds in this process."""

import numpy as np

from callmark import Audio, LabelledRow, Row
from callmark.metrics import average_precision


def labelled_rows(data, rows):
    audio = {name: Audio.open(data.audio[name]) for name in set(rows["recording_id"])}
    return [
        LabelledRow(
            audio[row.recording_id],
            row.species_id,
            (row.t_min + row.t_max) / 2,
            row.present,
            row.songtype_id,
            row.t_min,
            row.t_max,
            row.f_min,
            row.f_max,
        )
        for row in rows.itertuples()
    ]


def questions(rows):
    return [Row(row.audio, row.species, row.anchor) for row in rows]


def mean_ap(rows, scores):
    species, present = np.array([row.species for row in rows]), np.array([row.present for row in rows])
    return np.mean(
        [average_precision(present[species == name], scores[species == name]) for name in set(species)]
    )


def fitted_and_held_out(system, data, folds=(0, 1)):
    held_out = data.rows["fold"].isin(folds)
    system.fit(labelled_rows(data, data.rows[~held_out]), seed=0)
    return system, labelled_rows(data, data.rows[held_out])
