"""`fetch`: from a data set's name to a checked folder, by way of a hidden one."""

import json
import logging
import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from callmark.contract.errors import InputError
from callmark.data.description import DESCRIPTION_FILE, read_description
from callmark.data.downloads import zenodo
from callmark.data.downloads.catalogue import (
    CATALOGUE,
    MANIFEST_FILE,
    Source,
    default_folder,
    find_source,
    is_fetched,
)
from callmark.data.downloads.kaggle import archive_address
from callmark.data.downloads.manifest import Manifest, write_manifest
from callmark.data.downloads.remote_file import RemoteFile
from callmark.data.downloads.transfer import Archive, download, md5_of
from callmark.data.downloads.unpacking import gigabytes, require_space, unpack, unpack_remote
from callmark.formats.files import move, safe_name, write_whole

_WORK_FOLDER, _LOCK_FILE = ".download", ".download.lock"
_log = logging.getLogger("callmark")


@dataclass(frozen=True)
class Plan:
    """`at_hand` holds the user's copies by archive name; `is_checked` says that checksums vouch for them."""

    source: Source
    folder: Path
    downloads: list[Archive] = field(default_factory=list)
    at_hand: dict[str, Path] = field(default_factory=dict)
    is_checked: bool = True

    @property
    def is_from_kaggle(self) -> bool:
        """Whether the files come straight out of Kaggle's archive, which is never stored."""
        return bool(self.source.competition) and not self.at_hand

    def __str__(self) -> str:
        size = gigabytes(sum(archive.size for archive in self.downloads))
        if self.is_from_kaggle:
            size = "about 23 GB of audio, without the TFRecords"
        return (
            f"{self.source.title}\n"
            f"Download: {size}\n"
            f"Licence:  {self.source.licence}\n"
            f"Cite:     {self.source.authors}, {self.source.address}\n"
            f"Folder:   {self.folder}"
        )


def _plan(source: Source, folder: Path, copies: Sequence[Path]) -> Plan:
    if not copies:
        return Plan(source, folder, zenodo.list_archives(source) if source.record else [])
    listed: list[Archive] = []
    try:
        listed = zenodo.list_archives(source, attempts=1) if source.record else []
    except InputError as error:
        _log.warning("Going on without Zenodo's list of files: %s", str(error).partition(". ")[0])
    names = {archive.md5: archive.name for archive in listed} or {
        md5: name for name, md5 in source.md5.items()
    }
    if not names:
        _log.warning("With no checksum to compare, only the archive's own are checked.")
        return Plan(source, folder, at_hand={copy.name: copy for copy in copies}, is_checked=False)
    at_hand = {}
    for copy in copies:
        if (md5 := md5_of(copy)) not in names:
            raise InputError(
                f"{copy} has the md5 checksum {md5}, so it is not a whole copy of "
                f"{' or '.join(names.values())}. Fetch it again from {source.address}."
            )
        at_hand[names[md5]] = copy
    return Plan(source, folder, [archive for archive in listed if archive.name not in at_hand], at_hand)


def _gather(plan: Plan, work: Path, unpacked: Path) -> Manifest:
    paths = {archive.name: work / safe_name(archive.name) for archive in plan.downloads}
    received = sum(path.stat().st_size for path in paths.values() if path.exists())
    require_space(
        work, 2 * sum(archive.size for archive in plan.downloads) - received, "Fetching and unpacking"
    )
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(),
    )
    manifest: Manifest = {}
    with Progress(*columns, console=Console(stderr=True)) as progress:

        def bar(description: str, total: float) -> Callable[[float], None]:
            task = progress.add_task(description, total=total)
            return lambda done: progress.update(task, completed=done)

        if plan.is_from_kaggle:
            with RemoteFile(*archive_address(plan.source)) as file:
                return unpack_remote(file, unpacked, plan.folder, bar(f"Fetching {plan.source.name}", 1))
        for archive in plan.downloads:
            download(archive, paths[archive.name], bar(f"Fetching {archive.name}", archive.size))
        for name, path in (paths | plan.at_hand).items():
            manifest |= unpack(path, unpacked, safe_name(Path(name).stem), bar(f"Unpacking {name}", 1))
    return manifest


def _carry_out(plan: Plan) -> None:
    work = plan.folder / _WORK_FOLDER
    unpacked = work / "unpacked"
    if not plan.is_from_kaggle:
        shutil.rmtree(unpacked, ignore_errors=True)
    unpacked.mkdir(parents=True, exist_ok=True)
    manifest = _gather(plan, work, unpacked)
    (plan.folder / MANIFEST_FILE).unlink(missing_ok=True)
    for name in manifest:
        (plan.folder / name).parent.mkdir(parents=True, exist_ok=True)
        if (unpacked / name).exists():
            move(unpacked / name, plan.folder / name)
    # Published figures stand only beside data known to be the edition, by checksum or else by its counts.
    fields = {"name": plan.source.name, "credit": plan.source.credit}
    fields |= {"edition": plan.source.name} if plan.is_checked else {}
    write_whole(
        plan.folder / DESCRIPTION_FILE,
        "".join(f"{key} = {json.dumps(text)}\n" for key, text in fields.items()),
    )
    write_manifest(plan.folder, manifest)
    shutil.rmtree(work)


def fetch(
    name: str,
    to: str | Path | None = None,
    *,
    archives: Sequence[str | Path] = (),
    again: bool = False,
    announce: Callable[[Plan], None] = lambda plan: _log.warning("%s", plan),
) -> Path:
    """Download and unpack a real data set, and return its folder. An interrupted fetch goes on.

    `archives` are copies fetched by hand. `again` restores the files of a set that is already there.
    `announce` is handed the size, licence and citation before anything is downloaded.
    """
    source, folder = find_source(name), Path(to) if to else default_folder(name)
    if is_fetched(folder):
        if (held := read_description(folder).name or name) != name and held in CATALOGUE:
            raise InputError(f"{folder} holds {held}. Choose another folder for {name}.")
        if not again:
            return folder
    elif not (folder / _WORK_FOLDER).exists() and any(folder.glob("[!.]*")):
        raise InputError(
            f"{folder} holds other files. Choose a new or empty folder, such as {folder / name}."
        )
    plan = _plan(source, folder, [Path(archive) for archive in archives])
    announce(plan)
    folder.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(folder / _LOCK_FILE, timeout=0):
            _carry_out(plan)
    except Timeout:
        raise InputError(f"Another fetch into {folder} is under way. Wait for it to end.") from None
    return folder
