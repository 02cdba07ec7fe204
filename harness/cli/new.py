import click


@click.command()
@click.argument("name")
@click.option("--track", default="detection", metavar="NAME", help="detection, classification or survey.")
@click.option("--encoder", is_flag=True, help="Write an encoder of audio, which runs on every track.")
def command(name: str, track: str, encoder: bool) -> None:
    """Write NAME.py, a short working system for you to edit."""
    from callmark.commands.new import new

    path = new(name, track, encoder=encoder)
    click.echo(path)
    click.echo(
        f"Next, test it with `callmark check {path}`, and score it with `callmark run DATA -s {path}`.\n"
        "DATA is a labelled folder. Leave it out to use the demos.",
        err=True,
    )
