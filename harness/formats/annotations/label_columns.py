"""Chooses the column that holds a table's labels, and notices when another might be meant."""

import re
from collections.abc import Collection

from callmark.contract.errors import InputError, unknown_name
from callmark.formats.annotations.raven import LABEL
from callmark.formats.tables.table import MISSING_NUMBERS, Table, column_key

_USUAL_TITLES = [
    *(LABEL, "Label", "Species", "Common Name", "Class", "Call Type", "Type", "Tags"),
    *("Manual ID", "Species Code", "Scientific Name", "Sound Type", "Auto ID", "Top1Match"),
]
_REMARKS = {"note", "notes", "comment", "comments", "remarks", "selcomment", "reccomment"}
_NUMBERED_CLASS_WORDS = ("class", "label", "species", "type", "cluster", "categor", "code", "syll")
_LETTER = re.compile(r"[^\W\d]")


def choose_label_column(table: Table, chosen: str | None, other_uses: Collection[str]) -> tuple[str, str]:
    """The title of the label column, and a sentence for the user if it is in doubt. Either may be empty.

    `chosen` is the user's choice, and `other_uses` are the titles of columns that can't hold labels. It is an
    InputError if several columns would label the rows differently, and none has a usual title.
    """
    titles = {column_key(title): title for title in reversed(table.titles) if title}
    if chosen:
        if chosen not in table:
            raise InputError(f"{table.path}: {unknown_name('column', chosen, titles.values())}")
        return titles.get(column_key(chosen), chosen), ""
    usual = [
        titles[column_key(title)] for title in _USUAL_TITLES if title in table and any(table.text(title))
    ]
    taken = set(map(column_key, [*usual, *other_uses]))
    others = [
        title for key, title in reversed(titles.items()) if key not in taken and _holds_labels(table, title)
    ]
    candidates = usual + [title for title in others if column_key(title) not in _REMARKS] or others
    candidates = [title for title in candidates if any(table.optional_text(title))] or candidates
    if not candidates:
        return "", ""
    first, *rest = candidates
    rivals = ", ".join(repr(title) for title in rest if _tells_apart(table, title, first))
    if rivals and not usual:
        raise InputError(
            f"{table.path}: the labels could be in {first!r} or {rivals}. Choose with --label-column."
        )
    return (
        first,
        f"the labels were read from {first!r}, not {rivals}. Choose with --label-column." if rivals else "",
    )


def _holds_labels(table: Table, title: str) -> bool:
    column = table.text(title)
    if any(column) and any(word in column_key(title) for word in _NUMBERED_CLASS_WORDS):
        return True
    if not _LETTER.search("".join(column)):
        return False
    cells = set(column) - {""}
    # NA among numbers is a missing measurement, but by itself it may be a species' code.
    return cells == {"NA"} or any(cell[0].isalpha() and cell.upper() not in MISSING_NUMBERS for cell in cells)


def _tells_apart(table: Table, title: str, label_title: str) -> bool:
    """Whether the column `title` splits rows that have the same label, as a second name for it would not."""
    labels = table.text(label_title)
    return len(set(zip(labels, table.text(title), strict=True))) > len(set(labels))
