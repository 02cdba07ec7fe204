"""Recognises the recordings of a folder of 0.2.0 that was copied without its hidden list of files."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from callmark.commands.detect.project.candidates import pair_spans, spans_of
from callmark.commands.detect.project.forgetting import delete_recording
from callmark.commands.detect.project.registering import unseen_namesake
from callmark.commands.detect.project.store import Project, Row, path_of, storable
from callmark.commands.detect.project.written import remove_file
from callmark.commands.detect.recordings import name_under

_SHARED_TARGET = "SELECT target FROM searches WHERE recording IN (?, ?) AND problem = '' "
"GROUP BY target HAVING count(*) = 2"
_BEST = "SELECT start, end FROM candidates WHERE recording = ? AND target = ? ORDER BY score DESC LIMIT ?"


def merge_searched_again(project: Project, numbers: Sequence[int], root: Path) -> None:
    """Let recordings that were just searched take the place of their entries from 0.2.0.

    A name alone can't show that they are the same, since recorders at two sites use the same names. So
    most of the old detections must have been found again.

    Args:
        project: The project.
        numbers: The ids of the recordings.
        root: The folder from which 0.2.0 would have named them.
    """
    if not project.row("SELECT 1 FROM recordings WHERE path IS NULL AND digest IS NULL"):
        return
    namesakes, found_again, old_count = [], 0, 0
    for new in (project.get("recordings", number) for number in numbers):
        old = unseen_namesake(project, storable(name_under(root, path_of(new) or root)))
        target = project.value(_SHARED_TARGET, old["id"], new["id"]) if old else None
        if old and target:
            before = project.rows(_BEST, old["id"], target, -1)
            # Among all of a detector's weak candidates, some would fit by chance.
            best = project.rows(_BEST, new["id"], target, 2 * len(before))
            found_again += len(pair_spans(spans_of(before), spans_of(best)))
            old_count += len(before)
            namesakes.append((old, new, target))
    if 2 * found_again > old_count:
        with project.transaction():
            for old, new, target in namesakes:
                _merge(project, old, new, target)


def _merge(project: Project, old: Row, new: Row, target: int) -> None:
    judged = project.rows("SELECT * FROM candidates WHERE recording = ? AND verdict != ''", old["id"])
    candidates = project.rows(
        "SELECT * FROM candidates WHERE recording = ? AND target = ?", new["id"], target
    )
    pairs = pair_spans(spans_of(judged), spans_of(candidates))
    for index, row in enumerate(judged):
        if index in pairs:
            project.update("candidates", candidates[pairs[index]]["id"], verdict=row["verdict"])
        else:
            project.update(
                "candidates", row["id"], recording=new["id"], target=target, score=None, is_found=False
            )
    delete_recording(project, old["id"])
    remove_file(project, new["table_name"])
    name = str(PurePosixPath(old["name"]).with_name(PurePosixPath(new["name"]).name))
    project.update("recordings", new["id"], name=name, table_name=old["table_name"])
