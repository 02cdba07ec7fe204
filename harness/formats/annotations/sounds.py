"""What every reader of annotations returns."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from callmark.contract.tasks import Spans
from callmark.formats.tables.table import Table

_COLUMN_TYPES = {
    **dict.fromkeys(["start", "end", "low", "high"], np.float64),
    **{"label": object, "certain": bool, "channel": np.int64, "file": object, "row": np.int64},
}
_DEFAULTS = {"low": np.nan, "high": np.nan, "label": "", "certain": True, "channel": 0, "file": ""}


@dataclass(frozen=True)
class Sounds:
    """The columns that `read_annotations` describes.

    They are plain arrays, because pandas' cost for each call adds up over a folder's thousands of tables.
    """

    columns: dict[str, NDArray[Any]]

    def __len__(self) -> int:
        return len(self["row"])

    def __getitem__(self, title: str) -> NDArray[Any]:
        return self.columns[title]

    def select(self, rows: ArrayLike) -> "Sounds":
        """The sounds that a mask or a list of indices picks."""
        return Sounds({title: column[np.asarray(rows)] for title, column in self.columns.items()})

    def assign(self, **columns: object) -> "Sounds":
        """A copy with these columns replaced. Each is a value for every sound, or one for all."""
        new = {title: np.full(len(self), value, _COLUMN_TYPES[title]) for title, value in columns.items()}
        return Sounds(self.columns | new)

    def frame(self) -> pd.DataFrame:
        """The sounds as a table."""
        texts = {title: pd.Series(self[title], dtype=str) for title in ("label", "file")}
        return pd.DataFrame({title: texts.get(title, self[title]) for title in _COLUMN_TYPES})


def concatenate(parts: Sequence[Sounds]) -> Sounds:
    """The sounds of one or more `parts`, in their order."""
    return Sounds({title: np.concatenate([part[title] for part in parts]) for title in _COLUMN_TYPES})


@dataclass(frozen=True)
class Annotations:
    """A file's `sounds`, and how they were read.

    `format` names the kind of file. `label_column` is the column or tier that gave the labels, if the format
    has a choice. `doubt` is a sentence for the user if another might have been meant, and otherwise empty.
    `negatives` are a DCASE table's NEG rows, or those with the verdict no.
    """

    sounds: Sounds
    format: str
    label_column: str = ""
    doubt: str = ""
    negatives: Sounds | None = None


def label_key(label: str) -> str:
    """Spacing never tells labels apart, and letter case only single letters, as in syllables a and A."""
    label = " ".join(unicodedata.normalize("NFC", label).split())
    return label if len(label) == 1 else label.casefold()


def sound_table(spans: Spans, rows: Sequence[int], **columns: object) -> Sounds:
    """Sounds at `spans` (seconds) from these `rows` of a file. Other `columns` replace their defaults."""
    placed = Sounds({"start": spans[:, 0], "end": spans[:, 1], "row": np.array(rows, np.int64)})
    return placed.assign(**_DEFAULTS | columns)


def spans_of_durations(table: Table, start_title: str, duration_title: str) -> Spans:
    """Starts and ends in seconds, from a table's columns of starts and of durations."""
    starts, durations = (table.spans(title, title)[:, 0] for title in (start_title, duration_title))
    return np.column_stack([starts, (starts + durations).round(9)])
