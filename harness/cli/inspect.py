from pathlib import Path

import click


@click.command()
@click.argument("system")
@click.option("--results", type=click.Path(path_type=Path), default="results", help="The results folder.")
@click.option("--data", metavar="NAME", help="Only this data set. By default, each that has SYSTEM.")
@click.option("--seed", type=int, help="The run to look at. By default, the first.")
@click.option(
    "--pictures", type=click.IntRange(min=0), default=4, help="How many of the worst recordings to draw."
)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help="Where to write.  [default: inspection, beside the results]",
)
def command(
    system: str, results: Path, data: str | None, seed: int | None, pictures: int, out: Path | None
) -> None:
    """Count the errors of the leaderboard row SYSTEM by cause, draw the worst, and export them for Raven."""
    from callmark.commands.inspect.inspection import inspect

    inspections = inspect(system, results, data=data, seed=seed, pictures=pictures, out=out)
    click.echo("\n\n\n".join(one.as_text() for one in inspections))
    for one in inspections:
        click.echo(f"The pictures and Raven tables are listed in {one.page}.", err=True)
