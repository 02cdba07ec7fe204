"""Writes the project's tables: detections.csv, recordings.csv and a Raven table for each recording."""

import csv
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import partial
from operator import itemgetter
from pathlib import Path

import pandas as pd
from filelock import FileLock

from callmark.commands.detect.project.edits import DETECTIONS_FILE, LABEL, take_typed_verdicts
from callmark.commands.detect.project.outdated import IS_OUTDATED, OUTDATED_NOTE
from callmark.commands.detect.project.store import Project, Row, path_of, storable
from callmark.commands.detect.project.written import is_current, remove_file, replace_file
from callmark.contract.digests import digest_of
from callmark.formats.annotations import dcase, raven
from callmark.formats.files import require_closed
from callmark.formats.tables.writing import as_text

RECORDINGS_FILE = "recordings.csv"
SITE, CLOCK = "Site", "Clocktime"
DETECTION_COLUMNS = (*dcase.EVENT_COLUMNS, dcase.SCORE, LABEL, SITE, CLOCK, raven.VERDICT)
_RECORDING_COLUMNS = (
    dcase.NAME,
    LABEL,
    SITE,
    CLOCK,
    "Status",
    "SecondsSearched",
    "Detections",
    "Note",
    "Path",
)
_RAVEN_COLUMNS = ["start", "end", "low", "high", "label", "score", "channel", "verdict"]
_RAVEN_CELLS = itemgetter(*_RAVEN_COLUMNS)


def listed_candidates(project: Project, recording: int) -> list[Row]:
    """What the tables list of a recording: its detections, and all else that has a verdict."""
    query = "SELECT * FROM finds WHERE recording = ? AND (is_detection OR verdict != '')"
    return project.rows(f"{query} ORDER BY start, end, label", recording)


def clock_time(recording: Row, seconds: float) -> str:
    """The time of day `seconds` into a recording, in ISO 8601. It is blank if the start is unknown."""
    if not recording["clock"]:
        return ""
    time = datetime.fromisoformat(recording["clock"]) + timedelta(milliseconds=round(seconds * 1000))
    return time.isoformat(" ", "milliseconds")


def detection_rows(recording: Row, candidates: Iterable[Row]) -> Iterator[tuple[object, ...]]:
    """The cells of `DETECTION_COLUMNS` for a recording's candidates."""
    name, site = recording["name"], recording["site"]
    for one in candidates:
        clock = clock_time(recording, one["start"])
        yield name, one["start"], one["end"], one["score"], one["label"], site, clock, one["verdict"]


def write_tables(project: Project) -> None:
    """Write all tables from the database, after taking over the verdicts that were typed into them.

    A Raven table is left alone unless its rows have changed. Memory holds one recording's rows at a time.
    """
    with FileLock(project.files / "tables.lock"):
        take_typed_verdicts(project)
        require_closed(project.folder / name for name in (DETECTIONS_FILE, RECORDINGS_FILE))
        if (
            project.row("SELECT 1 FROM searches WHERE problem = ''")
            or (project.folder / DETECTIONS_FILE).exists()
        ):
            replace_file(
                project, DETECTIONS_FILE, partial(_write_csv, DETECTION_COLUMNS, _all_detections(project))
            )
        replace_file(project, RECORDINGS_FILE, partial(_write_csv, _RECORDING_COLUMNS, _statuses(project)))


def _write_csv(titles: Sequence[str], rows: Iterable[Sequence[object]], path: Path) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(titles)
        writer.writerows(map(as_text, row) for row in rows)


def _recordings(project: Project) -> Iterator[list[Row]]:
    """A few at a time, so that the database is never locked for long."""
    last = ""
    while some := project.rows("SELECT * FROM recordings WHERE name > ? ORDER BY name LIMIT 16", last):
        yield some
        last = some[-1]["name"]


def _all_detections(project: Project) -> Iterator[tuple[object, ...]]:
    """The rows of detections.csv. Each recording's Raven table is written on the way, from the same rows."""
    for some in _recordings(project):
        listed = [(recording, listed_candidates(project, recording["id"])) for recording in some]
        outdated = [one for one in listed if not is_current(project, one[0]["table_name"], _digest(*one))]
        if outdated:
            with project.transaction():
                for recording, candidates in outdated:
                    _write_raven_table(project, recording, candidates)
        for recording, candidates in listed:
            yield from detection_rows(recording, candidates)


def _digest(recording: Row, candidates: list[Row]) -> str:
    return digest_of(list(map(_RAVEN_CELLS, candidates)), recording["rate"])


def _write_raven_table(project: Project, recording: Row, candidates: list[Row]) -> None:
    name = recording["table_name"]
    if not candidates and not project.row(
        "SELECT 1 FROM searches WHERE recording = ? AND problem = ''", recording["id"]
    ):
        # An empty table would read as a recording without calls.
        remove_file(project, name)
        return
    # 0.2.0 stored no rate, but gave each box a top.
    nyquist = (recording["rate"] or 0) / 2 or max((one["high"] or 0 for one in candidates), default=0)
    table = pd.DataFrame(list(map(_RAVEN_CELLS, candidates)), columns=_RAVEN_COLUMNS, dtype=object)
    replace_file(
        project, name, lambda path: raven.write_raven(path, table, nyquist), _digest(recording, candidates)
    )
    for one in candidates:
        if one["verdict"] != one["verdict_in_tables"]:
            project.update("candidates", one["id"], verdict_in_tables=one["verdict"])


def _statuses(project: Project) -> Iterator[tuple[object, ...]]:
    query = (
        f"SELECT label, problem, {IS_OUTDATED}, "
        "(SELECT count(*) FROM finds WHERE recording = ?1 AND target = targets.id AND is_detection) "
        "FROM targets LEFT JOIN searches ON target = id AND recording = ?1 ORDER BY label"
    )
    for recording in (one for some in _recordings(project) for one in some):
        path = storable(str(path_of(recording) or ""))
        for label, problem, is_outdated, detections in project.rows(query, recording["id"]):
            if problem == "":
                note = " ".join(filter(None, [recording["loss"], is_outdated and OUTDATED_NOTE]))
                status = "searched", recording["seconds"], detections, note
            else:
                status = "not searched", 0, None, problem or "no search for this target has reached it yet."
            yield recording["name"], label, recording["site"], clock_time(recording, 0), *status, path
