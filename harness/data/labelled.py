"""A labelled folder: recordings with annotation tables, one for each recording or one for many."""

import logging
import os
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from callmark.contract.digests import sorted_paths
from callmark.contract.errors import InputError
from callmark.data.classes import warn_of_near_duplicates, with_classes
from callmark.data.description import Description, recording_groups
from callmark.data.folders import scored_files
from callmark.data.labelled_tables import read_tables
from callmark.data.recordings import Probed, probe_all
from callmark.formats.audio_files import is_audio_file
from callmark.formats.predictions import FOLDER_SEPARATOR

# Decoders disagree by about this much on the length of a compressed file.
_PAST_THE_END_SECONDS = 0.06
_log = logging.getLogger("callmark")


@dataclass(frozen=True)
class LabelledFolder:
    """Recordings with complete labels, from which each track's data set is made.

    `boxes` has the columns recording, label, start and end (seconds), low and high (Hz, or NaN), certain,
    table and row, sorted by recording and time. `groups` lists every recording, and `audio` those that have
    a file. `channel`, from 0, is the one that the boxes were drawn on.
    """

    folder: Path
    audio: dict[str, Path]
    boxes: pd.DataFrame
    groups: dict[str, str]
    channel: int = 0

    @property
    def calls(self) -> pd.DataFrame:
        """The boxes whose class is certain."""
        return self.boxes[self.boxes["certain"]]


def read_labelled_folder(
    folder: Path, description: Description, ignore: Collection[Path] = (), *, audio_required: bool
) -> LabelledFolder:
    """The recordings and labels under `folder`, tidied as `description` says. No audio is opened.

    Unless `audio_required`, labels may belong to recordings that are not there. Files to `ignore` are not
    read.
    """
    files = [path for path in scored_files(folder) if path not in ignore]
    recordings = set(filter(is_audio_file, files))
    boxes, labelled = read_tables(folder, files, description.label_column, audio_required=audio_required)
    copies = {path.with_suffix("") for path in labelled}
    if unlabelled := sorted(path for path in recordings if path.with_suffix("") not in copies):
        _log.warning(
            "%d recording(s) have no table and are left out, such as %s. An empty table means no calls.",
            len(unlabelled),
            unlabelled[0],
        )
    names = _recording_names(labelled, folder)
    boxes = with_classes(boxes.assign(recording=[names[path] for path in boxes["path"]]), description)
    warn_of_near_duplicates(boxes["label"])
    paths = {name: path for path, name in sorted(names.items(), key=lambda item: item[1])}
    audio = {name: path for name, path in paths.items() if path in recordings}
    groups = recording_groups(description, paths, folder)
    return LabelledFolder(folder, audio, _usable(boxes), groups, _channel(boxes))


def _recording_names(paths: Collection[Path], folder: Path) -> dict[Path, str]:
    """A recording goes by its stem, and namesakes by the folders that tell them apart as well."""
    namesakes: dict[str, list[Path]] = {}
    for path in sorted_paths(paths):
        namesakes.setdefault(path.stem.casefold(), []).append(path)
    names: dict[Path, str] = {}
    for group in namesakes.values():
        common = os.path.commonpath([path.parent for path in group])
        names |= {
            path: FOLDER_SEPARATOR.join(path.relative_to(common).with_suffix("").parts) for path in group
        }
    if repeated := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise InputError(f"{folder}: two labelled recordings are called {repeated[0]}. Rename one.")
    return names


def _channel(boxes: pd.DataFrame) -> int:
    channels = sorted(set(boxes["channel"].tolist()))
    if len(channels) > 1:
        _log.warning(
            "The boxes were drawn on channels %s, and all are used. Choose what systems hear with --channel.",
            " and ".join(str(channel + 1) for channel in channels),
        )
    return int(min(channels, default=0))


def _usable(boxes: pd.DataFrame) -> pd.DataFrame:
    """The boxes in order and each once, with a warning for each thing that needs the user's attention."""
    key = ["recording", "start", "end", "label", "certain"]
    _warn_of(boxes[boxes.duplicated(key)], "repeat another box, and count once")
    boxes = boxes.drop_duplicates(key)
    is_point = boxes["certain"] & (boxes["start"] == boxes["end"])
    _warn_of(boxes[is_point], "are points in time, and count as uncertain")
    boxes = boxes.assign(certain=boxes["certain"] & ~is_point)
    columns = ["recording", "label", "start", "end", "low", "high", "certain", "table", "row"]
    return boxes.sort_values(key, ignore_index=True)[columns]


def _warn_of(boxes: pd.DataFrame, problem: str) -> None:
    if len(boxes):
        first = boxes.iloc[0]
        _log.warning("%d box(es) %s, such as %s, row %d.", len(boxes), problem, first["table"], first["row"])


def readable_recordings(labelled: LabelledFolder) -> dict[str, Probed]:
    """What each readable recording of `labelled` holds. A box that starts past its end is an InputError."""
    probed = {name: found for name, found in probe_all(labelled.audio, 0).items() if not found.problem}
    lengths = {name: found.seconds for name, found in probed.items()}
    boxes = labelled.boxes.assign(seconds=labelled.boxes["recording"].map(lengths).astype(float))
    late = boxes[boxes["start"] >= boxes["seconds"]]
    if len(late):
        box = late.iloc[0]
        raise InputError(
            f"{box['table']}, row {box['row']}: the box starts at {box['start']:g} s, but {box['recording']} "
            f"lasts {box['seconds']:g} s. Check that the labels and the audio belong together."
        )
    _warn_of(boxes[boxes["end"] > boxes["seconds"] + _PAST_THE_END_SECONDS], "end after their recording does")
    return probed
