"""Options that several commands share."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

out_option = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    default=".",
    metavar="DIR",
    help="The folder that holds results/ and leaderboards/.",
)
jobs_option = click.option(
    "-j", "--jobs", type=click.IntRange(min=1), metavar="N", help="Worker processes. By default, one a core."
)
fresh_option = click.option(
    "--fresh", is_flag=True, help="Redo stored work, after a change to a system that callmark can't see."
)


def parse_sweep(assignments: Sequence[str]) -> dict[str, list[Any]]:
    """`key=1,2` as a list of values. JSON's quotes and brackets protect commas: `key=[1,2],[3,4]`."""
    sweep: dict[str, list[Any]] = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise click.BadParameter(f"write {assignment!r} as KEY=VALUE.", param_hint="--set")
        try:
            values = json.loads(f"[{text}]") if text.startswith(("[", '"', "{")) else text.split(",")
        except ValueError as error:
            raise click.BadParameter(f"{text} is not valid JSON ({error}).", param_hint="--set") from None
        sweep.setdefault(key.strip(), []).extend(
            one.strip() if isinstance(one, str) else one for one in values
        )
    return sweep


def parse_settings(assignments: Sequence[str]) -> dict[str, Any]:
    """As `parse_sweep`, for commands that take one value for each key."""
    sweep = parse_sweep(assignments)
    if swept := [key for key, values in sweep.items() if len(values) != 1]:
        raise click.BadParameter(f"give {swept[0]} one value: only `run` sweeps.", param_hint="--set")
    return {key: values[0] for key, values in sweep.items()}
