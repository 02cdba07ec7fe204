from pathlib import Path
from typing import Any

import click

from callmark.cli.options import jobs_option, out_option, parse_sweep


def _numbers(context: click.Context, option: click.Parameter, text: str | None) -> list[float] | None:
    try:
        return None if text is None else [float(word) for word in text.split(",")]
    except ValueError:
        raise click.BadParameter("write numbers with commas between them, as in 0.2,0.5.") from None


@click.command()
@click.argument("system")
@click.option("--on", required=True, metavar="DATA", help="The data set to tune on.")
@click.option(
    "--apply",
    metavar="DATA",
    help="The data set to score. Without it, each subset is scored with what is best on the others.",
)
@click.option(
    "--set", "assignments", multiple=True, metavar="KEY=A,B", help="Values of a setting to try; repeatable."
)
@click.option(
    "--thresholds",
    callback=_numbers,
    metavar="A,B",
    help="Thresholds to try. By default, 25 around the system's own.",
)
@click.option(
    "--gaps",
    callback=_numbers,
    metavar="A,B",
    help="Merge events closer than this share of the median shot's length.  [default: 0,0.25]",
)
@click.option(
    "--shortest",
    callback=_numbers,
    metavar="A,B",
    help="Drop events shorter than this share of the median shot's length.  [default: 0,0.4,0.7]",
)
@click.option("--track", metavar="NAME", help="By default, the first track that the data allows.")
@click.option("--train", metavar="DIR", help="A training set, in place of the data sets' own.")
@click.option("--label-column", metavar="NAME", help="The annotation tables' column that holds the label.")
@jobs_option
@click.option("--reuse", is_flag=True, help="Reuse finished work even if the system declares no `depends`.")
@out_option
def command(system: str, assignments: tuple[str, ...], out: Path, **options: Any) -> None:
    """Choose SYSTEM's settings, threshold and post-processing on one data set, and score them on another."""
    from callmark.commands.tune.tuning import tune

    click.echo(tune(system, sweep=parse_sweep(assignments), out=out, **options))
