"""`challenge new`: from a labelled data set to a kit, the secret labels and a board."""

import secrets
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory

import pandas as pd

from callmark.commands.challenge.history import SUBMISSIONS, start_repository
from callmark.commands.challenge.publishing import BASELINES, publish_challenge
from callmark.commands.challenge.sealing import KEY_FILE, new_key
from callmark.commands.challenge.splitting import split_recordings
from callmark.commands.challenge.wheel import write_wheel
from callmark.commands.run.benchmark import run
from callmark.contract.errors import InputError
from callmark.data.description import DESCRIPTION_FILE
from callmark.data.loading import data_folder, load_dataset, tracks_served
from callmark.data.recordings import probe_all
from callmark.formats.files import move, safe_name, write_whole
from callmark.formats.submissions import DETAILS_FILE, MOST_MEGABYTES
from callmark.formats.tables.writing import write_csv
from callmark.plugins.configured import SystemLike
from callmark.plugins.sweeps import configure_all
from callmark.reports.markdown import escaped
from callmark.tracks.hosting import PARTS, Challenge, Split, toml_value, write_table
from callmark.tracks.options import PlanOptions
from callmark.tracks.registry import track_named

_FOLDERS = ("kit", "secret", "board")
_PREDICTIONS = "predictions.csv"


@dataclass(frozen=True)
class NewChallenge:
    """The folders that `new_challenge` wrote, and how many recordings each side of the split has."""

    kit: Path
    secret: Path
    board: Path
    track: str
    recordings: dict[str, int]

    def __str__(self) -> str:
        sizes = ", ".join(f"{count:,} {side}" for side, count in self.recordings.items())
        return (
            f"A {self.track} challenge. Recordings: {sizes}.\n"
            f"{self.kit}: hand this to the entrants.\n"
            f"{self.board}: make this a public GitHub repository. "
            f"Store {self.secret / KEY_FILE} there as the Actions secret CALLMARK_KEY.\n"
            f"{self.secret}: the test labels and their key. Keep it to yourself, and back it up."
        )


def new_challenge(
    data: str | Path,
    out: str | Path,
    *,
    track: str | None = None,
    name: str | None = None,
    baselines: Sequence[SystemLike] = (),
    test_share: float = 0.5,
    public_share: float = 0.3,
    limit: int = 0,
    seed: int | None = None,
    label_column: str | None = None,
) -> NewChallenge:
    """Split a data set by recording or group, and write `kit`, `secret` and `board`: all three, or none.

    Args:
        data: A folder, or the name of a fetched set or a demo.
        out: The folder to write into.
        track: By default, the first that the data serves.
        name: The challenge's name; by default that of `out`.
        baselines: Systems to run on the kit and show on the board, beside the sample submission.
        test_share: The share of the recordings that is tested, between 0 and 1.
        public_share: The share of the test set that the board shows until the end, between 0 and 1.
        limit: How many submissions count for each team; 0 for all.
        seed: Decides the split. By default it is random. It is kept in `secret`.
        label_column: The column of the annotation tables that holds the labels.
    """
    out = Path(out).expanduser()
    if not (0 < test_share < 1 and 0 < public_share < 1 and limit >= 0):
        raise InputError("The shares lie between 0 and 1, and the limit is 0 or more.")
    if taken := [out / folder for folder in _FOLDERS if (out / folder).exists()]:
        raise InputError(f"{taken[0]} is there already, and may be in use. Choose another --out.")
    if out.resolve().is_relative_to(data_folder(data)):
        raise InputError(f"{out} is inside the data, where it would be read as labels. Choose another --out.")
    baselines = [baselines] if isinstance(baselines, str) else list(baselines)
    if baselines:
        # A misspelt system is refused before the audio is written.
        configure_all(baselines, {})
    track = track or tracks_served(data, label_column=label_column)[0]
    hosting = track_named(track).hosting()
    dataset = load_dataset(data, track=track, label_column=label_column)
    probed = probe_all(dataset.audio, dataset.channel)
    if faults := [fault for found in probed.values() if (fault := found.problem or found.loss)]:
        raise InputError(f"{len(faults)} recording(s) can't be handed out, such as {faults[0]}")
    seed = secrets.randbits(63) if seed is None else seed
    split = split_recordings(
        probed,
        dataset.groups,
        hosting.classes(dataset),
        hosting.learnable_classes(dataset),
        test_share=test_share,
        public_share=public_share,
        seed=seed,
    )
    out.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(prefix=".draft-", dir=out) as draft:
        kit, secret, board = (Path(draft, folder) for folder in _FOLDERS)
        challenge = Challenge(
            name=name or out.resolve().name,
            track=track,
            credit=dataset.provenance.credit,
            synthetic=dataset.provenance.synthetic,
            limit=limit,
            test=hosting.write(dataset, split, kit, secret),
        )
        _finish_kit(kit, challenge, split)
        _finish_secret(secret, challenge, split, seed)
        _write_board(board, kit, challenge)
        _add_baselines(board, kit, challenge, baselines)
        publish_challenge(board)
        for folder in _FOLDERS:
            move(Path(draft, folder), out / folder)
    start_repository(out / "board")
    sizes = {"development": len(split.development)} | {part: len(split.parts[part]) for part in PARTS}
    return NewChallenge(out / "kit", out / "secret", out / "board", track, sizes)


def _template(file: str, /, **values: object) -> str:
    text = (files("callmark.commands.challenge") / "templates" / file).read_text(encoding="utf-8")
    return Template(text).substitute(values) if values else text


def _finish_kit(kit: Path, challenge: Challenge, split: Split) -> None:
    track = track_named(challenge.track)
    hosting = track.hosting()
    challenge.save(kit)
    keys = challenge.model_dump(include={"name", "credit", "synthetic"}) | {
        "edition": "",
        "tracks": [track.name],
    }
    lines = [f"{key} = {toml_value(value)}\n" for key, value in keys.items()]
    write_whole(kit / DESCRIPTION_FILE, "".join(lines) + hosting.description(split))
    try:
        track.plan(kit, PlanOptions(), audio_required=True)
    except InputError as error:
        cause = str(error).replace(str(kit.resolve()), "kit")
        raise InputError(
            f"No system could run on this split; a lower --test-share may help. {cause}"
        ) from None
    write_table(kit / "sample_submission" / _PREDICTIONS, hosting.sample_submission(challenge.test))
    write_whole(kit / "sample_submission" / DETAILS_FILE, _template(DETAILS_FILE))
    readme = _template(
        "kit.md",
        name=escaped(challenge.name),
        rules=hosting.rules.strip(),
        credit=escaped(challenge.credit or "none given"),
        wheel=write_wheel(kit).name,
        track=track.name,
        run_file=hosting.run_file,
        megabytes=MOST_MEGABYTES,
    )
    write_whole(kit / "README.md", readme)


def _finish_secret(secret: Path, challenge: Challenge, split: Split, seed: int) -> None:
    new_key(secret)
    secret.chmod(0o700)
    write_whole(secret / ".gitignore", "*\n")
    write_whole(secret / "seed.txt", f"{seed}\n")
    for part in PARTS:
        challenge.save(secret / part)
    side_of = {name: part for part, names in split.parts.items() for name in names}
    rows = [(new, old, side_of.get(old, "development")) for old, new in split.names.items()]
    write_csv(secret / "names.csv", pd.DataFrame(rows, columns=["name", "original", "part"]))


def _write_board(board: Path, kit: Path, challenge: Challenge) -> None:
    challenge.save(board)
    write_whole(board / "README.md", _template("board.md", name=escaped(challenge.name)))
    write_whole(board / SUBMISSIONS / "README.md", _template("submissions.md"))
    write_whole(board / ".github" / "workflows" / "challenge.yml", _template("workflow.yml"))
    write_wheel(board / ".github")
    _write_baseline(board, "Sample submission", kit / "sample_submission" / _PREDICTIONS)


def _add_baselines(board: Path, kit: Path, challenge: Challenge, systems: Sequence[SystemLike]) -> None:
    if not systems:
        return
    run_file = track_named(challenge.track).hosting().run_file
    for stored in run(kit, systems, out=kit.parent).runs:
        record = stored.record
        if record.status != "complete":
            cause = record.failures[0].error if record.failures else record.reason
            raise InputError(f"The baseline {record.label} did not run on the kit: {cause}")
        _write_baseline(board, record.label, stored.folder / run_file)


def _write_baseline(board: Path, label: str, predictions: Path) -> None:
    folder = board / BASELINES / safe_name(label.replace(" ", "-").lower())
    write_whole(folder / DETAILS_FILE, f"team = {toml_value(label)}\n")
    shutil.copyfile(predictions, folder / _PREDICTIONS)
