"""`challenge publish`: scores every submission against the secret labels, and writes the board."""

import unicodedata
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from callmark.commands.challenge.history import SUBMISSIONS, arrival_order
from callmark.commands.challenge.scoring import PartScorer
from callmark.commands.challenge.sealing import KEY_FILE, seal, secret_labels
from callmark.contract.digests import sorted_paths
from callmark.contract.errors import InputError
from callmark.data.folders import CHALLENGE_FILE
from callmark.formats.submissions import Submission, read_submission_folder
from callmark.reports.challenge import ChallengeBoard, index_page
from callmark.reports.manifest import Group, SharedFolder
from callmark.reports.ranking import add_intervals, add_ranks
from callmark.tracks.hosting import PRIVATE, PUBLIC, Challenge, read_challenge

BASELINES = "baselines"
_INDEX = "README.md"


def publish_challenge(
    folder: str | Path = ".",
    *,
    secret: str | Path | None = None,
    final: bool = False,
    limit: int | None = None,
    check: bool = False,
) -> ChallengeBoard:
    """Score the submissions and baselines of a board, and write its `leaderboards` folder.

    Args:
        folder: The board, or the folder that `new_challenge` wrote.
        secret: The folder of secret labels. By default, `secret` beside the board or, if there is none, the
            board's encrypted copy with the key in the environment variable CALLMARK_KEY.
        final: Write the final board, from the private part. Otherwise the public part is scored.
        limit: From now on, only the first so many valid submissions of a team count. 0 lifts the limit.
        check: Write nothing, score every file again, and raise `InputError` if the board says otherwise.

    Returns:
        The ranked `table` and the `refused` submissions. It prints as the leaderboard.
    """
    board = _board_in(Path(folder).expanduser())
    challenge = read_challenge(board)
    if limit is not None:
        if limit < 0:
            raise InputError("The limit is a number of submissions, or 0 for none.")
        challenge = challenge.model_copy(update={"limit": limit})
    secret = Path(secret).expanduser() if secret else _secret_beside(board)
    with secret_labels(board, secret) as labels:
        cache = secret / ".cache" if secret and not check else None
        scorer = PartScorer(challenge, labels / (PRIVATE if final else PUBLIC), cache)
    standings = _standings(board, challenge, scorer, final)
    pages = SharedFolder(board / "leaderboards")
    if check:
        if wrong := [name for name, content in standings.files().items() if not pages.holds(name, content)]:
            raise InputError(
                f"In {pages.path}, these are missing or don't match the submissions: {', '.join(wrong)}."
            )
        return standings
    if secret:
        seal(secret, board)
    if limit is not None:
        challenge.save(board)
    pages.write(standings.name, Group(), standings.files())
    pages.write(_INDEX, Group(), {_INDEX: index_page(challenge, pages.groups)})
    return standings


def _board_in(folder: Path) -> Path:
    for place in (folder / "board", folder):
        if (place / CHALLENGE_FILE).is_file() and (place / ".github").is_dir():
            return place
    raise InputError(f"{folder} is no challenge's board. Name the folder board that `challenge new` wrote.")


def _secret_beside(board: Path) -> Path | None:
    folder = board.resolve().parent / "secret"
    return folder if (folder / KEY_FILE).is_file() else None


def _submissions_in(folder: Path) -> list[Submission]:
    if folder.is_symlink():
        raise InputError(f"{folder} is a link. Make it a folder again.")
    paths = sorted_paths(folder.iterdir()) if folder.is_dir() else []
    # A hidden folder is still read, so that no submission is left out in silence.
    notes = {path for path in paths if path.is_file() and (path.name == _INDEX or path.name.startswith("."))}
    return [read_submission_folder(path) for path in paths if path not in notes]


def _team_key(team: str) -> str:
    """Letter case, spaces and punctuation make no new team."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", team).casefold())) or team


def _standings(board: Path, challenge: Challenge, scorer: PartScorer, final: bool) -> ChallengeBoard:
    submissions = _submissions_in(board / SUBMISSIONS)
    # First come, first counted: no later folder, whatever team it names, can displace an earlier one.
    places = arrival_order(board) if challenge.limit else {}
    submissions.sort(key=lambda one: places.get(one.folder.name, float("inf")))
    entries = [*_submissions_in(board / BASELINES), *submissions]
    outcomes = scorer.outcomes([one.predictions for one in entries if one.predictions])
    lines, inputs, refused = [], [], {}
    counted: Counter[str] = Counter()
    for submission in entries:
        kind, team = submission.folder.parent.name, _team_key(submission.details.team)
        outcome = outcomes[submission.predictions] if submission.predictions else None
        problems = submission.problems + (outcome.problems if outcome else [])
        if not problems and kind == SUBMISSIONS:
            counted[team] += 1
            if 0 < challenge.limit < counted[team]:
                problems = [f"Only the first {challenge.limit} submission(s) of a team count."]
        if problems or outcome is None:
            refused[f"{kind}/{submission.folder.name}"] = problems
            continue
        details = {"submission": submission.folder.name, "baseline": kind == BASELINES}
        lines.append(details | asdict(submission.details) | outcome.metrics)
        inputs.append(outcome.resampling_input)
    if lines:
        add_ranks(scorer.track, lines, scorer.track.metrics[0].name)
        bootstrap = scorer.track.bootstrap_inputs(scorer.labels, inputs)
        add_intervals(scorer.track, lines, bootstrap, [[index] for index in range(len(lines))])
    return ChallengeBoard(challenge, scorer.track, final, lines, dict(sorted(refused.items())))
