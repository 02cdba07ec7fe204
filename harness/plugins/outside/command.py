"""Starts an outside command. Its arguments are a list, and none is ever read as a shell's syntax."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from callmark.contract.errors import InputError

PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(\w+)\}")
_PLAIN_FOR_CMD = re.compile(r"[\w.:/\\+-]+")
_NOT_QUOTABLE_FOR_CMD = re.compile(r'[%"\r\n]')


@dataclass(frozen=True)
class Command:
    """A list of arguments with placeholders, and the folder to start it in."""

    arguments: list[str]
    working_folder: Path

    def run(self, values: Mapping[str, object], output: Path) -> None:
        """Run it with `values` filled in. Raises `InputError` unless it succeeds and writes `output`."""

        def filled(match: re.Match[str]) -> str:
            return str({**values, "output": output}[match[1]]) if match[1] else match[0][0]

        arguments = [PLACEHOLDER.sub(filled, argument) for argument in self.arguments]
        arguments = [os.path.expanduser(one) if one.startswith("~/") else one for one in arguments]  # noqa: PTH111
        try:
            code = self._exit_code(arguments)
        except OSError as error:
            raise InputError(f"The command {arguments[0]!r} can't be started ({error.strerror}).") from None
        if code:
            raise InputError(f"The command {arguments[0]!r} ended with exit code {code}.")
        if not output.is_file():
            raise InputError(f"The command {arguments[0]!r} wrote nothing to {{output}}.")

    def _exit_code(self, arguments: list[str]) -> int:
        if sys.platform == "win32":
            # Windows itself would look beside Python before it looks in PATH, and never in `cwd`.
            name = arguments[0]
            program = name if Path(name).name == name else str(self.working_folder / name)
            arguments = [str(Path(shutil.which(program) or program).absolute()), *arguments[1:]]
            if arguments[0].lower().endswith((".bat", ".cmd")):
                return subprocess.call(batch_line(arguments), cwd=self.working_folder, shell=True)
        return subprocess.call(arguments, cwd=self.working_folder)


def batch_line(arguments: list[str]) -> str:
    """The line that runs a Windows batch file. Only cmd.exe runs those, and it obeys an unquoted `&`."""
    if unsafe := [argument for argument in arguments if _NOT_QUOTABLE_FOR_CMD.search(argument)]:
        raise InputError(
            f"A batch file can't be given {unsafe[0]!r}, since it holds %, \" or a line break. "
            "Name the program itself as the command."
        )
    return " ".join(one if _PLAIN_FOR_CMD.fullmatch(one) else f'"{one}"' for one in arguments)
