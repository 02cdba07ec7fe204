"""`challenge check`: lists every problem in a submission, using only public files."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from callmark.commands.challenge.history import SUBMISSIONS, changes_since
from callmark.contract.errors import InputError
from callmark.data.folders import CHALLENGE_FILE
from callmark.formats.submissions import DETAILS_FILE, Submission, read_submission_folder
from callmark.reports.markdown import one_line
from callmark.tracks.file_scores import some_of
from callmark.tracks.hosting import Challenge, read_challenge
from callmark.tracks.plan import Tables
from callmark.tracks.registry import track_named

_LONGEST_PROBLEM = 500
_SAMPLE_TEAM = "Your team"


@dataclass(frozen=True)
class SubmissionCheck:
    """A submission with `problems` is refused. `warnings` may be mistakes. It prints as a report."""

    name: str
    problems: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    @property
    def passed(self) -> bool:
        """Whether the submission would be scored."""
        return not self.problems

    def __str__(self) -> str:
        verdict = "it is ready to submit." if self.passed else f"{len(self.problems)} problem(s)."
        lines = [f"- {text}" for text in self.problems] + [f"- Warning: {text}" for text in self.warnings]
        return "\n".join(map(one_line, [f"Checked {self.name}: {verdict}", *lines]))


def read_predictions(path: Path, challenge: Challenge) -> tuple[Tables, list[str]]:
    """A submitted file's tables or, if it is refused, all the reasons. These name no folder."""
    hosting = track_named(challenge.track).hosting()
    try:
        return hosting.read_submission(path, challenge.test), []
    except InputError as refusal:
        problems = [str(refusal)]
    try:
        listed = hosting.problems(path, challenge.test)
    except InputError:
        listed = []
    # The list replaces the refusal only if it has a fault, which names the file, and not just warnings.
    problems = listed if any(str(path) in text for text in listed) else problems + listed
    return {}, [text.replace(f"{path.parent}{os.sep}", "")[:_LONGEST_PROBLEM] for text in problems]


def check_submission(
    submission: str | Path, kit: str | Path | None = None, *, since: str | None = None
) -> SubmissionCheck:
    """Check a submission by the rules that `publish_challenge` applies. No secret label is needed.

    Args:
        submission: A submission's folder, or just its file of predictions. With `since`, a board.
        kit: The challenge's kit or board. By default, the nearest one above `submission` or this folder.
        since: A git commit. The board's commits since then must add one submission and change nothing else,
            as a pull request must. That submission is checked.

    Returns:
        The problems and warnings, with the rows that have them.
    """
    path = Path(submission).expanduser().absolute()
    if not os.path.lexists(path):
        raise InputError(f"There is no {submission}. Name a submission's folder, or its predictions.")
    challenge = read_challenge(_challenge_folder(path, kit))
    if since:
        return _check_changes(path, since, challenge)
    found = Submission(path.parent, predictions=path) if path.is_file() else read_submission_folder(path)
    return _check(str(submission), found, challenge)


def _challenge_folder(submission: Path, kit: str | Path | None) -> Path:
    near = [Path(kit).expanduser()] if kit else [submission, *submission.parents, Path()]
    for folder in near:
        for place in (folder, folder / "kit"):
            if (place / CHALLENGE_FILE).is_file():
                return place
    raise InputError(
        f"There is no {CHALLENGE_FILE} {f'in {kit}' if kit else 'here'}. Name the kit with --kit."
    )


def _check(name: str, submission: Submission, challenge: Challenge) -> SubmissionCheck:
    if submission.predictions is None:
        return SubmissionCheck(name, submission.problems)
    tables, problems = read_predictions(submission.predictions, challenge)
    warnings = [] if problems else track_named(challenge.track).hosting().warnings(tables, challenge.test)
    if submission.details.team == _SAMPLE_TEAM:
        warnings.append(f'The team is still called "{_SAMPLE_TEAM}". Put its name into {DETAILS_FILE}.')
    return SubmissionCheck(name, submission.problems + problems, warnings)


def _check_changes(board: Path, commit: str, challenge: Challenge) -> SubmissionCheck:
    changes = changes_since(board, commit)
    added = [path for path, is_new in changes.items() if is_new and path.startswith(f"{SUBMISSIONS}/")]
    name = f"{SUBMISSIONS}/{added[0].split('/')[1]}" if added else "the changes"
    own = {path for path in added if f"{path}/".startswith(f"{name}/")}
    rule = f"A pull request adds one new folder to {SUBMISSIONS}/, and changes nothing else."
    strays = sorted(changes.keys() - own)
    problems = []
    if strays:
        problems.append(f"{rule} Undo the changes to {some_of(strays)}.")
    elif not added:
        problems.append(rule)
    if not added or (board / SUBMISSIONS).is_symlink():
        return SubmissionCheck(name, problems)
    checked = _check(name, read_submission_folder(board / name), challenge)
    return SubmissionCheck(name, problems + checked.problems, checked.warnings)
