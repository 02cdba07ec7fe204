"""The command line. Each command is `command` in the module of its name, loaded only when it is used."""

import atexit
import gc
import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from callmark.contract.errors import InputError

COMMANDS = {
    "run": "Run systems on data sets, and write the leaderboards.",
    "score": "Score a predictions file from anywhere.",
    "report": "Rebuild the leaderboards from stored results.",
    "systems": "List the systems and their settings.",
    "new": "Write a short working system for you to edit.",
    "check": "Test a system on edge cases.",
    "tune": "Choose thresholds on one data set, and score them on another.",
    "add": "Put an outside submission on a leaderboard.",
    "submit": "Write the DCASE package or Kaggle file of a stored run.",
    "challenge": "Host a challenge with secret labels, or check a submission.",
    "compare": "Say whether two systems really differ.",
    "inspect": "Show where a system's errors are.",
    "detect": "Search your own recordings for a call.",
    "review": "Check the detections in your browser.",
    "summary": "Count detections by site, day and hour.",
    "data": "List, fetch, verify, describe and generate data sets.",
}

# Unless long paths are enabled. Windows leaves room for a short file name in each folder.
_LONGEST_WINDOWS_FOLDER = 247


def _print_utf8() -> None:
    """Windows gives pipes and files a local code page, which lacks most of the letters in users' names."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and stream.encoding != "utf-8" and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def _with_remedy(error: OSError) -> str:
    """Windows reports a path that is too long as one that is missing."""
    if sys.platform == "win32" and isinstance(error, FileNotFoundError):
        paths = [os.path.abspath(one) for one in (error.filename, error.filename2) if one]  # noqa: PTH100
        if any(len(path) > _LONGEST_WINDOWS_FOLDER for path in paths):
            return f"{error}\nThe path may be too long. Choose a shorter folder, or enable long paths."
    return str(error)


def with_stars_attached(arguments: list[str]) -> list[str]:
    """`--target *` as `--target=*`. On Windows, click turns a lone star into file names, even in quotes."""
    attached: list[str] = []
    for argument in arguments:
        if argument == "*" and attached[-1:] in (["--target"], ["--label"]):
            attached[-1] += "=*"
        else:
            attached.append(argument)
    return attached


class _LazyGroup(click.Group):
    def main(self, *arguments: Any, **options: Any) -> Any:
        _print_utf8()
        sys.argv[:] = with_stars_attached(sys.argv)
        return super().main(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"callmark.cli.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except InputError as error:
            raise click.ClickException(str(error)) from None
        except OSError as error:
            raise click.ClickException(_with_remedy(error)) from None


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "show_default": True})
@click.version_option(package_name="callmark")
def main() -> None:
    """The benchmark harness for bioacoustic challenges: DCASE Task 5 and RFCx."""
    # Searching what the imports made for garbage, as they load and again at exit, took a third of the start.
    gc.set_threshold(10_000)
    atexit.register(gc.freeze)
