"""Gives each new recording a name, a site and a Raven table that no other in the project has."""

import os
import re
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from itertools import chain, count
from pathlib import Path, PurePosixPath

from callmark.commands.detect.project.store import Project, path_of, storable
from callmark.contract.digests import digest_of

TABLE_ENDING = ".callmark.selections.txt"
# File systems allow 255 bytes, of which the ending and ".edited-N" need their share.
_MOST_STEM_BYTES = 215
# Song Meters record into Data, and AudioMoths can make a folder for each day.
_RECORDERS_FOLDER = re.compile(r"Data\d?|20\d\d-?[01]\d-?[0-3]\d")


def site_folder(path: Path) -> Path:
    """The folder that stands for a recording's site: its own, unless the recorder made that."""
    return next(folder for folder in path.parents if not _RECORDERS_FOLDER.fullmatch(folder.name))


def _first_free(options: Iterator[str], taken: Container[str]) -> str:
    return next(option for option in options if option.casefold() not in taken)


def _endings(folder: Path, shortest: int = 1) -> Iterator[str]:
    """Ever longer endings of a folder's path, and then the shortest one with a number."""
    parts = [storable(part) for part in folder.parts[1:]] or ["recordings"]
    yield from ("/".join(parts[-length:]) for length in range(shortest, len(parts) + 1))
    yield from (f"{parts[-1]} ({number})" for number in count(2))


def _short_enough(name: str) -> str:
    def shortened(part: str) -> str:
        if len(part.encode()) <= _MOST_STEM_BYTES:
            return part
        return f"{part.encode()[: _MOST_STEM_BYTES - 9].decode(errors='ignore')}-{digest_of(part)[:8]}"

    return "/".join(map(shortened, name.split("/")))


class Names:
    """Names for the files `paths`, which one command found under the folder `root`.

    A project's first recordings are named by their path from `root`. Later ones join the known recordings
    in their folder, or else have `root`'s own name in front.
    """

    def __init__(self, project: Project, root: Path, paths: Sequence[Path]) -> None:
        self._root = root
        self._names, self._tables, self._top_names = set[str](), set[str](), set[str]()
        self._folders: dict[Path, PurePosixPath] = {}
        self._sites: dict[Path, str] = {}
        self._site_names = set[str]()
        stems = Counter(os.path.splitext(path)[0].casefold() for path in paths)  # noqa: PTH122
        self._shared_stems = {stem for stem, uses in stems.items() if uses > 1}
        for row in project.run("SELECT name, site, table_name, path FROM recordings"):
            self._note(row["name"], row["site"], row["table_name"], path_of(row))

    def for_new(self, path: Path, site: str | None) -> dict[str, str]:
        """The name, site and table_name of a new recording. `site` is the user's choice, if any."""
        wanted = self._folder_name(path.parent) / storable(path.name)
        numbered = (str(wanted.with_stem(f"{wanted.stem} ({number})")) for number in count(2))
        name = next(name for name in chain([str(wanted)], numbered) if name not in self._names)
        return self._claim(name, site or self._site(site_folder(path)), path)

    def for_replaced(self, name: str, site: str, table_name: str) -> dict[str, str]:
        """The same for a recording whose file was replaced by another, to which it gives up its own."""
        old = PurePosixPath(name)
        options = (str(old.with_stem(f"{old.stem} (earlier {number})")) for number in count(1))
        self._names.discard(name)
        self._tables.discard(table_name.casefold())
        return self._claim(next(option for option in options if option not in self._names), site, None)

    def _claim(self, name: str, site: str, path: Path | None) -> dict[str, str]:
        shares_stem = path is not None and str(path.with_suffix("")).casefold() in self._shared_stems
        stems = [name] if shares_stem else [str(PurePosixPath(name).with_suffix("")), name]
        options = chain(stems, (f"{name} ({number})" for number in count(2)))
        table_name = _first_free((_short_enough(stem) + TABLE_ENDING for stem in options), self._tables)
        self._note(name, site, table_name, path)
        return {"name": name, "site": site, "table_name": table_name}

    def _note(self, name: str, site: str, table_name: str, path: Path | None) -> None:
        self._names.add(name)
        self._top_names.add(name.partition("/")[0].casefold())
        self._tables.add(table_name.casefold())
        self._site_names.add(site.casefold())
        if path is None:
            return
        self._sites.setdefault(site_folder(path), site)
        for folder, named in zip(path.parents, PurePosixPath(name).parents, strict=False):
            self._folders.setdefault(folder, named)
            if storable(folder.name) != named.name:
                break

    def _folder_name(self, folder: Path) -> PurePosixPath:
        # A folder on another Windows drive lies outside the root.
        root = self._root if folder.is_relative_to(self._root) else folder
        known = next((outer for outer in (folder, *folder.parents) if outer in self._folders), root)
        if known not in self._folders:
            options = (ending.replace("/", "-") for ending in _endings(known))
            self._folders[known] = PurePosixPath(_first_free(options, self._top_names) if self._names else "")
        return self._folders[known] / storable(folder.relative_to(known).as_posix())

    def _site(self, folder: Path) -> str:
        depth = max(len(folder.parts) - len(self._root.parts), 1)
        return self._sites.get(folder) or _first_free(_endings(folder, depth), self._site_names)
