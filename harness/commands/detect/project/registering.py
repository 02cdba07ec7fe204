"""Tells which of a command's files the project knows already, by their sound, and adds the others."""

import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from callmark.commands.detect.project.naming import TABLE_ENDING, Names, site_folder
from callmark.commands.detect.project.store import Project, Row, path_of, storable
from callmark.commands.detect.recordings import Found, name_under
from callmark.data.recordings import Probed, probe_all
from callmark.formats.clock import start_time

_FILES_AT_ONCE = 64
_log = logging.getLogger("callmark")


class Registered(NamedTuple):
    """A file's id among the project's recordings, and what each of the probed channels holds."""

    number: int
    channels: dict[int, Probed]


def probed_in_turn(paths: Sequence[Path], channels: Sequence[int]) -> Iterator[list[dict[int, Probed]]]:
    """For a few files at a time, so that memory stays flat, what each of `channels` holds."""
    for first in range(0, len(paths), _FILES_AT_ONCE):
        some = paths[first : first + _FILES_AT_ONCE]
        files = {path: path for path in some if path.is_file()}
        probed = {channel: probe_all(files, channel) for channel in channels}
        yield [
            {
                channel: probed[channel].get(path)
                or Probed(path, channel, problem="it is a broken link, or not a file.")
                for channel in channels
            }
            for path in some
        ]


def register(
    project: Project, found: Found, channels: Sequence[int], site: str | None = None
) -> Iterator[list[Registered]]:
    """Add the `found` files to the project, a few at a time. `site` replaces their folders' names."""
    new = []
    for some in probed_in_turn(found.paths, channels):
        registered = []
        with project.transaction():
            for probes in some:
                probed = _most_telling(probes)
                if known := known_as(project, probed, found):
                    note_file(project, known["id"], probed, site)
                    registered.append(Registered(known["id"], probes))
                else:
                    new.append(probed.path)
        yield registered
    # Moved recordings come first, so that new ones in the same folder can join their site.
    names = Names(project, found.root, found.paths)
    for some in probed_in_turn(new, channels):
        with project.transaction():
            registered = [Registered(_add(project, _most_telling(one), names, site), one) for one in some]
        yield registered


def _most_telling(probes: dict[int, Probed]) -> Probed:
    return min(probes.values(), key=lambda probed: (bool(probed.problem), probed.is_silent))


def known_as(project: Project, probed: Probed, found: Found) -> Row | None:
    """The project's recording that a file is: where it was, or moved, or in a copy of its folder."""
    # All silent files of one length are alike, so their sound doesn't tell them apart.
    is_distinct = not (probed.problem or probed.is_silent)
    for row in project.rows("SELECT * FROM recordings WHERE path = ?", os.fsencode(probed.path)):
        same = row["digest"] == probed.digest or row["samples_digest"] == probed.samples_digest
        is_mended = row["loss"] and probed.seconds > row["seconds"] and not probed.loss
        if same or probed.problem or is_mended or not _was_searched(project, row):
            return row
    alike = project.rows(
        "SELECT * FROM recordings WHERE digest = ? OR samples_digest = ?",
        *(probed.digest or None, probed.samples_digest if is_distinct else None),
    )
    elsewhere = [(row, path) for row in alike if (path := path_of(row)) not in found]

    def is_namesake(path: Path | None) -> bool:
        here = probed.path
        return path is not None and (path.stem, site_folder(path).name) == (here.stem, site_folder(here).name)

    def has_moved(path: Path | None) -> bool:
        return path is None or (not path.exists() and (is_distinct or path.name == probed.path.name))

    def is_respelt(path: Path | None) -> bool:
        """Windows and macOS find a file whatever the case in which its folder was typed."""
        if path is None or str(path).casefold() != str(probed.path).casefold():
            return False
        return path.exists() and path.samefile(probed.path)

    matches = [row for row in alike if is_respelt(path_of(row))]
    matches += [row for row, path in elsewhere if is_namesake(path)]
    matches += [row for row, path in elsewhere if has_moved(path)]
    return next(iter(matches), None)


def _was_searched(project: Project, recording: Row) -> bool:
    return bool(project.row("SELECT 1 FROM searches WHERE recording = ? AND problem = ''", recording["id"]))


def note_file(project: Project, number: int, probed: Probed, site: str | None = None) -> None:
    """Store where the recording with the id `number` is, and what it holds."""
    row = project.get("recordings", number)
    cells: dict[str, object] = {"path": os.fsencode(probed.path), "site": site or row["site"]}
    if (row["path"], row["digest"]) != (cells["path"], probed.digest) and (clock := start_time(probed.path)):
        cells["clock"] = clock.isoformat()
    if not probed.problem:
        if row["loss"] and not probed.loss:
            # A whole copy has more to search.
            project.run("UPDATE searches SET model = NULL WHERE recording = ?", number)
        cells |= {"digest": probed.digest, "samples_digest": probed.samples_digest, "rate": probed.rate}
        cells |= {
            "seconds": probed.seconds,
            "loss": storable(probed.loss.removeprefix(f"{probed.path.name}: ")),
        }
    elif row["digest"] is None:
        cells["digest"] = probed.digest or None
    if any(row[column] != cell for column, cell in cells.items()):
        project.update("recordings", number, **cells)


def _add(project: Project, probed: Probed, names: Names, site: str | None) -> int:
    for row in project.rows("SELECT * FROM recordings WHERE path = ?", os.fsencode(probed.path)):
        # Cards from two recorders appear under one path with equal names, so the earlier one must stay.
        earlier = names.for_replaced(row["name"], row["site"], row["table_name"])
        project.update("recordings", row["id"], path=None, **earlier)
        _log.warning(
            "%s is not the recording that was there before. That one is kept as %r; --forget drops it.",
            *(probed.path, earlier["name"]),
        )
    number = project.insert("recordings", **names.for_new(probed.path, site))
    note_file(project, number, probed)
    return number


def locate(project: Project, found: Found) -> int:
    """Note where the project's recordings are now among `found`, and return how many of them are.

    Recordings are known by their sound. Where 0.2.0 left only a name, that is trusted.
    """
    located = 0
    for some in probed_in_turn(found.paths, [0]):
        with project.transaction():
            for probed in (probes[0] for probes in some):
                name = storable(name_under(found.root, probed.path))
                if row := known_as(project, probed, found) or unseen_namesake(project, name):
                    note_file(project, row["id"], probed)
                    located += 1
    return located


def unseen_namesake(project: Project, name: str) -> Row | None:
    """The recording that 0.2.0 would have called `name`, if the project has never seen its audio."""
    table_names = (f"{stem}{TABLE_ENDING}" for stem in (name, name.rpartition(".")[0]))
    return project.row(
        "SELECT * FROM recordings WHERE table_name IN (?, ?) AND +path IS NULL AND +digest IS NULL",
        *table_names,
    )
