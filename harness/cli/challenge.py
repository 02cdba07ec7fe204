import sys
from pathlib import Path
from typing import Any

import click

_SHARE = click.FloatRange(0, 1, min_open=True, max_open=True)
_FOLDER = click.Path(file_okay=False, path_type=Path)
_LIMIT_HELP = "Count only the first N valid submissions of each team; 0 for all."


@click.group()
def command() -> None:
    """Host a challenge with secret labels, or check a submission."""


@command.command("new")
@click.argument("data")
@click.option(
    "--out", required=True, type=_FOLDER, metavar="DIR", help="Where to write kit/, secret/ and board/."
)
@click.option(
    "--track",
    metavar="TRACK",
    help="detection, classification or survey. By default, the first of these that DATA allows.",
)
@click.option("--name", help="The challenge's name. By default, that of DIR.")
@click.option(
    "-s",
    "--system",
    "baselines",
    multiple=True,
    metavar="SYSTEM",
    help="A baseline to run on the kit and show on the board; repeatable.",
)
@click.option("--test-share", type=_SHARE, default=0.5, help="The test set's share of the recordings.")
@click.option("--public-share", type=_SHARE, default=0.3, help="The public part's share of the test set.")
@click.option("--limit", type=click.IntRange(min=0), default=0, metavar="N", help=_LIMIT_HELP)
@click.option("--seed", type=int, metavar="N", help="The seed of the split. By default it is random.")
@click.option("--label-column", metavar="TITLE", help="The column of the tables that holds the labels.")
def new(data: str, out: Path, **options: Any) -> None:
    """Split DATA into a kit for entrants, secret test labels, and a board to publish."""
    from callmark.commands.challenge.creating import new_challenge

    click.echo(new_challenge(data, out, **options))


@command.command("check")
@click.argument("submission", type=click.Path(path_type=Path))
@click.option("--kit", type=_FOLDER, metavar="DIR", help="The kit or the board. By default, the nearest.")
@click.option(
    "--since",
    metavar="COMMIT",
    help="Check a pull request against COMMIT. SUBMISSION is the board, and may have gained only one folder.",
)
def check(submission: Path, **options: Any) -> None:
    """List every problem in SUBMISSION, a folder or a file of predictions."""
    from callmark.commands.challenge.checking import check_submission

    checked = check_submission(submission, **options)
    click.echo(checked)
    if not checked.passed:
        sys.exit(1)


@command.command("publish")
@click.argument("board", type=_FOLDER, default=".")
@click.option(
    "--secret",
    type=_FOLDER,
    metavar="DIR",
    help="The secret labels. By default those beside BOARD, or its encrypted ones with $CALLMARK_KEY.",
)
@click.option("--final", is_flag=True, help="Write the final leaderboard, from the private part.")
@click.option("--limit", type=click.IntRange(min=0), metavar="N", help=f"{_LIMIT_HELP} The board keeps this.")
@click.option("--check", is_flag=True, help="Write nothing, and fail if the leaderboard doesn't match.")
def publish(board: Path, **options: Any) -> None:
    """Score the submissions in BOARD against the secret labels, and write its leaderboard."""
    from callmark.commands.challenge.publishing import publish_challenge

    standings = publish_challenge(board, **options)
    click.echo(standings)
    page = f"The board's leaderboards/{standings.name}.md"
    outcome = (
        "matches the submissions" if options["check"] else "is written. Commit and push it to publish it"
    )
    click.echo(f"{page} {outcome}.", err=True)
