"""A leaderboard's values as plain text, shared by the pages and the terminal."""

import math
from collections.abc import Collection
from typing import Any

import pandas as pd

from callmark.reports.board import SPEED, Board
from callmark.reports.rows import without_folders
from callmark.tracks.track import AnyTrack, Breakdown

NOTHING = "-"
_MOST_SPELT_OUT_PARTS = 12
_CURRENCY_NOTES = {
    "older code": "was run before the system's code or files last changed. Run it again to compare.",
    "unverified": "may be from before the system's code or files last changed. Run it again to compare.",
}


def percent(ratio: float) -> str:
    """A ratio in percent, with one decimal."""
    return NOTHING if math.isnan(ratio) else f"{100 * ratio:.1f}"


def figure(value: float, is_ratio: bool) -> str:
    """A ratio in percent, or else a count or a rate."""
    if is_ratio or math.isnan(value):
        return percent(value)
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.1f}"


def points(gap: float) -> str:
    """A difference of ratios in percentage points, with its sign."""
    return f"{round(100 * gap, 1) or 0.0:+.1f}"


def duration(seconds: float) -> str:
    """A length of time in seconds, minutes or hours."""
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _speed(speed: float) -> str:
    return NOTHING if math.isnan(speed) else f"{speed:,.0f}x" if speed >= 10 else f"{speed:.2g}x"


def ranked_value(board: Board, line: dict[Any, Any]) -> str:
    """The figure that a line of the board's table is ranked by."""
    value = line[board.rank_column]
    return (
        _speed(value)
        if board.rank_column == SPEED
        else figure(value, board.metrics[board.rank_column].is_ratio)
    )


def units_note(track: AnyTrack) -> str:
    """Which scores are in percent, and which are better when lower."""
    plain = [metric.title for metric in track.metrics if not metric.is_ratio]
    lower = [metric.title for metric in track.metrics if not metric.higher_is_better]
    sentences = []
    if len(plain) < len(track.metrics):
        sentences.append("Scores are in percent" + (f", but for {', '.join(plain)}." if plain else "."))
    if lower:
        sentences.append(f"Lower is better in {', '.join(lower)}.")
    return " ".join(sentences)


def part_titles(breakdown: Breakdown[Any], parts: Collection[str]) -> list[str]:
    """Parts as column titles. A bare number would read as a score, so it says what it counts."""
    are_numbers = len(parts) <= _MOST_SPELT_OUT_PARTS and all(part.isdecimal() for part in parts)
    return [f"{breakdown.part}={part}" if are_numbers else part for part in parts]


def choice_text(value: Any) -> str:
    """One of the choices of `callmark tune`: the settings, or a number for post-processing."""
    if isinstance(value, dict):
        return without_folders(" ".join(f"{key}={one}" for key, one in value.items())) or "default"
    return "its own" if value is None else f"{value:.4g}"


def entrant_remarks(line: dict[Any, Any]) -> list[str]:
    """What a row declares about how it was made."""
    remarks = {f"outside data: {line['outside_data']}": line["outside_data"], "ensemble": line["ensemble"]}
    return [text for text, applies in remarks.items() if applies]


def caveats(line: dict[Any, Any]) -> list[str]:
    """What must be said wherever this line of the board's table is shown."""
    remarks = {
        line["status"]: line["status"] != "complete",
        line["problem"]: line["problem"] in _CURRENCY_NOTES,
        "submitted": line["submitted"],
        **dict.fromkeys(entrant_remarks(line), True),
        "chosen on this data": line["chosen_on_this_data"],
    }
    return [text for text, applies in remarks.items() if applies]


def _remarks(line: dict[Any, Any]) -> str:
    seconds = line["training_seconds"]
    return "; ".join([*caveats(line), *([f"trains for {duration(seconds)}"] if seconds >= 0.05 else [])])


def _top_mark(like_best: bool | None) -> str:
    if pd.isna(like_best):
        return "undecided"
    return "yes" if like_best else ""


def score_cells(track: AnyTrack, line: dict[Any, Any], has_intervals: bool = True) -> dict[str, str]:
    """One line's metrics, interval and Top, by title."""
    headline, *others = track.metrics
    low, high = (figure(line[f"{headline.name}_{end}"], headline.is_ratio) for end in ("low", "high"))
    uncertainty = {
        "95% interval": NOTHING if low == NOTHING else f"{low} to {high}",
        "Top": "" if low == NOTHING else _top_mark(line["like_best"]),
    }
    return {
        headline.title: figure(line[headline.name], headline.is_ratio),
        **(uncertainty if has_intervals else {}),
        **{metric.title: figure(line[metric.name], metric.is_ratio) for metric in others},
    }


def _score_cells(board: Board, line: dict[Any, Any]) -> dict[str, str]:
    spread = figure(line["seed_sd"], board.headline.is_ratio)
    seeds = str(line["seeds"]) + ("" if spread == NOTHING else f" (sd {spread})")
    return score_cells(board.track, line, board.has_intervals) | {"Seeds": seeds}


def main_cells(board: Board) -> list[dict[str, str]]:
    """The main table: for each row, its cells by title."""
    return [
        {
            "Rank": NOTHING if pd.isna(line["rank"]) else str(line["rank"]),
            "System": line["system"],
            **(_score_cells(board, line) if board.stored.record.scored else {}),
            "Speed": _speed(line["speed"]),
            "Remarks": _remarks(line),
        }
        for line in board.table.to_dict("records")
    ]


def row_notes(board: Board) -> list[tuple[str, str]]:
    """What needs saying about single rows, by label."""
    notes = []
    for label in board.table["system"]:
        row = board.rows[label]
        if label.rpartition(" #")[0] in board.rows and not row.record.submitted:
            notes.append((label, f"shares its name with another row, and is {row.short_source}."))
        if row.problem in _CURRENCY_NOTES:
            notes.append((label, _CURRENCY_NOTES[row.problem]))
        if row.status != "complete":
            state = "was not run" if row.status == "not run" else "is incomplete, and so unranked"
            notes.append((label, f"{state}: {row.problem}" if row.problem else f"{state}."))
        elif row.is_scored:
            notes += [(label, note) for note in board.track.row_notes(board.labels, row.scores)]
    return notes


def data_notes(board: Board) -> list[str]:
    """What needs saying about all rows."""
    of_labels = board.track.data_notes(board.labels) if board.stored.record.scored else []
    return [*map(without_folders, board.stored.record.notes), *of_labels]
