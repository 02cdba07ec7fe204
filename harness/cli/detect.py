from pathlib import Path
from typing import Any

import click

from callmark.cli.options import fresh_option, jobs_option, parse_settings

project_argument = click.argument(
    "folder", type=click.Path(file_okay=False, path_type=Path), default="detections"
)
audio_option = click.option(
    "--audio",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="Where the recordings are now, if they were moved; repeatable.",
)


def _threshold(context: click.Context, option: click.Parameter, text: str | None) -> float | str | None:
    try:
        return text if text is None or text == "auto" else float(text)
    except ValueError:
        raise click.BadParameter("give a number, or auto.") from None


@click.command()
@click.argument("audio", nargs=-1, type=click.Path(path_type=Path))
@click.option(
    "--examples",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A table of labelled calls, from Raven, Audacity or another program; repeatable.",
)
@click.option(
    "--from",
    "recording",
    multiple=True,
    type=click.Path(exists=True, path_type=Path),
    help="The recording that the examples were labelled in, or its folder, if callmark can't find it. "
    "Give one for each table.",
)
@click.option(
    "--label",
    multiple=True,
    metavar="TEXT",
    help="Use only rows with this label. Repeat it if one call has several labels.",
)
@click.option(
    "--target",
    multiple=True,
    metavar="[NAME=]LABEL",
    help='Search for this label as a separate target; repeatable. --target "*" takes every label.',
)
@click.option("--label-column", metavar="TITLE", help="The column that holds the labels.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default="detections",
    help="The folder for the results, which later commands add to.",
)
@click.option("--site", metavar="NAME", help="The site of these recordings; by default, their folder's name.")
@click.option(
    "--threshold",
    callback=_threshold,
    metavar="X|auto",
    help="The lowest score that counts as a detection; auto leaves it to the detector.",
)
@click.option(
    "--channel",
    type=click.IntRange(min=1),
    metavar="N",
    help="The channel to search; by default, that of the examples.",
)
@click.option(
    "-s",
    "--system",
    metavar="SYSTEM",
    help="The detector: name, name:preset, file.py or file.toml. A new project uses adaptive.",
)
@click.option(
    "--set", "assignments", multiple=True, metavar="KEY=VALUE", help="Change a setting of the detector."
)
@click.option(
    "--train", type=click.Path(path_type=Path), help="A DCASE training set, for a detector that uses one."
)
@click.option(
    "--seed", type=click.IntRange(min=0), metavar="N", help="The random seed. A new project uses 0."
)
@jobs_option
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="The time allowed for one recording.",
)
@click.option(
    "--forget", multiple=True, metavar="NAME", help="Take a target, site or recording out of the project."
)
@fresh_option
def command(audio: tuple[Path, ...], assignments: tuple[str, ...], **options: Any) -> None:
    """Search AUDIO, which is any number of files and folders, for calls like your labelled examples.

    \b
    For example:
      callmark detect spring --examples owl.txt --from owl.wav --out owls

    It writes detections.csv and a Raven table for each recording. The output folder is a project that keeps
    the examples, so later commands need only name new recordings. It skips those that it has finished.
    """
    from callmark.commands.detect.search import detect

    found = detect(audio, settings=parse_settings(assignments), with_table=False, **options)
    click.echo(str(found))
    if found.skipped:
        raise click.ClickException(
            f"{len(found.skipped):,} recording(s) were skipped: see above, "
            f"and {found.folder / 'recordings.csv'}."
        )
