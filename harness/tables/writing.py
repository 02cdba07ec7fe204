"""Writes tables that people open in a spreadsheet, where text that looks like a formula would be run."""

import re
from pathlib import Path

import pandas as pd

from callmark.files import write_whole

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def as_text(cell: object) -> object:
    """Text that a spreadsheet would take for a formula gets an apostrophe in front."""
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell


def spreadsheet_csv(table: pd.DataFrame) -> str:
    """The table as CSV, without its index."""
    safe = table.rename(columns=as_text)
    for title in safe.select_dtypes(exclude=["number", "bool"]):
        safe[title] = safe[title].map(as_text)
    return safe.to_csv(index=False, lineterminator="\n")


def write_csv(path: Path, table: pd.DataFrame) -> None:
    write_whole(path, spreadsheet_csv(table))
