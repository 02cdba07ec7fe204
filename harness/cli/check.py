import sys

import click

from callmark.cli.options import jobs_option, parse_settings


@click.command()
@click.argument("system")
@click.option("--set", "assignments", multiple=True, metavar="KEY=VALUE", help="A setting; repeatable.")
@jobs_option
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    default=600,
    metavar="SECONDS",
    help="The time allowed for each trial.",
)
def command(system: str, assignments: tuple[str, ...], jobs: int | None, timeout: float) -> None:
    """Test SYSTEM on edge cases such as silence and very short files, and report each failure."""
    from callmark.commands.check import check

    findings = check(system, settings=parse_settings(assignments), jobs=jobs, timeout=timeout)
    for finding in findings:
        verdict, cause = ("FAIL", f": {finding.problem}") if finding.problem else ("ok", "")
        click.echo(f"{verdict:4}  {finding.track}, {finding.trial}{cause}")
    if broken := [finding for finding in findings if finding.problem]:
        if broken[0].log:
            click.echo(f"\nThe log of the first failure:\n{broken[0].log}", err=True)
        sys.exit(1)
