"""Opens an output folder as a project, whatever has happened to it since it was last used."""

import logging
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from callmark.commands.detect.project.edits import DETECTIONS_FILE, edited_tables
from callmark.commands.detect.project.legacy import migrate, old_tables
from callmark.commands.detect.project.registering import locate
from callmark.commands.detect.project.store import Project, database_of, path_of, stored_path
from callmark.commands.detect.project.tables import write_tables
from callmark.commands.detect.project.verdicts import keep_missing_clips
from callmark.commands.detect.recordings import Places, absolute, as_paths, find_audio
from callmark.contract.errors import InputError

_log = logging.getLogger("callmark")


def is_project(folder: Path) -> bool:
    """Whether `detect` has written to `folder`, in any release."""
    return database_of(folder).is_file() or (folder / DETECTIONS_FILE).is_file() or bool(old_tables(folder))


@contextmanager
def open_project(folder: Path, *, create: bool = False, audio: Places | None = None) -> Iterator[Project]:
    """The project in the output folder `folder`, with any verdicts that were typed into its tables.

    Args:
        folder: The output folder of `detect`.
        create: Whether to begin a project if there is none.
        audio: Where its recordings are now, if they were moved.
    """
    if not create and not is_project(folder):
        raise InputError(f"{folder} holds no detections. Name the folder that `callmark detect` wrote to.")
    with closing(Project(folder)) as project:
        home, here = project.value("SELECT home FROM project"), os.fsencode(absolute(folder))
        if home != here:
            with project.transaction():
                if home is None:
                    migrate(project)
                else:
                    _follow_move(project, stored_path(home))
                project.run("DELETE FROM project")
                project.insert("project", home=here)
        if audio:
            _log.warning(
                "Found %d of the project's recordings.", locate(project, find_audio(as_paths(audio)))
            )
        if edited_tables(project):
            write_tables(project)
        keep_missing_clips(project)
        yield project


def _follow_move(project: Project, old_home: Path) -> None:
    """Recordings that were moved together with the project are still in the same place relative to it."""
    for recording in project.rows("SELECT id, path FROM recordings"):
        path = path_of(recording)
        if path and path.drive == old_home.drive and not path.exists():
            moved = absolute(project.folder / os.path.relpath(path, old_home))
            if moved.is_file():
                project.update("recordings", recording["id"], path=os.fsencode(moved))
