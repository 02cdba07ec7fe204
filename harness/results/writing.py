"""Writes results. A folder's record is written last, so a folder without one is simply not there yet."""

import logging
import os
import shutil
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from pathlib import Path

import pandas as pd

from callmark.contract.digests import sorted_paths
from callmark.contract.errors import InputError
from callmark.formats.files import relative_path, require_closed, safe_name, whole_file, write_whole
from callmark.results import format1
from callmark.results.identity import placed
from callmark.results.locking import results_lock
from callmark.results.reading import StoredRun, location_file
from callmark.results.records import FORMAT_VERSION, DataSetRecord, RunRecord, read_record
from callmark.results.tables import describe

log = logging.getLogger("callmark")

_LAST_COMPLETE = "last-complete"


def _as_files(tables: Mapping[str, pd.DataFrame]) -> dict[str, bytes]:
    return {name: table.to_csv(index=False, lineterminator="\n").encode() for name, table in tables.items()}


def _replace(folder: Path, record_name: str, files: Mapping[str, bytes], obsolete: list[Path]) -> None:
    """Nothing is touched until all that replaces it is on disk, so a full disk loses nothing."""
    require_closed([*(folder / name for name in files), *obsolete])
    with ExitStack() as stack:
        for name in sorted(files, key=lambda name: name != record_name):
            stack.enter_context(whole_file(folder / name)).write_bytes(files[name])
        for path in (folder / record_name, *obsolete):
            path.unlink(missing_ok=True)


def _holds(folder: Path, files: Mapping[str, bytes]) -> bool:
    return all((folder / name).is_file() and (folder / name).read_bytes() == files[name] for name in files)


def holds_tables(folder: Path, tables: Mapping[str, pd.DataFrame]) -> bool:
    return _holds(folder, _as_files(tables))


def _has_audio(record: DataSetRecord) -> bool:
    return any(recording.digest for recording in record.recordings.values())


def _folder_for(
    results: Path, record: DataSetRecord, tables: Mapping[str, pd.DataFrame]
) -> tuple[Path, DataSetRecord | None]:
    """The folder for this version of the data set, and the record that is there now."""
    plain = results / safe_name(record.name.replace(" ", "-"))
    hashed = plain.with_name(f"{plain.name}-{record.digest[:8]}")
    # Names that differ only in case are one folder on Windows and macOS.
    wanted = plain.name.casefold()
    paths = sorted(results.glob("*/dataset.json"), key=lambda path: path.parent.name)
    paths = [path for path in paths if path.parent.name.casefold().startswith(wanted)]
    versions = {path.parent: read_record(path, DataSetRecord) for path in paths}
    taken = [folder for folder in versions if folder.name.casefold() == wanted]
    versions = {folder: one for folder, one in versions.items() if folder in taken or one.name == record.name}
    for folder, stored in versions.items():
        if stored.digest == record.digest:
            return folder, stored
    for folder, stored in versions.items():
        # Submissions need only labels, so labels alone and the same labels with audio are one data set.
        if _has_audio(stored) != _has_audio(record) and holds_tables(folder, tables):
            return folder, stored
    if not taken:
        return plain, None
    log.warning("The audio, labels or options differ from those in %s.", taken[0])
    log.warning("These results get a folder and a leaderboard of their own: %s.", hashed.name)
    return hashed, None


def save_dataset(results: Path, record: DataSetRecord, tables: Mapping[str, pd.DataFrame]) -> Path:
    """Store a data set's record and tables, and return its folder. A second version gets a hashed name."""
    with results_lock(results):
        folder, stored = _folder_for(results, record, tables)
        if stored and _has_audio(stored) and not _has_audio(record):
            return folder
        files, home = _as_files(tables), results.resolve().parent
        write_whole(location_file(folder), record.folder)
        changes = {
            "tables": describe(tables, files),
            "folder": relative_path(record.folder, home),
            "source": relative_path(record.source, home)
            if Path(record.source).is_absolute()
            else record.source.replace(os.sep, "/"),
        }
        if stored:
            is_same = stored.digest == record.digest
            changes["digest_without_audio"] = stored.digest_without_audio if is_same else stored.digest
        files["dataset.json"] = record.model_copy(update=changes).model_dump_json(indent=1).encode()
        if not _holds(folder, files):
            _replace(folder, "dataset.json", files, [])
    return folder


def stored_runs(dataset: Path) -> list[StoredRun]:
    """The runs in a data set's folder, without those whose record is damaged: a new run may replace those."""
    runs = []
    for path in sorted_paths(dataset.glob("*/seed-*/run.json")):
        with suppress(InputError):
            runs.append(StoredRun(path.parent, read_record(path, RunRecord)))
    format1.mark_older_code([run.record for run in runs])
    return runs


def update_record(run: StoredRun, **changes: object) -> None:
    """Change fields of a stored run's record, if they differ. Hold the results' lock round this."""
    if run.record.model_copy(update=changes) != run.record or run.record.format != FORMAT_VERSION:
        record = run.record.model_copy(update={**changes, "format": FORMAT_VERSION})
        write_whole(run.folder / "run.json", record.model_dump_json(indent=1))


def _folder_name(label: str) -> str:
    plain = safe_name(label.translate(str.maketrans(":=/ #", "---+_")))
    return plain if plain != "dataset.json" and not plain.endswith(".csv") else f"{plain}-system"


def _row_folder(dataset: Path, label: str, runs: Mapping[Path, RunRecord]) -> Path:
    """A stored row keeps its folder, though an earlier release may have named that by other rules."""
    usual = dataset / _folder_name(label)
    stored = [folder.parent for folder, run in runs.items() if run.label == label]
    return stored[0] if stored and usual not in stored else usual


def save_run(
    dataset: Path,
    record: RunRecord,
    tables: Mapping[str, pd.DataFrame],
    logs: Mapping[str, str],
    replace: bool = True,
) -> StoredRun:
    """Store a run in place of its row's earlier one for that seed, and return what is then stored.

    A complete run is never lost to a worse one: "not run" leaves it in place, and an incomplete run moves it
    to `last-complete/`. Without `replace`, an earlier run raises `InputError`.
    """
    files = _as_files(tables) | {name: text.encode() for name, text in logs.items()}
    with results_lock(dataset.parent):
        runs = {run.folder: run.record for run in stored_runs(dataset)}
        record = placed(record, list(runs.values()), dataset.resolve().parents[1])
        record = record.model_copy(update={"tables": describe(tables, files)})
        folder = _row_folder(dataset, record.label, runs) / f"seed-{record.seed}"
        earlier, kept = runs.get(folder), folder / _LAST_COMPLETE
        if earlier and not replace:
            raise InputError(
                f"{record.label} is on this board already. Choose another name, or pass --replace."
            )
        own_tables = (earlier.tables or format1.RUN_TABLES) if earlier else ()
        present = [
            *(path for path in folder.glob("*") if path.name in own_tables),
            *folder.glob("logs/*.log"),
        ]
        obsolete = [path for path in present if path.relative_to(folder).as_posix() not in files]
        if earlier:
            is_same = earlier.model_copy(update={"finished": record.finished}) == record
            if is_same and not obsolete and _holds(folder, files):
                return StoredRun(folder, earlier)
            if earlier.status == "complete" and record.status == "not run":
                log.warning("The earlier results of %s stay in %s.", record.label, folder)
                return StoredRun(folder, earlier)
            if earlier.status == "complete" and record.status == "incomplete":
                shutil.copytree(folder, kept, ignore=shutil.ignore_patterns(kept.name), dirs_exist_ok=True)
                log.warning("The last complete results of %s are kept in %s.", record.label, kept)
        files["run.json"] = record.model_dump_json(indent=1).encode()
        _replace(folder, "run.json", files, obsolete)
        if record.status == "complete":
            shutil.rmtree(kept, ignore_errors=True)
    return StoredRun(folder, record)
