import os
import signal
import sys
import traceback
from bdb import BdbQuit
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import click

from callmark.cli.options import fresh_option, jobs_option, out_option, parse_sweep
from callmark.contract.errors import InputError, NotRunError

_COUNT = click.IntRange(min=1)


def _counts(context: click.Context, option: click.Parameter, text: str | None) -> list[int]:
    return [_COUNT(part, option, context) for part in text.split(",")] if text else []


@contextmanager
def _post_mortem() -> Iterator[None]:
    """Show a system's exception, and open the debugger on it if there is a terminal to type in."""
    import pdb

    try:
        yield
    except InputError:
        raise
    except NotRunError as reason:
        raise click.ClickException(f"The system was not run: {reason}") from None
    except BdbQuit:
        raise click.Abort from None
    except Exception as error:
        traceback.print_exc()
        if sys.stdin.isatty():
            pdb.post_mortem(error.__traceback__)
        sys.exit(1)


@click.command()
@click.argument("data", nargs=-1)
@click.option(
    "-s",
    "--system",
    "systems",
    multiple=True,
    metavar="SYSTEM",
    help="name, name:preset, file.py or file.toml; repeatable. By default, every installed system.",
)
@click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="KEY=VALUE",
    help="A setting for each system that has it, or for one as system.key=value. A list (2,5,10) is swept.",
)
@click.option("--train", metavar="DIR", help="A training set, in place of the data set's own.")
@click.option("--seeds", type=_COUNT, default=1, metavar="N", help="Run with seeds 0 to N-1.")
@jobs_option
@click.option("--threads", type=_COUNT, default=1, metavar="N", help="Threads for each worker.")
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Fail a unit that takes longer.",
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option(
    "--channel",
    callback=lambda context, option, text: int(text) if text and text.isdecimal() else text,
    metavar="N|mean",
    help="The audio channel, from 1, or the mean of all. By default, the data set's own or the first.",
)
@click.option(
    "--shots", callback=_counts, metavar="N,N", help="The number of examples. A list gives a shot curve."
)
@click.option("--subset", "subsets", multiple=True, metavar="NAME", help="Run only this subset; repeatable.")
@click.option(
    "--recording", "recordings", multiple=True, metavar="NAME", help="Run only this recording; repeatable."
)
@click.option("--label-column", metavar="NAME", help="The annotation tables' column that holds the label.")
@click.option(
    "--anchor",
    type=click.Choice(["midpoint", "paper"]),
    default="midpoint",
    help="RFCx: score each box at its midpoint or, as in the paper, at its start plus half the longest box.",
)
@click.option(
    "--track", metavar="NAME", help="detection, classification or survey. By default, the data decides."
)
@click.option(
    "--draws", type=_COUNT, metavar="N", help="Draws of examples, for a survey or --shots.  [default: 3]"
)
@click.option(
    "--reviews", type=click.IntRange(min=0), metavar="N", help="Survey: give the system N verdicts."
)
@click.option("--spread", is_flag=True, help="Survey: take the examples from up to five recordings.")
@click.option("--reuse", is_flag=True, help="Reuse finished work even of systems that declare no `depends`.")
@click.option("--debug", is_flag=True, help="Run in this process, with prints and a debugger. Store nothing.")
@click.option(
    "--unit", "units", multiple=True, metavar="NAME", help="Debug only this unit, such as fold-0; repeatable."
)
@fresh_option
@out_option
def command(
    data: tuple[str, ...], systems: tuple[str, ...], assignments: tuple[str, ...], out: Path, **options: Any
) -> None:
    """Run systems on DATA, print the scores and write the leaderboards.

    DATA is a labelled folder, such as DCASE's or RFCx's, or a fetched set's name. By default: the demos.
    """
    from callmark.commands.run.benchmark import run

    # A batch system ends a job with SIGTERM, which should stop the workers as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sweep = parse_sweep(assignments)
    with _post_mortem() if options["debug"] else nullcontext():
        benchmark = run(data, systems, sweep=sweep, out=out, **options)
    click.echo(benchmark)
    if options["debug"]:
        return
    # With one run this is its own folder, which an entrant needs to find the file to submit.
    stored = os.path.commonpath([one.folder for one in benchmark.runs] or [out / "results"])
    click.echo(f"Predictions are in {stored}, and leaderboards in {out / 'leaderboards'}.", err=True)
    if benchmark.failed:
        click.echo("Some units failed. The same command retries just those.", err=True)
        sys.exit(1)
