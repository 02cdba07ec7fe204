"""The two contracts, met by writing a scratch folder and running a command on it."""

from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from callmark.contract.audio import Audio
from callmark.contract.classifier import Classifier, sliding_rows
from callmark.contract.detector import Detector
from callmark.contract.errors import InputError
from callmark.contract.tasks import LabelledRow, Row, Shots
from callmark.formats.audio_files import export_audio, write_wav
from callmark.formats.predictions import read_event_predictions
from callmark.formats.tables.reading import read_table
from callmark.plugins.outside.command import Command

_MOST_ROWS_PER_CALL = 500_000


class OutsideDetector(Detector):
    """Runs the command once for each recording, on a copy of it in the DCASE layout."""

    PLACEHOLDERS = ("audio", "shots", "folder", "root", "output", "seed")
    _command: Command

    def learn(self, shots: Shots, seed: int) -> None:
        self._shots, self._seed = shots, seed

    def detect(self, audio: Audio, start: float) -> NDArray[np.float64]:
        with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
            folder, output = Path(scratch, "data", "recordings"), Path(scratch, "predictions.csv")
            folder.mkdir(parents=True)
            recording, offset = self._lay_out_audio(audio, start, folder)
            table = recording.with_suffix(".csv")
            self._shots_table(recording.name).to_csv(table, index=False, lineterminator="\n")
            places = {"audio": recording, "shots": table, "folder": folder, "root": folder.parent}
            self._command.run({**self.settings, **places, "seed": self._seed}, output)
            events = (
                read_event_predictions(output, [recording.stem])
                .drop(columns="name")
                .to_numpy(float, copy=True)
            )
        events[:, :2] -= offset
        events[:, 0] = events[:, 0].clip(0)
        kept: NDArray[np.float64] = events[events[:, 1] >= 0]
        return kept

    def _lay_out_audio(self, audio: Audio, start: float, folder: Path) -> tuple[Path, float]:
        """DCASE code searches after the shots, in their own file. Other searches are made to look so."""
        source, stem, last = self._shots.audio, Path(audio.name).stem, float(self._shots.calls[:, 1].max())
        if audio is source and start >= last:
            # A copy: code that resolves a link would find the full labels beside its target.
            return export_audio(audio, folder, stem), 0.0
        length, size = int(np.ceil(last * source.rate)), 60 * source.rate
        opening = (source.samples(first, min(size, length - first)) for first in range(0, length, size))
        path = folder / f"{stem}.wav"
        write_wav(
            path, chain(opening, (block for _, block in audio.blocks())), audio.rate, length + audio.length
        )
        return path, length / source.rate

    def _shots_table(self, name: str) -> pd.DataFrame:
        last = self._shots.calls[:, 1].max()
        unknown = np.minimum(self._shots.unknown[self._shots.unknown[:, 0] < last], last)
        marked = [
            (name, *span, mark)
            for mark, spans in (("POS", self._shots.calls), ("UNK", unknown))
            for span in spans
        ]
        return pd.DataFrame(sorted(marked), columns=["Audiofilename", "Starttime", "Endtime", "Q"])


class OutsideClassifier(Classifier):
    """Runs the command on copies of the audio: a link would lead it to the originals and their labels."""

    PLACEHOLDERS = ("training", "rows", "folder", "output", "seed")
    _command: Command

    def fit(self, rows: Sequence[LabelledRow], seed: int) -> None:
        # The folder lasts as long as this fold does, so the command can keep its model there between calls.
        self._scratch, self._seed = TemporaryDirectory(ignore_cleanup_errors=True), seed
        self._folder = Path(self._scratch.name)
        self._files: dict[str, Path] = {}
        boxes = [
            (row.song_type, row.t_min, row.f_min, row.t_max, row.f_max, int(row.present)) for row in rows
        ]
        labels = pd.DataFrame(boxes, columns=["songtype_id", "t_min", "f_min", "t_max", "f_max", "present"])
        training = self._row_table(rows).join(labels)
        training.to_csv(self._folder / "training.csv", index=False, lineterminator="\n")

    def _file(self, audio: Audio) -> Path:
        if audio.digest not in self._files:
            home = self._folder / "audio" / audio.digest[:16]
            home.mkdir(parents=True)
            self._files[audio.digest] = export_audio(audio, home, Path(audio.name).stem)
        return self._files[audio.digest]

    def _row_table(self, rows: Sequence[Row]) -> pd.DataFrame:
        cells = [(self._file(row.audio), Path(row.audio.name).stem, row.species, row.anchor) for row in rows]
        return pd.DataFrame(cells, columns=["file", "recording_id", "species_id", "anchor"])

    def score(self, rows: Sequence[Row]) -> NDArray[np.float64]:
        asked, output = self._folder / "rows.csv", self._folder / "scores.csv"
        self._row_table(rows).to_csv(asked, index_label="row", lineterminator="\n")
        output.unlink(missing_ok=True)
        places = {"training": self._folder / "training.csv", "rows": asked, "folder": self._folder}
        self._command.run({**self.settings, **places, "seed": self._seed}, output)
        table = read_table(output, ["row", "score"])
        numbers = table.numbers("row")
        if not np.array_equal(np.sort(numbers), np.arange(len(rows))):
            raise InputError(
                f"{{output}} must have each row number of {{rows}} once, from 0 to {len(rows) - 1}."
            )
        return table.numbers("score")[np.argsort(numbers)]

    def score_recordings(
        self, recordings: Sequence[Audio], species: Sequence[str]
    ) -> Iterator[NDArray[np.float64]]:
        """Starting the command once for each recording would cost far more than the scoring."""
        rows: list[Row] = []
        ends: list[int] = []
        for count, audio in enumerate(recordings, 1):
            rows += sliding_rows(audio, species, self.slide_seconds)
            ends.append(len(rows))
            if len(rows) > _MOST_ROWS_PER_CALL or count == len(recordings):
                for scores in np.split(self.score(rows), ends[:-1]):
                    yield scores.reshape(-1, len(species)).max(axis=0)
                rows, ends = [], []
