"""A guard for the files that a worker can't see being read, above all those that other programs open.

Such files mostly lie beside the system. If one that it may read changed after some work began, that work is
done again, and until then its row is "unverified". Notes, plots and unrelated scripts don't count.
"""

import os
import re
from collections import deque
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import islice
from pathlib import Path

from callmark.contract.cache import cache_root
from callmark.contract.change_times import change_time_ns
from callmark.contract.digests import stamp_of
from callmark.contract.settings import TEXT_SUFFIXES
from callmark.plugins.inputs import NAMED, OUTPUT, SUBPROCESSES, Places

SCRIPT_SUFFIXES = (
    *(".py", ".r", ".jl", ".m", ".js", ".lua", ".pl", ".rb", ".yml", ".yaml"),
    *(".sh", ".bash", ".bat", ".cmd", ".ps1"),
)

_CONFIGURATION_SUFFIXES = (".toml", ".json", ".cfg", ".ini")
_DOCUMENT_SUFFIXES = (
    *(".log", ".out", ".err", ".bak", ".swp", ".md", ".rst", ".tex", ".bib", ".html", ".ipynb", ".pdf"),
    *(".docx", ".xlsx", ".pptx", ".png", ".svg", ".jpg", ".jpeg", ".gif", ".eps"),
)
_RECORDING_SUFFIXES = (".wav", ".flac")
_SIGNS_OF_OTHER_FOLDERS = (".work", "callmark-manifest.json", "pyvenv.cfg")
_MOST_FILES = 10_000
_LONGEST_SOURCE_BYTES = 10**6
_QUOTED_PATH = re.compile(r"""["']((?:[~/]|\.\.[/\\]|[A-Za-z]:)[^"'\n]+)["']""")


def may_be_model_data(path: str | Path) -> bool:
    """Whether a file's suffix is other than a log's or a document's."""
    return os.path.splitext(path)[1].lower() not in _DOCUMENT_SUFFIXES  # noqa: PTH122


def _is_text(file: Path) -> bool:
    """Whether the file is of a kind that holds a model's parameters as often as it holds a log or notes."""
    return file.suffix.lower() in TEXT_SUFFIXES


def _is_empty(file: Path) -> bool:
    stamp = stamp_of(file)
    return stamp is None or not stamp.size


class Neighbours:
    """The files in and below a system's `folders`, with the time when each last changed."""

    def __init__(self, places: Places, folders: Sequence[Path]) -> None:
        self._places, self._folders = places, folders

    @cached_property
    def _change_times(self) -> dict[Path, float]:
        files = filter(may_be_model_data, islice(_files_below(self._folders), _MOST_FILES))
        return {file: _change_time(file) for file in files}

    def data_files_changed(self, since: float) -> list[Path]:
        """The files other than scripts and empty flag files that have changed since that Unix time."""
        changed = [file for file, time in self._change_times.items() if time > since]
        data_files = [file for file in changed if file.suffix.lower() not in SCRIPT_SUFFIXES]
        return [file for file in data_files if not (_is_text(file) and _is_empty(file))]

    def likely_logs(self, run_started: float) -> list[str]:
        """The names of the text files that are empty or have changed during a run, as its log would."""
        return [
            self._places.name("file", file)
            for file, time in self._change_times.items()
            if _is_text(file) and (time > run_started or _is_empty(file))
        ]

    def has_text_changed(self, since: float, apart_from: Iterable[str]) -> bool:
        """Whether any text file has changed since that Unix time, `apart_from` those of these names."""
        return bool(set(filter(_is_text, self.data_files_changed(since))) - self._files(apart_from))

    def may_have_changed(
        self, since: float, inputs: Mapping[str, str], written: Collection[str], is_vouched_for: bool
    ) -> bool:
        """Whether a file that work may have read unseen has changed since that Unix time.

        `inputs` and `written` name what the work was seen to read and write. Of the other files, those count
        that the system's source mentions. If it ran another program, and nobody vouches for what that reads,
        every data file beside it counts too, other than text files.
        """
        changed, ran_programs = set(self.data_files_changed(since)), SUBPROCESSES in inputs
        if not changed and not ran_programs:
            return False
        seen = self._files([*inputs, *written])
        sources, text = self._sources(seen, follow_scripts=ran_programs)
        data_files = changed - seen
        if ran_programs:
            unseen = (sources | self._files_quoted_in(text)) - seen
            if any(_change_time(file) > since for file in unseen):
                return True
            if not is_vouched_for and not all(map(_is_text, data_files)):
                return True
        return any(_is_mentioned(file, text) for file in data_files)

    def source_text(self, inputs: Mapping[str, str]) -> str:
        """The text of the scripts among the `inputs`, and of the scripts that those mention."""
        return self._sources(self._files(inputs), follow_scripts=True)[1]

    def _files(self, names: Iterable[str]) -> set[Path]:
        return {
            self._places.path(name) for name in names if name.partition(":")[0] in ("file", NAMED, OUTPUT)
        }

    def _sources(self, seen: set[Path], follow_scripts: bool) -> tuple[set[Path], str]:
        """The `seen` scripts and configuration files, and their text.

        With `follow_scripts`, also the scripts that those mention by name or by folder, and so on.
        """
        found = {file for file in seen if file.suffix.lower() in (*SCRIPT_SUFFIXES, *_CONFIGURATION_SUFFIXES)}
        scripts = [file for file in self._change_times if file.suffix.lower() in SCRIPT_SUFFIXES]
        sources, text = set[Path](), ""
        while found:
            sources |= found
            text += "\n".join(map(_source_text, found))
            words = set(re.findall(r"[\w-]+", text)) if follow_scripts else set()
            found = {file for file in scripts if self._words_for(file) & words} - sources
        return sources, text

    def _words_for(self, script: Path) -> set[str]:
        """What other code would call a script, or the package that it is in."""
        return {script.stem} if script.parent in self._folders else {script.stem, script.parent.name}

    def _files_quoted_in(self, text: str) -> set[Path]:
        """The files outside the system's folder whose paths stand in its source."""
        paths = filter(may_be_model_data, _QUOTED_PATH.findall(text))
        files = (self._places.working_folder / os.path.expanduser(path) for path in paths)  # noqa: PTH111
        return {file for file in files if os.path.isfile(file) and not _is_empty(file)}  # noqa: PTH113


def _change_time(file: Path) -> float:
    """When the file last changed, or a link on the way to it was pointed elsewhere. 0 if it is gone."""
    try:
        status, links = file.stat(), [path for path in (file, *file.parents) if path.is_symlink()]
        changed = change_time_ns(file, status) / 1e9
        return max(changed, status.st_mtime, *(link.lstat().st_ctime for link in links))
    except OSError:
        return 0.0


def _source_text(file: Path) -> str:
    is_readable = file.is_file() and file.stat().st_size < _LONGEST_SOURCE_BYTES
    return file.read_text(encoding="utf-8", errors="replace") if is_readable else ""


def _is_mentioned(file: Path, text: str) -> bool:
    """Whether the text has the file's name, or builds names with its suffix, as `f"fold{k}.pt"` does."""
    if _is_text(file):
        # Most scripts build some name that ends in .csv, and a name such as "out" is part of many words.
        return bool(re.search(rf"(?<![\w.-]){re.escape(file.name)}(?![\w.(=-])", text))
    return file.name in text or bool(re.search(rf"""([}}*"']|%\w+){re.escape(file.suffix)}["']""", text))


def _files_below(tops: Sequence[Path]) -> Iterator[Path]:
    """The nearest first, leaving out results, environments and the recordings of data sets."""
    folders, cache = deque(tops), cache_root()
    while folders:
        folder = folders.popleft()
        with suppress(OSError), os.scandir(folder) as entries:
            for entry in entries:
                path = Path(entry.path)
                if entry.name.startswith((".", "__pycache__")) or path == cache:
                    continue
                if entry.is_dir(follow_symlinks=False):
                    if not any(os.path.lexists(path / sign) for sign in _SIGNS_OF_OTHER_FOLDERS):
                        folders.append(path)
                elif entry.is_file() and (folder in tops or path.suffix.lower() not in _RECORDING_SUFFIXES):
                    yield path
