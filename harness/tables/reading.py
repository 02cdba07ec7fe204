"""Reads a delimited text file as people save it: any separator, a title above it, empty rows, odd case."""

import csv
import io
from array import array
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import charset_normalizer

from callmark.errors import InputError
from callmark.tables.table import Table, column_key

if TYPE_CHECKING:
    from _csv import Reader

MOST_ROWS = 3_000_000
MOST_MEGABYTES = 300
MOST_CELLS = 20_000_000

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SEPARATORS = ",\t;| "
_HEADER_WITHIN_LINES = 50
# Few enough that the rows of a batch are freed before the garbage collector starts to track them.
_BATCH_ROWS = 256


class MissingColumnsError(InputError):
    """The file is not the kind of table that was asked for."""


def read_table(
    path: Path,
    required: Sequence[str],
    aliases: Mapping[str, Sequence[str]] | None = None,
    without_header: Sequence[str] = (),
    header_only: bool = False,
) -> Table:
    """The table under the first line that has the `required` titles.

    `aliases` gives other titles for a column, best first. A file that has tabs but no such line is read as
    columns called `without_header`, where those are given.
    """
    # A StringIO would take four bytes for each character.
    lines = io.TextIOWrapper(io.BytesIO(_read_text(path).encode()), encoding="utf-8")
    nearest: list[str] = []
    try:
        for number, line in enumerate(islice(lines, _HEADER_WITHIN_LINES), start=1):
            for separator in _SEPARATORS:
                header = next(_rows([line], separator), [])
                titles = _renamed([cell.strip() for cell in header], aliases or {})
                keys = set(map(column_key, titles))
                found = [title for title in required if column_key(title) in keys]
                if len(found) == len(required) and (len(titles) > 1 or separator == _SEPARATORS[-1]):
                    rows = _rows([] if header_only else lines, separator)
                    return _read_body(Table(path, titles, [], [], separator), rows, header, number + 1)
                nearest = max(nearest, found, key=len)
        lines.seek(0)
        start = "".join(islice(lines, _HEADER_WITHIN_LINES))
        if "\0" in start:
            raise _not_text(path)
        if without_header and not nearest and "\t" in start:
            lines.seek(0)
            # Audacity quotes nothing, so a quote in a label is only a character.
            rows = _rows(lines, "\t", quoted=start.startswith('"'))
            return _read_body(Table(path, list(without_header), [], [], "\t"), rows, None, 1)
    except csv.Error as error:
        raise InputError(f"{path}: it can't be read as a table ({error}). Look for a stray quote.") from None
    if not start.strip():
        raise MissingColumnsError(
            f"{path}, row 1: the file is empty. It needs the header {','.join(required)}."
        )
    missing = ", ".join(title for title in required if title not in nearest)
    raise MissingColumnsError(
        f"{path}, row 1: no header with the column(s) {missing}. Start the table with {','.join(required)}."
    )


def has_columns(path: Path, titles: Sequence[str]) -> bool:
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


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            too_large = path.stat().st_size > MOST_MEGABYTES * 10**6
            content = b"" if too_large else file.read()
    except OSError as error:
        raise InputError(f"{path}: the file can't be read ({error.strerror}).") from None
    most_of = {b"\n": MOST_ROWS + 1, b"\r": MOST_ROWS + 1} | dict.fromkeys([b",", b"\t", b";"], MOST_CELLS)
    if too_large or any(len(content) > most and content.count(mark) > most for mark, most in most_of.items()):
        raise _too_large(path)
    # A table has too few words to judge a code page by: given all of them and more to judge, even UTF-8
    # is often misread. This way the first encoding that fits every byte is taken.
    decoded = charset_normalizer.from_bytes(content, steps=1, chunk_size=4, cp_isolation=_ENCODINGS).best()
    if decoded is None:
        raise _not_text(path)
    # Files that were joined end to end have a byte order mark at each seam.
    return str(decoded).replace("\ufeff", "")


def _rows(lines: Iterator[str] | list[str], separator: str, *, quoted: bool = True) -> "Reader":
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, quotechar='"' if quoted else None)


def _renamed(titles: list[str], aliases: Mapping[str, Sequence[str]]) -> list[str]:
    keys = list(map(column_key, titles))
    for title, others in aliases.items():
        key = next((key for key in map(column_key, [title, *others]) if key in keys), None)
        if key is not None:
            titles[keys.index(key)] = title
    return titles


def _read_body(empty: Table, rows: "Reader", header: list[str] | None, first_number: int) -> Table:
    width = len(empty.titles)
    cells: list[list[str]] = [[] for _ in range(width)]
    numbers = array("i")
    # Rows that are empty, or that repeat the header, give themselves away in any one column.
    probe = next(index for index, title in enumerate(empty.titles) if title)
    suspects = {"", header[probe] if header else ""}
    lines_read = 0
    while batch := list(islice(rows, _BATCH_ROWS)):
        if (len(numbers) + len(batch)) * width > MOST_CELLS:
            raise _too_large(empty.path)
        batch_numbers: Sequence[int] = range(first_number, first_number + len(batch))
        first_number += len(batch)
        columns = list(zip(*batch, strict=False))
        spans_lines, lines_read = rows.line_num - lines_read > len(batch), rows.line_num
        if spans_lines or set(map(len, batch)) != {width} or not suspects.isdisjoint(columns[probe]):
            tidy = dict(_tidied(empty, zip(batch_numbers, batch, strict=True), header))
            batch_numbers, columns = list(tidy), list(zip(*tidy.values(), strict=True))
        for column, more in zip(cells, columns, strict=False):
            column += more
        numbers.extend(batch_numbers)
    return Table(empty.path, empty.titles, cells, numbers, empty.separator)


def _tidied(
    table: Table, rows: Iterator[tuple[int, list[str]]], header: list[str] | None
) -> Iterator[tuple[int, list[str]]]:
    width = len(table.titles)
    for number, row in rows:
        if row == header or not any(map(str.strip, row)):
            continue
        later_lines = (line for cell in row for line in cell.split("\n")[1:])
        if any(line.count(table.separator) >= width - 1 for line in later_lines):
            raise InputError(f"{table.path}, row {number}: a stray quote takes in the next row. Remove it.")
        if any(map(str.strip, row[width:])):
            raise InputError(
                f"{table.path}, row {number}: it has {len(row)} fields, but the header names {width}. "
                "Name every column, and quote cells that hold the separator."
            )
        yield number, row[:width] + [""] * (width - len(row))
