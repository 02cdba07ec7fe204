import json
from pathlib import Path

import click

_PATH = click.Path(path_type=Path)


@click.command()
@click.argument("predictions", type=_PATH, required=False)
@click.argument("reference", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, with ratios from 0 to 1.")
@click.option("--per-recording", is_flag=True, help="Also show each recording.")
@click.option(
    "--subset", "subsets", multiple=True, metavar="NAME", help="Score only this subset; repeatable."
)
@click.option(
    "--shots", type=click.IntRange(min=0), help="POS events that are given, not scored.  [default: 5]"
)
@click.option(
    "--iou",
    type=click.FloatRange(0, 1, max_open=True),
    help="A match needs an IoU over this.  [default: 0.3]",
)
@click.option("--grid-step", type=click.FloatRange(min=1e-6), help="A grid cell, in seconds.  [default: 0.1]")
@click.option(
    "--threshold", type=float, help="An RFCx row counts as present over this score.  [default: 0.6]"
)
@click.option("-pred_file", type=_PATH, help="The organisers' flag for PREDICTIONS.")
@click.option("-ref_files_path", metavar="PATH", help="The organisers' flag for REFERENCE.")
@click.option("-team_name", default="team", help="For the organisers' report.")
@click.option("-dataset", default="VAL", help="For the organisers' report: VAL or EVAL.")
@click.option("-metadata", type=_PATH, help="For the organisers' report: JSON of recordings by class.")
@click.option("-savepath", type=_PATH, help="The folder for that report; with -pred_file, here by default.")
def command(
    predictions: Path | None,
    reference: str | None,
    as_json: bool,
    per_recording: bool,
    subsets: tuple[str, ...],
    shots: int | None,
    iou: float | None,
    grid_step: float | None,
    threshold: float | None,
    pred_file: Path | None,
    ref_files_path: str | None,
    team_name: str,
    dataset: str,
    metadata: Path | None,
    savepath: Path | None,
) -> None:
    """Score PREDICTIONS against REFERENCE, a data set's folder or name. No audio is needed.

    PREDICTIONS is a CSV of DCASE events, of scores for RFCx rows, or a Kaggle submission.
    """
    from callmark.commands.score import score

    predictions, reference = predictions or pred_file, reference or ref_files_path
    if not predictions or not reference:
        raise click.UsageError("Name both PREDICTIONS and REFERENCE.")
    chosen = [name.strip() for names in subsets for name in names.split(",")]
    scores = score(
        predictions,
        reference,
        subsets=chosen,
        shots=shots,
        min_iou=iou,
        grid_step=grid_step,
        threshold=threshold,
    )
    if pred_file or savepath:
        report = scores.write_organisers_report(savepath or Path(), team_name, dataset, metadata)
        click.echo(f"Wrote {report}", err=True)
    click.echo(
        json.dumps(scores.as_dict(per_recording), indent=1) if as_json else scores.as_text(per_recording)
    )
