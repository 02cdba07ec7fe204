"""A leaderboard's values as plain text, shared by the pages and the terminal."""

import math
from typing import Any

import pandas as pd

from callmark import metrics
from callmark.reports.entries import OLDER_CODE
from callmark.reports.table import Board

NOTHING = "-"


def percent(ratio: float) -> str:
    return NOTHING if math.isnan(ratio) else f"{100 * ratio:.1f}"


def points(gap: float) -> str:
    return f"{round(100 * gap, 1) or 0.0:+.1f}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    return f"{seconds / 60:.1f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def setting(value: object) -> str:
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _speed(speed: float) -> str:
    return NOTHING if math.isnan(speed) else f"{speed:,.0f}x" if speed >= 10 else f"{speed:.2g}x"


def _remarks(row: dict[Any, Any]) -> str:
    remarks = {
        row["status"]: row["status"] != "complete",
        OLDER_CODE: row["problem"] == OLDER_CODE,
        "submitted": row["submitted"],
        f"outside data: {row['outside_data']}": row["outside_data"],
        "ensemble": row["ensemble"],
        f"trains for {duration(row['training_seconds'])}": row["training_seconds"] >= 0.05,
    }
    return "; ".join(text for text, applies in remarks.items() if applies)


def main_cells(board: Board) -> list[dict[str, str]]:
    """The main table: for each row, its cells by title."""
    (headline, title), *others = board.titles.items()
    rows = []
    for row in board.table.to_dict("records"):
        cells = {"Rank": NOTHING if pd.isna(row["rank"]) else str(row["rank"]), "System": row["system"]}
        if board.stored.record.scored:
            low, high = row[f"{headline}_low"], row[f"{headline}_high"]
            cells[title] = percent(row[headline])
            cells["95% interval"] = NOTHING if math.isnan(low) else f"{percent(low)} to {percent(high)}"
            cells["Top"] = "yes" if pd.notna(row["like_best"]) and row["like_best"] else ""
            cells |= {other: percent(row[name]) for name, other in others}
            spread = "" if math.isnan(row["seed_sd"]) else f" (sd {percent(row['seed_sd'])})"
            cells["Seeds"] = f"{row['seeds']}{spread}"
        rows.append(cells | {"Speed": _speed(row["speed"]), "Remarks": _remarks(row)})
    return rows


def row_notes(board: Board) -> list[tuple[str, str]]:
    """What needs saying about single rows, by label."""
    notes = []
    for label in board.table["system"]:
        entry = board.entries[label]
        if label.rpartition(" #")[0] in board.entries and not entry.record.submitted:
            notes.append((label, f"shares its name with another row, and is {entry.short_source}."))
        if entry.problem == OLDER_CODE:
            notes.append((label, "was run before the system's code last changed. Run it again to compare."))
        if entry.status != "complete":
            state = "was not run" if entry.status == "not run" else "is incomplete, and so unranked"
            notes.append((label, f"{state}: {entry.problem}" if entry.problem else f"{state}."))
        elif entry.is_scored and board.is_detection:
            subsets = (pair for one in entry.event_scores for pair in one.event.subsets.items())
            if empty := ", ".join(sorted({name for name, counts in subsets if not counts.tp})):
                when = " on at least one seed" if len(entry.runs) > 1 else ""
                notes.append((label, f"has no hit in {empty}{when}, which makes the harmonic mean 0."))
        elif entry.is_scored and not entry.has_probabilities:
            notes.append((label, "has scores outside 0 to 1, and so no accuracy, P or R."))
        elif entry.is_scored:
            species = (pair for one in entry.row_scores for pair in one.species.items())
            if silent := ", ".join(
                dict.fromkeys(name for name, one in species if not one.at_threshold.fired)
            ):
                level = metrics.ROW_THRESHOLD
                notes.append((label, f"is never over {level} for species {silent}, where P counts as 0."))
    return notes


def resampling_note(board: Board) -> str:
    if not board.is_detection:
        return "Intervals resample whole recordings."
    if not board.blocked_subsets:
        return "Intervals resample recordings within each subset."
    names = ", ".join(board.blocked_subsets)
    return f"Intervals resample recordings in subsets of three or more, and blocks of time in {names}."
