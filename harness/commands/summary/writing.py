"""`summary`: write a project's counts as tables and plots."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path
from zoneinfo import ZoneInfo, available_timezones

import pandas as pd

from callmark.commands.detect.project.opening import open_project
from callmark.commands.detect.project.outdated import warn_of_outdated
from callmark.commands.detect.project.store import Project
from callmark.commands.detect.project.tables import write_tables
from callmark.commands.detect.project.written import remove_file, replace_file
from callmark.commands.detect.recordings import Places
from callmark.commands.review.quality import FEWEST_VERDICTS, Quality, quality_of
from callmark.commands.review.ranking import ranking_of
from callmark.commands.summary import plots
from callmark.commands.summary.counting import (
    DAY,
    HOUR,
    HOURS,
    RATE,
    SITE,
    TARGET,
    hourly_counts,
    presence,
    totals,
)
from callmark.contract.errors import InputError
from callmark.formats.files import safe_name, write_whole
from callmark.formats.tables.writing import aligned, spreadsheet_csv
from callmark.tracks.file_scores import some_of

SUMMARY_FOLDER = "summary"
_GROUPINGS = {
    "by_target": [TARGET],
    "by_site": [TARGET, SITE],
    "by_day": [TARGET, SITE, DAY],
    "by_hour": [TARGET, SITE, HOUR],
    "by_day_and_hour": [TARGET, SITE, DAY, HOUR],
}
_PRECISION_NOTE = (
    "Detections leave out those that you rejected. Precision is the detector's, before you rejected any."
)
_log = logging.getLogger("callmark")


@dataclass(frozen=True)
class Summary:
    """A project's counts.

    Attributes:
        tables: Each CSV file's table, by its name without the suffix.
        quality: What each target's random sample says of its precision.
        wanted: The precision that thresholds were suggested for, if any.
        folder: Where the files are.
    """

    tables: dict[str, pd.DataFrame]
    quality: dict[str, Quality]
    wanted: float | None
    folder: Path

    def __str__(self) -> str:
        def cell(value: float, form: str) -> str:
            return "-" if pd.isna(value) else format(value, form)

        rows = [["Target", "Hours searched", "Detections", "Per hour", "Confirmed", "Precision"]]
        for row in self.tables["by_target"].to_dict("records"):
            forms = {HOURS: ",.2f", "detections": ",", RATE: ",.2f", "confirmed": ","}
            quality = self.quality[row[TARGET]]
            precision = str(quality.current or ("sample too small" if quality.verdicts else "not checked"))
            rows.append(
                [row[TARGET], *(cell(row[column], form) for column, form in forms.items()), precision]
            )
        advice = [f"{label}: {self._advice(one)}" for label, one in self.quality.items() if self.wanted]
        notes = [_PRECISION_NOTE] if any(one.current for one in self.quality.values()) else []
        return "\n".join([aligned(rows), *notes, *advice, f"Tables and plots: {self.folder}"])

    def _advice(self, quality: Quality) -> str:
        if found := quality.suggested:
            return f"--threshold {found.threshold} keeps {found.candidates:,}, at a precision of {found}."
        if quality.verdicts < FEWEST_VERDICTS:
            return f"judge at least {FEWEST_VERDICTS} of the random sample in `callmark review` first."
        return f"no threshold reaches a precision of {self.wanted:.0%}."


def summary(
    folder: str | Path = "detections",
    *,
    audio: Places | None = None,
    timezone: str | None = None,
    precision: float | None = None,
) -> Summary:
    """Count a project's detections by target, site, day and hour, and write them to `folder`/summary.

    Args:
        folder: The output folder of `detect`.
        audio: Where the recordings are. Only a folder of callmark 0.2.0 may need that, for their lengths.
        timezone: The zone to count days and hours in, such as "Europe/Paris"; by default each recorder's.
        precision: A precision from 0 to 1 to suggest each target's threshold for.
    """
    if timezone and timezone not in available_timezones():
        raise InputError(f"There is no time zone {timezone!r}. Write it as in Europe/Paris or UTC.")
    with open_project(Path(folder), audio=audio) as project:
        write_tables(project)
        hourly = hourly_counts(project, ZoneInfo(timezone) if timezone else None)
        if hourly.empty:
            raise InputError(f"{folder} holds no recordings yet. Search some with `callmark detect`.")
        _warn_of_gaps(project, timezone)
        _warn_of_split_sites(hourly[SITE].unique())
        tables = {name: totals(hourly, keys) for name, keys in _GROUPINGS.items()}
        tables["presence"] = presence(tables["by_day"])
        quality = {
            row["label"]: quality_of(project, row["id"], ranking_of(project, row["id"]), precision)
            for row in project.targets()
        }
        tables["by_target"] = _with_precision(tables["by_target"], quality)
        _write(project, tables)
    return Summary(tables, quality, precision, Path(folder) / SUMMARY_FOLDER)


def _warn_of_gaps(project: Project, timezone: str | None) -> None:
    for target in project.targets():
        warn_of_outdated(project, target["id"])
    searched = (
        "SELECT count(*) FROM recordings WHERE id IN (SELECT recording FROM searches WHERE problem = '') AND "
    )
    if count := project.value(searched + "clock IS NULL"):
        _log.warning("%d recording(s) have no clock time, and count under a blank day and hour.", count)
    if count := project.value(searched + "seconds IS NULL"):
        _log.warning(
            "%d recording(s) from callmark 0.2.0 have no length. Name their folder with --audio.", count
        )
    offsets = {
        datetime.fromisoformat(row["clock"]).utcoffset()
        for row in project.rows("SELECT clock FROM recordings WHERE clock IS NOT NULL")
    }
    if timezone and None in offsets:
        _log.warning("Some clock times have no UTC offset, and are taken to be in %s already.", timezone)
    elif not timezone and len(offsets) > 1:
        _log.warning("The recorders' clocks differ in their time zones. Choose one with --timezone.")


def _warn_of_split_sites(sites: Iterable[str]) -> None:
    """Folders of one name, such as spring/pond and summer/pond, are separate sites but often one place."""
    by_folder_name = defaultdict(list)
    for site in sorted(sites):
        by_folder_name[site.rpartition("/")[2]].append(site)
    if alike := [" and ".join(group) for group in by_folder_name.values() if len(group) > 1]:
        _log.warning(
            "These count as separate sites: %s. To join two, run `callmark detect FOLDER --site NAME` "
            "for each, with the same --out.",
            some_of(alike),
        )


def _with_precision(by_target: pd.DataFrame, quality: dict[str, Quality]) -> pd.DataFrame:
    own = [quality[label] for label in by_target[TARGET]]
    fields = {"precision": "estimate", "precision_low": "low", "precision_high": "high"}
    columns = {
        title: [getattr(one.current, field, math.nan) for one in own] for title, field in fields.items()
    }
    return by_target.assign(**columns, sample_verdicts=[one.verdicts for one in own])


def _plots(tables: dict[str, pd.DataFrame]) -> Iterator[tuple[str, bytes]]:
    # Labels that differ only in letter case would share a file on Windows and macOS.
    spellings = Counter(label.casefold() for label in tables["by_target"][TARGET])
    for index, target in enumerate(tables["by_target"][TARGET]):
        own = {name: table[table[TARGET] == target] for name, table in tables.items()}
        stem = safe_name(target) + (f"-{index + 1}" if spellings[target.casefold()] > 1 else "")
        yield f"{stem}.by_site.png", plots.site_plot(target, own["by_site"])
        by_day, days = (own[name][own[name][DAY] != ""] for name in ("by_day", "presence"))
        if len(by_day):
            yield f"{stem}.by_day.png", plots.time_plot(target, by_day, DAY)
            yield f"{stem}.by_hour.png", plots.time_plot(target, own["by_hour"].dropna(subset=HOUR), HOUR)
            yield f"{stem}.presence.png", plots.presence_plot(target, days)


def _write(project: Project, tables: dict[str, pd.DataFrame]) -> None:
    files = {f"{name}.csv": spreadsheet_csv(table.round(8)).encode() for name, table in tables.items()}
    contents = {
        f"{SUMMARY_FOLDER}/{name}": content for name, content in (files | dict(_plots(tables))).items()
    }
    for name, content in contents.items():
        replace_file(project, name, partial(write_whole, content=content))
    for (name,) in project.rows(
        "SELECT name FROM written_files WHERE name GLOB ?", f"{SUMMARY_FOLDER}/*.png"
    ):
        if name not in contents:
            remove_file(project, name)
