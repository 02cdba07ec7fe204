"""Reads a delimited text file as people save it: any separator, a title above it, empty rows, odd case."""

import csv
import io
from array import array
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TextIO

import charset_normalizer

from callmark.contract.errors import InputError
from callmark.formats.tables.numbers import is_number
from callmark.formats.tables.rows import Batch, batches, split_rows
from callmark.formats.tables.table import Table, column_key

MOST_ROWS = 3_000_000
MOST_MEGABYTES = 300
MOST_CELLS = 20_000_000

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = ",\t;| "
_HEADER_WITHIN_LINES = 50


class MissingColumnsError(InputError):
    """The file is not the kind of table that was asked for."""


def read_table(
    path: Path,
    required: Sequence[str],
    aliases: Mapping[str, Sequence[str]] | None = None,
    header_only: bool = False,
    text: str | None = None,
) -> Table:
    """The table under the first line that has the `required` titles.

    `aliases` gives other titles for a column, best first. `text` is the file's, if it has been read already.
    """
    # A StringIO would take four bytes for each character.
    lines = io.TextIOWrapper(io.BytesIO((text or read_text(path)).encode()), encoding="utf-8")
    nearest: list[str] = []
    try:
        for number, line in enumerate(islice(lines, _HEADER_WITHIN_LINES), start=1):
            for separator in _SEPARATORS:
                header = next(split_rows([line], separator), [])
                titles = _renamed([cell.strip() for cell in header], aliases or {})
                keys = set(map(column_key, titles))
                found = [title for title in required if column_key(title) in keys]
                if len(found) == len(required) and (len(titles) > 1 or separator == _SEPARATORS[-1]):
                    renamed = dict(zip(titles, map(str.strip, header), strict=True))
                    empty = Table(path, titles, [], [], separator, renamed)
                    return _filled(empty, [] if header_only else batches(empty, lines, header, number + 1))
                nearest = max(nearest, found, key=len)
        lines.seek(0)
        start = "".join(islice(lines, _HEADER_WITHIN_LINES))
        if "\0" in start:
            raise _not_text(path)
    except csv.Error as error:
        raise _unreadable(path, error) from None
    if not start.strip():
        raise MissingColumnsError(
            f"{path}, row 1: the file is empty. It needs the header {','.join(required)}."
        )
    missing = ", ".join(title for title in required if title not in nearest)
    raise MissingColumnsError(
        f"{path}, row 1: no header with the column(s) {missing}. Start the table with {','.join(required)}."
    )


def table_without_header(path: Path, text: str, fewest_columns: int) -> Table | None:
    """The rows of `text`, which came from `path`, if the first begins with two numbers; otherwise None.

    The table has at least `fewest_columns` columns, titled by their numbers. Lines of one cell above the
    first row are titles. Anything wider is a header, whatever it says.
    """
    lines = io.StringIO(text, newline=None)
    try:
        for number, line in enumerate(islice(lines, _HEADER_WITHIN_LINES), start=1):
            separator = next((mark for mark in "\t;|," if mark in line), ",")
            cells = next(split_rows([line], separator), [])
            if len(cells) > 1 and (is_number(cells[0]) or cells[0] == "\\") and is_number(cells[1]):
                rest = io.StringIO(line + lines.read())
                # Audacity quotes nothing, so a quote in a label is only a character.
                quoted = separator != "\t" or line.startswith('"')
                return _numbered(
                    Table(path, [], [], [], separator), rest, number, fewest_columns, quoted=quoted
                )
            if sum(map(bool, cells)) > 1:
                return None
    except csv.Error as error:
        raise _unreadable(path, error) from None
    return None


def _numbered(empty: Table, lines: TextIO, first_number: int, fewest_columns: int, *, quoted: bool) -> Table:
    rows = split_rows(lines, empty.separator, quoted=quoted)
    width = 0
    for row in rows:
        if len(row) > width:
            width = max([width, *(place for place, cell in enumerate(row, 1) if cell.strip())])
    lines.seek(0)
    empty = replace(empty, titles=[str(number + 1) for number in range(max(width, fewest_columns))])
    return _filled(empty, batches(empty, lines, None, first_number, quoted=quoted))


def _unreadable(path: Path, error: csv.Error) -> InputError:
    return InputError(f"{path}: it can't be read as a table ({error}). Look for a stray quote.")


def has_columns(path: Path, titles: Sequence[str]) -> bool:
    """Whether the file at `path` has a header with all these `titles`."""
    try:
        read_table(path, titles, header_only=True)
    except MissingColumnsError:
        return False
    return True


def _too_large(path: Path) -> InputError:
    limits = f"{MOST_ROWS:,} rows, {MOST_CELLS:,} cells or {MOST_MEGABYTES} MB"
    return InputError(f"{path}: it is past the limit of {limits}. Split it.")


def _not_text(path: Path) -> InputError:
    return InputError(
        f"{path}: it is not a text table in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 CSV."
    )


def read_text(path: Path) -> str:
    """The text of the file at `path`, which is refused if it is past the limits on a table."""
    try:
        with path.open("rb") as file:
            too_large = path.stat().st_size > MOST_MEGABYTES * 10**6
            content = b"" if too_large else file.read()
    except OSError as error:
        raise InputError(f"{path}: the file can't be read ({error.strerror}).") from None
    most_of = {b"\n": MOST_ROWS + 1, b"\r": MOST_ROWS + 1} | dict.fromkeys(
        [b",", b"\t", b";", b"|"], MOST_CELLS
    )
    if too_large or any(len(content) > most and content.count(mark) > most for mark, most in most_of.items()):
        raise _too_large(path)
    # A table has too few words to judge a code page by: given all of them and more to judge, even UTF-8
    # is often misread. This way the first encoding that fits every byte is taken.
    decoded = charset_normalizer.from_bytes(content, steps=1, chunk_size=4, cp_isolation=_ENCODINGS).best()
    if decoded is None:
        raise _not_text(path)
    # Files that were joined end to end have a byte order mark at each seam.
    return str(decoded).replace("\ufeff", "")


def _renamed(titles: list[str], aliases: Mapping[str, Sequence[str]]) -> list[str]:
    keys = list(map(column_key, titles))
    for title, others in aliases.items():
        key = next((key for key in map(column_key, [title, *others]) if key in keys), None)
        if key is not None:
            titles[keys.index(key)] = title
    return titles


def _filled(empty: Table, rows: Iterable[Batch]) -> Table:
    cells: list[list[str]] = [[] for _ in empty.titles]
    numbers = array("i")
    for batch_numbers, columns in rows:
        numbers.extend(batch_numbers)
        if len(numbers) * len(cells) > MOST_CELLS:
            raise _too_large(empty.path)
        for column, more in zip(cells, columns, strict=False):
            column += more
    return replace(empty, cells=cells, row_numbers=numbers)
