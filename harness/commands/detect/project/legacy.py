"""Opens a folder that callmark 0.2.0 wrote: tables, and a list of the files searched, but no examples."""

import json
import logging
import os
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np
import pandas as pd

from callmark.commands.detect.project.candidates import store_search
from callmark.commands.detect.project.edits import DETECTIONS_FILE
from callmark.commands.detect.project.naming import TABLE_ENDING, site_folder
from callmark.commands.detect.project.store import PROJECT_FOLDER, Project, storable
from callmark.commands.detect.project.targets import UNNAMED, target_for
from callmark.commands.detect.project.written import note_written
from callmark.contract.digests import file_digest
from callmark.contract.errors import InputError
from callmark.contract.tasks import Events
from callmark.data.folders import visible_files
from callmark.formats.annotations import dcase, raven
from callmark.formats.annotations.matching import path_parts
from callmark.formats.annotations.reading import read_annotation_file
from callmark.formats.clock import start_time, time_in_name
from callmark.formats.files import whole_file
from callmark.formats.tables.reading import read_table
from callmark.formats.tables.table import Table

_log = logging.getLogger("callmark")


class _File(NamedTuple):
    path: Path
    digest: str
    seconds: float


def old_tables(folder: Path) -> list[Path]:
    """The Raven tables in a folder of 0.2.0, or none if it is no such folder."""
    if not (folder / DETECTIONS_FILE).is_file() and not (folder / ".work" / "written").is_dir():
        return []
    files = visible_files(folder, lambda inner: (inner / PROJECT_FOLDER).is_dir())
    return [path for path in files if path.name.endswith(TABLE_ENDING)]


def migrate(project: Project) -> None:
    """Fill a new project from the tables of 0.2.0 in its folder, if any. The originals are kept as copies."""
    tables = {
        storable(path.relative_to(project.folder).as_posix()): path for path in old_tables(project.folder)
    }
    listed = _listed_in(project.folder / DETECTIONS_FILE)
    if not tables and not listed:
        return
    for name, path in (tables | {DETECTIONS_FILE: project.folder / DETECTIONS_FILE}).items():
        if path.is_file():
            with whole_file(project.files / "0.2.0" / name) as draft:
                shutil.copy2(path, draft)
            if (project.folder / ".work" / "written" / file_digest(path)).exists():
                note_written(project, name)
    # A table is named after its recording's stem or, where two share that, its whole name.
    names = {_stem(name): name for name in listed} | {name: name for name in listed}
    table_names = {
        names.get(one.removesuffix(TABLE_ENDING), one.removesuffix(TABLE_ENDING)): one for one in tables
    }
    table_names |= {
        name: "/".join(path_parts(name)) + TABLE_ENDING for name in listed if name not in table_names
    }
    boxes = {name: _boxes(project.folder / table_name) for name, table_name in table_names.items()}
    labels = Counter(label for rows in boxes.values() for label in rows["label"][:1])
    files = _files_by_name(project.folder, table_names)
    for name, table_name in table_names.items():
        # An empty table doesn't say what was searched for.
        label = (
            boxes[name]["label"].mode().iloc[0]
            if len(boxes[name])
            else max(labels, key=labels.__getitem__, default="")
        )
        # detections.csv covered only the latest command, but has the rows that an edited table has lost.
        events = listed.get(name) or _events_in(project.folder / table_name)
        recording = _add_recording(project, name, table_name, files.get(name))
        _add_search(project, recording, target_for(project, label or UNNAMED), events, boxes[name])
    _log.warning("%s was written by callmark 0.2.0, and is now a project.", project.folder)


def _stem(name: str) -> str:
    return str(PurePosixPath(name).with_suffix(""))


def _events(table: Table, start: str, end: str) -> Events:
    has_scores = dcase.SCORE in table
    return Events(
        table.spans(start, end),
        table.numbers(dcase.SCORE, required=False) if has_scores else np.full(len(table), np.nan),
    )


def _listed_in(summary: Path) -> dict[str, Events]:
    with suppress(InputError):
        table, rows = read_table(summary, dcase.EVENT_COLUMNS), defaultdict(list)
        for index, name in enumerate(table.text(dcase.NAME, required=True)):
            rows[name[1:] if name.startswith(("'=", "'+", "'-", "'@")) else name].append(index)
        return {name: _events(table.select(own), dcase.START, dcase.END) for name, own in rows.items()}
    return {}


def _events_in(path: Path) -> Events | None:
    with suppress(InputError):
        return _events(read_table(path, [raven.BEGIN, raven.END]), raven.BEGIN, raven.END)
    return None


def _boxes(path: Path) -> pd.DataFrame:
    with suppress(InputError):
        return read_annotation_file(path, raven.LABEL).sounds.frame()
    return pd.DataFrame({"label": []})


def _files_by_name(folder: Path, names: Iterable[str]) -> dict[str, _File]:
    """The file whose path ends in each name. Of several it is the latest, which replaced the others."""
    by_ending: dict[str, list[_File]] = defaultdict(list)
    with suppress(OSError, ValueError):
        for text, (_, digest, seconds, problem) in json.loads(
            (folder / ".work" / "recordings.json").read_bytes()
        ).items():
            parts = storable(text).split("/")
            for ending in ("/".join(parts[first:]) for first in range(1, len(parts)) if not problem):
                for form in {ending, _stem(ending)}:
                    by_ending[form].append(_File(Path(text), digest, seconds))
    files, taken = {}, set[_File]()
    for name in sorted(names, key=len, reverse=True):
        if free := [file for file in by_ending[name] if file not in taken]:
            files[name] = free[-1]
            taken.add(free[-1])
    return files


def _add_recording(project: Project, name: str, table_name: str, file: _File | None) -> int:
    path, cells = Path(name), {}
    if file:
        path = path.with_name(storable(file.path.name))
        cells = {"path": os.fsencode(file.path), "digest": file.digest, "seconds": file.seconds}
    folder = site_folder(file.path) if file else project.files.parent
    site = path.parent.as_posix() if path.parent.name else storable(folder.name)
    clock = start_time(file.path) if file else time_in_name(path.name)
    return project.insert(
        "recordings",
        name=path.as_posix(),
        site=site,
        table_name=table_name,
        clock=clock and clock.isoformat(),
        **cells,
    )


def _add_search(
    project: Project, recording: int, target: int, events: Events | None, boxes: pd.DataFrame
) -> None:
    if len(boxes):
        low, high, channel = boxes[["low", "high", "channel"]].iloc[0]
        project.update("targets", target, low=low, high=high, channel=int(channel))
    if events is None:
        project.insert("searches", recording=recording, target=target, problem="its table can't be read.")
    else:
        store_search(project, recording, target, events, None, project.get("targets", target)["channel"])
