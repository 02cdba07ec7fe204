"""How a generated data set reaches the disk: whole, marked as synthetic, and over nobody's files."""

import csv
import json
import shutil
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile

from callmark.contract.audio import Samples
from callmark.contract.digests import digest_of
from callmark.contract.errors import InputError
from callmark.data.description import DESCRIPTION_FILE
from callmark.formats.annotations.dcase import EVENT_COLUMNS, TARGET
from callmark.formats.files import move

SIZE_LIMITS = (0.25, 100.0)


def seeded(seed: int, name: str) -> np.random.Generator:
    """A stream for one name, so that no recording depends on which others are made."""
    return np.random.default_rng(int(digest_of(seed, name), 16))


def check_size(size: float) -> None:
    if not SIZE_LIMITS[0] <= size <= SIZE_LIMITS[1]:
        raise InputError(f"The size is {size:g}, but must be from {SIZE_LIMITS[0]:g} to {SIZE_LIMITS[1]:g}.")


@contextmanager
def new_data_set(folder: Path, credit: str) -> Iterator[Path]:
    """Yield a hidden folder to fill, which becomes `folder` only if the block ends without an error."""
    folder = folder.resolve()
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already holds something. Name a new or an empty folder.")
    draft = folder.with_name(f".{uuid.uuid4().hex}")
    draft.mkdir(parents=True)
    try:
        name, credit = (json.dumps(text, ensure_ascii=False) for text in (folder.name, credit))
        about = f"name = {name}\ncredit = {credit}\nsynthetic = true\n"
        (draft / DESCRIPTION_FILE).write_text(about, encoding="utf-8", newline="\n")
        yield draft
        if folder.exists():
            # Replacing the folder itself would strand a shell that stands in it.
            for entry in list(draft.iterdir()):
                move(entry, folder / entry.name)
        else:
            move(draft, folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def write_audio(path: Path, blocks: Iterable[Samples], rate: int, seconds: float) -> None:
    """Write 16-bit audio, as RF64 where `seconds` of it would pass a WAV's 4 GB."""
    path.parent.mkdir(parents=True, exist_ok=True)
    container = "RF64" if 2 * rate * seconds > 4e9 else None
    with soundfile.SoundFile(path, "w", rate, 1, "PCM_16", format=container) as file:
        for block in blocks:
            file.write(np.rint(block * 2**15).clip(-(2**15), 2**15 - 1).astype(np.int16))


def write_rows(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerows([header, *rows])


def write_labels(audio: Path, calls: Iterable[Sequence[float]], unknown: Iterable[Sequence[float]]) -> None:
    """The table of a validation recording, beside it."""
    rows = [(float(start), float(end), "POS") for start, end in calls]
    rows += [(float(start), float(end), "UNK") for start, end in unknown]
    named = [(audio.name, *row) for row in sorted(rows)]
    write_rows(audio.with_suffix(".csv"), (*EVENT_COLUMNS, TARGET), named)
