"""The project's database. The tables that users see are written from it, so no edit can lose data."""

import os
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from callmark.contract.errors import InputError

PROJECT_FOLDER = "callmark-project"
FORMAT = 1
_SECONDS_TO_WAIT_FOR_A_WRITER = 120

# Times are seconds from the recording's start, frequencies are Hz, and channels count from 0.
_SCHEMA = f"""
BEGIN;
CREATE TABLE project (
    home BLOB NOT NULL  -- where the folder was when it was last opened
);
CREATE TABLE targets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    label TEXT NOT NULL UNIQUE,
    low REAL, high REAL,  -- the median band of the examples' boxes, if they have frequencies
    channel INTEGER NOT NULL DEFAULT 0,
    model INTEGER REFERENCES models,  -- what new recordings are searched with
    inputs TEXT NOT NULL DEFAULT '{{}}',  -- hashes of the files and libraries that its detector used, as JSON
    threshold REAL  -- the user's, in place of the detector's own
);
CREATE TABLE examples (
    target INTEGER NOT NULL REFERENCES targets,
    table_name TEXT NOT NULL,
    recording_name TEXT NOT NULL,
    samples_digest TEXT NOT NULL,
    kind TEXT NOT NULL,  -- POS, NEG or UNK
    start REAL NOT NULL, end REAL NOT NULL, low REAL, high REAL,
    clip TEXT, clip_start REAL
);
CREATE TABLE models (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    target INTEGER NOT NULL REFERENCES targets,
    description TEXT NOT NULL  -- the fields of `Model`, as JSON
);
CREATE TABLE recordings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    site TEXT NOT NULL,
    table_name TEXT NOT NULL UNIQUE,
    path BLOB,  -- this and the next four may be unknown in a folder of 0.2.0
    digest TEXT, samples_digest TEXT, seconds REAL, rate INTEGER,
    loss TEXT NOT NULL DEFAULT '',
    clock TEXT  -- its start, in ISO 8601
);
CREATE INDEX recordings_by_path ON recordings (path);
CREATE INDEX recordings_by_digest ON recordings (digest);
CREATE INDEX recordings_by_samples ON recordings (samples_digest);
CREATE TABLE searches (
    recording INTEGER NOT NULL REFERENCES recordings,
    target INTEGER NOT NULL REFERENCES targets,
    problem TEXT NOT NULL DEFAULT '',  -- why it was not searched
    model INTEGER REFERENCES models,
    channel INTEGER NOT NULL DEFAULT 0,
    threshold REAL,  -- the detector's own
    feature_type TEXT,
    PRIMARY KEY (recording, target)
);
CREATE TABLE candidates (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    recording INTEGER NOT NULL REFERENCES recordings,
    target INTEGER NOT NULL REFERENCES targets,
    start REAL NOT NULL, end REAL NOT NULL,
    score REAL,
    is_found INTEGER NOT NULL DEFAULT 1,  -- 0 if it is here only for its verdict
    verdict TEXT NOT NULL DEFAULT '',  -- yes, no or unsure
    is_held_out INTEGER NOT NULL DEFAULT 0,  -- judged for the estimate of precision, so never learnt from
    judged_order INTEGER,  -- counts the verdicts given on the page, for undo
    verdict_in_tables TEXT NOT NULL DEFAULT '',  -- as last written, to tell what a user changed there
    clip TEXT, clip_start REAL
);
CREATE INDEX candidates_by_search ON candidates (recording, target);
CREATE INDEX judged_candidates ON candidates (target) WHERE verdict != '';
CREATE TABLE features (
    candidate INTEGER PRIMARY KEY REFERENCES candidates ON DELETE CASCADE,
    vector BLOB NOT NULL
);
CREATE TABLE written_files (
    name TEXT PRIMARY KEY,
    rows_digest TEXT NOT NULL, digest TEXT NOT NULL, size INTEGER NOT NULL, modified INTEGER NOT NULL
);
-- A candidate is a detection if it reaches its threshold.
CREATE VIEW finds AS
    SELECT candidates.*, targets.label, targets.low, targets.high, searches.channel, searches.model,
        is_found AND coalesce(score >= coalesce(targets.threshold, searches.threshold), 1) AS is_detection
    FROM candidates
    JOIN targets ON targets.id = candidates.target
    JOIN searches USING (recording, target);
PRAGMA user_version = {FORMAT};
COMMIT;
"""

Row = sqlite3.Row


def database_of(folder: Path) -> Path:
    """Where the project in the output folder `folder` keeps its database."""
    return folder / PROJECT_FOLDER / "project.sqlite"


def storable(text: str) -> str:
    """`text` with escapes for the bytes of a file name that are not UTF-8."""
    return os.fsencode(text).decode(errors="backslashreplace")


def stored_path(cell: bytes) -> Path:
    """An absolute path from the database, which may have been written on another operating system."""
    text = os.fsdecode(cell)
    return Path(text if text.startswith("/") else text.replace("\\", "/"))


def path_of(recording: Row) -> Path | None:
    """Where a row of `recordings` was last seen, if that is known."""
    return stored_path(recording["path"]) if recording["path"] else None


class Project:
    """A connection to the project in `folder`, which is made if it is missing. Use one thread at a time."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files = (folder / PROJECT_FOLDER).absolute()
        self.files.mkdir(parents=True, exist_ok=True)
        with self._naming_faults():
            self._connection = sqlite3.connect(
                database_of(folder),
                timeout=_SECONDS_TO_WAIT_FOR_A_WRITER,
                isolation_level=None,
                check_same_thread=False,
            )
        self._connection.row_factory = Row
        version = self.value("PRAGMA user_version")
        if version > FORMAT:
            raise InputError(f"{folder} was written by a later callmark. Upgrade callmark to open it.")
        if not version:
            self._connection.executescript(_SCHEMA)
        self.run("PRAGMA foreign_keys = ON")

    def close(self) -> None:
        """Close the connection. Everything is on disk already."""
        self._connection.close()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """The block's changes reach the disk together or not at all. An inner block joins the outer one."""
        if self._connection.in_transaction:
            yield
            return
        self.run("BEGIN IMMEDIATE")
        with self._naming_faults(), self._connection:
            yield

    def run(self, statement: str, *values: object) -> sqlite3.Cursor:
        """Execute SQL with `values` for its question marks."""
        with self._naming_faults():
            return self._connection.execute(statement, values)

    @contextmanager
    def _naming_faults(self) -> Iterator[None]:
        """A full disk or a damaged file is the user's to mend, but a wrong statement is a bug."""
        try:
            yield
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError):
            raise
        except sqlite3.DatabaseError as error:
            raise InputError(f"{database_of(self.folder)} can't be used: {error}.") from error

    def run_many(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        """Execute SQL once for each of `rows`, in one transaction."""
        with self.transaction():
            self._connection.executemany(statement, rows)

    def rows(self, query: str, *values: object) -> list[Row]:
        """All rows of a query."""
        return self.run(query, *values).fetchall()

    def row(self, query: str, *values: object) -> Row | None:
        """The first row of a query, or None."""
        return next(iter(self.rows(query, *values)), None)

    def value(self, query: str, *values: object) -> Any:
        """The first cell of a query, or None."""
        row = self.row(query, *values)
        return row[0] if row else None

    def get(self, table: str, number: int) -> Row:
        """The row of `table` whose id is `number`."""
        row = self.row(f"SELECT * FROM {table} WHERE id = ?", number)
        if row is None:
            raise InputError("The project has changed meanwhile. Try again.")
        return row

    def insert(self, table: str, **cells: object) -> int:
        """Add a row to `table`, and return its id."""
        marks = ", ".join("?" * len(cells))
        statement = f"INSERT INTO {table} ({', '.join(cells)}) VALUES ({marks})"
        return self.run(statement, *cells.values()).lastrowid or 0

    def update(self, table: str, number: int, **cells: object) -> None:
        """Change cells in the row of `table` whose id is `number`."""
        assignments = ", ".join(f"{column} = ?" for column in cells)
        self.run(f"UPDATE {table} SET {assignments} WHERE id = ?", *cells.values(), number)

    def targets(self) -> list[Row]:
        """The rows of `targets`, by label."""
        return self.rows("SELECT * FROM targets ORDER BY label")
