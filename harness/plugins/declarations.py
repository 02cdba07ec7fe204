"""What a system promises about itself, and the inputs that are known before it runs."""

import logging
import os
import re
from pathlib import Path
from typing import Any

from callmark.contract.settings import input_paths, setting_names
from callmark.contract.system import System
from callmark.plugins.inputs import Places, matching_paths
from callmark.plugins.neighbours import SCRIPT_SUFFIXES

log = logging.getLogger("callmark")

_LONGEST_SCRIPT_BYTES = 10**6


def _promised(kind: type[System], name: str) -> Any:
    """A promise holds only for the package that made it: a subclass from elsewhere must make it again."""
    if name in setting_names(kind):
        return None
    packages = set()
    for owner in kind.__mro__:
        packages.add(owner.__module__.partition(".")[0])
        if name in vars(owner):
            return vars(owner)[name] if len(packages) == 1 else None
    return None


def shares_process(kind: type[System]) -> bool:
    """Whether the class promises that no unit is affected by what another left in memory."""
    return _promised(kind, "shares_process") is True


def dependencies(kind: type[System]) -> list[str] | None:
    """What the class declares in `depends`, or None if it declares nothing."""
    declared = _promised(kind, "depends")
    if isinstance(declared, list | tuple) and all(isinstance(one, str | os.PathLike) for one in declared):
        return list(map(str, declared))
    return None


def dependency_names(kind: type[System], places: Places) -> list[str]:
    """The inputs that `depends` names. Its relative paths start at the system's folder."""
    names = []
    for entry in dependencies(kind) or ():
        if re.fullmatch(r"\$\w+", entry):
            names.append(f"variable:{entry[1:]}")
            continue
        home = places.folder or places.working_folder
        pattern = home / Path(os.path.expandvars(entry)).expanduser()
        if not matching_paths(pattern):
            log.warning("%s depends on %r, but there is no such file in %s.", kind.__name__, entry, home)
        names.append(places.name("pattern", pattern))
        names += [f"variable:{name}" for name in re.findall(r"\$\{?(\w+)", entry)]
    return names


def setting_file_names(system: System, places: Places) -> list[str]:
    """The files and folders that the settings name, as inputs."""
    return [places.name("file", path) for path in input_paths(system, places.working_folder)]


def command_input_names(system: System, places: Places) -> list[str]:
    """For an outside command: the files that its arguments name, and the variables that its scripts do."""
    arguments: list[str] = vars(type(system))["_command"].arguments
    words = [word for argument in arguments for word in (argument, *re.split(r"[\s=]", argument))]
    paths = [Path(os.path.expanduser(word)) for word in words]  # noqa: PTH111 - takes any text
    files = [path for path in paths if os.path.isfile(places.working_folder / path)]  # noqa: PTH113
    files = [path for path in files if path.suffix != ".log"]
    text = " ".join(arguments)
    for path in (*files, *input_paths(system, places.working_folder)):
        script = places.working_folder / path
        is_script = script.suffix.lower() in SCRIPT_SUFFIXES and script.is_file()
        if is_script and script.stat().st_size < _LONGEST_SCRIPT_BYTES:
            text += script.read_text(encoding="utf-8", errors="replace")
    variables = re.findall(r"""(?:\$\{?|(?:environ|getenv|ENV)(?:\.get)?[\[(]["'])([A-Za-z]\w*)""", text)
    return [*(places.name("file", path) for path in files), *(f"variable:{name}" for name in variables)]
