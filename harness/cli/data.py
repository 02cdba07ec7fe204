"""`callmark data`: the commands on data sets."""

import sys
from importlib import import_module
from pathlib import Path

import click

# Each is in the module of its name, which is imported only when it is needed.
_LAZY_COMMANDS = ("describe", "generate")


class _DataGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return [*self.commands, *_LAZY_COMMANDS]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _LAZY_COMMANDS:
            return super().get_command(ctx, cmd_name)
        loaded: click.Command = import_module(f"callmark.cli.{cmd_name}").command
        return loaded


@click.group(cls=_DataGroup)
def command() -> None:
    """List, fetch, verify, describe and generate data sets."""


@command.command("list")
def list_sets() -> None:
    """Show the real data sets, and where the fetched ones are."""
    from callmark.data.downloads.catalogue import CATALOGUE, default_folder, is_fetched
    from callmark.formats.tables.writing import aligned

    rows = [["name", "data set", "licence", "folder"]]
    for name, source in CATALOGUE.items():
        folder = default_folder(name)
        rows.append(
            [name, source.title, source.licence, str(folder) if is_fetched(folder) else "not fetched"]
        )
    click.echo(aligned(rows, text_columns=4))


@command.command("fetch")
@click.argument("name")
@click.option("--to", type=click.Path(file_okay=False, path_type=Path), help="Another folder than the cache.")
@click.option(
    "--archive",
    "archives",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="An archive that you fetched by hand; repeatable.",
)
@click.option("--again", is_flag=True, help="Restore the files of a set that is already there.")
@click.option("--yes", "-y", is_flag=True, help="Don't ask before starting.")
def fetch_set(name: str, to: Path | None, archives: tuple[Path, ...], again: bool, yes: bool) -> None:
    """Download and unpack the data set NAME, and print its folder. An interrupted fetch resumes."""
    from callmark.data.downloads.fetching import Plan, fetch

    def announce(plan: Plan) -> None:
        click.echo(str(plan), err=True)
        if not yes and sys.stdin.isatty():
            click.confirm("Go on?", default=True, abort=True, err=True)

    click.echo(fetch(name, to, archives=archives, again=again, announce=announce))


@command.command("verify")
@click.argument("data")
def verify_set(data: str) -> None:
    """Check each file of a fetched set, given by name or folder."""
    from callmark.data.downloads.manifest import verify
    from callmark.formats.tables.writing import aligned

    if problems := verify(data):
        click.echo(aligned([[problem, name] for name, problem in problems.items()], text_columns=2))
        raise click.ClickException(
            f"{len(problems)} file(s) differ. Fetch the set with --again to restore them."
        )
    click.echo(f"{data}: every file is as fetched.")
