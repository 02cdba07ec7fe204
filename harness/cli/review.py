import signal
from pathlib import Path
from typing import Any

import click

from callmark.cli.detect import audio_option, project_argument
from callmark.cli.options import jobs_option


@click.command()
@project_argument
@audio_option
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="The port on 127.0.0.1; 0 is any free one."
)
@click.option("--browser/--no-browser", default=True, help="Open the page, or only print its address.")
@jobs_option
def command(folder: Path, **options: Any) -> None:
    """Check the detections in FOLDER, the output of `detect`, on a page in your browser.

    The detector learns from your verdicts. Judge a random sample to estimate its precision.
    """
    from callmark.commands.review.server import review

    # Treat SIGTERM as Ctrl-C, so that the tables are written before the process ends.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    review(folder, **options)
