"""A table's cells as text, with conversions whose errors name the file, the row and the cause."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import chain
from pathlib import Path

import fastnumbers
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from callmark.contract.errors import InputError
from callmark.formats.tables.numbers import decimal_mark, parse_number

LATEST_SECOND = 1e7
MISSING_NUMBERS = frozenset({"", "NA", "N/A", "#N/A", "NAN", "NULL"})
"""How R, pandas and spreadsheets write a missing value, in upper case."""


@lru_cache(maxsize=1024)
def column_key(title: str) -> str:
    """What is left of a column's title when case, spaces and punctuation don't count."""
    return "".join(filter(str.isalnum, title.casefold()))


@dataclass(frozen=True)
class Table:
    """`cells` holds one list for each of `titles`; `row_numbers` count as a spreadsheet does, from 1.

    `written_titles` has the file's own title for each of `titles`, which may be an alias. Messages use it.
    """

    path: Path
    titles: list[str]
    cells: list[list[str]]
    row_numbers: Sequence[int]
    separator: str
    written_titles: Mapping[str, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.row_numbers)

    def __contains__(self, title: str) -> bool:
        return column_key(title) in self._keys

    def error(self, index: int | np.integer, cause: str) -> InputError:
        return InputError(f"{self.path}, row {self.row_numbers[int(index)]}: {cause}")

    def select(self, indices: Sequence[int]) -> "Table":
        cells = [[column[index] for index in indices] for column in self.cells]
        numbers = [self.row_numbers[index] for index in indices]
        return replace(self, cells=cells, row_numbers=numbers)

    def text(self, title: str, *, required: bool = False) -> list[str]:
        """A column without the spaces around its cells. `required` refuses a blank one."""
        cells = list(map(str.strip, self._column(title)))
        if required and "" in cells:
            raise self._blank(cells.index(""), title)
        return cells

    def optional_text(self, title: str) -> list[str]:
        """The column `title` as `text` gives it, with NA and its like as blanks."""
        cells = self.text(title)
        missing = {cell for cell in set(cells) if cell.upper() in MISSING_NUMBERS}
        return ["" if cell in missing else cell for cell in cells] if missing else cells

    def categories(self, title: str) -> tuple[NDArray[np.intp], list[str]]:
        """A column of required text that repeats: each row's index into its distinct cells, and those."""
        codes, distinct = pd.factorize(np.fromiter(self._column(title), object, len(self)))
        texts = [cell.strip() for cell in distinct]
        if "" in texts:
            raise self._blank((codes == texts.index("")).argmax(), title)
        return codes, texts

    def ids(self, title: str) -> list[str]:
        """A column of required text, where "9.0" is the 9 that went through a column of floats."""
        cells = self.text(title, required=True)
        return [cell[:-2] if cell.endswith(".0") and cell[:-2].isdecimal() else cell for cell in cells]

    def numbers(self, title: str, *, required: bool = True) -> NDArray[np.float64]:
        """A column of finite numbers. Blank and NA cells are NaN unless `required`."""
        cells = self._column(title)
        try:
            values: NDArray[np.float64] = fastnumbers.try_array(cells)
            if np.isfinite(values).all():
                return values
        except ValueError:
            pass
        values = np.full(len(cells), np.nan)
        for index, cell in enumerate(
            self.text(title, required=True) if required else self.optional_text(title)
        ):
            try:
                if cell:
                    values[index] = parse_number(cell, self._decimal_mark)
            except ValueError as problem:
                raise self.error(index, f"{self._shown(title)} is {cell[:40]!r}, {problem}") from None
        return values

    def spans(self, start_title: str, end_title: str) -> NDArray[np.float64]:
        """Two columns of seconds as shape (n, 2). A span may be empty, but not run backwards."""
        spans = np.empty((len(self), 2))
        spans[:, 0] = starts = self.numbers(start_title)
        spans[:, 1] = ends = self.numbers(end_title)
        wrong = (starts < 0) | (ends < starts) | (ends > LATEST_SECOND)
        if not wrong.any():
            return spans
        index = wrong.argmax()
        start = f"{self._shown(start_title)} {starts[index]:.10g}"
        end = f"{self._shown(end_title)} {ends[index]:.10g}"
        if starts[index] < 0:
            raise self.error(index, f"{start} is negative. Give seconds from the recording's start.")
        if ends[index] < starts[index]:
            raise self.error(index, f"{end} is before {start}. Give a start and an end, in that order.")
        raise self.error(index, f"{end} is past the limit of {LATEST_SECOND:,.0f} s. Give times in seconds.")

    def _shown(self, title: str) -> str:
        return self.written_titles.get(title, title)

    def _blank(self, index: int | np.integer, title: str) -> InputError:
        return self.error(index, f"{self._shown(title)} is blank. Fill it in or delete the row.")

    def _column(self, title: str) -> list[str]:
        key = column_key(title)
        found = [index for index, other in enumerate(self.titles) if column_key(other) == key]
        if len(found) > 1:
            found = [index for index in found if self.titles[index] == title] or found
        if not found:
            raise InputError(f"{self.path}: there is no column {title}. Add it.")
        if any(self.cells[index] != self.cells[found[0]] for index in found[1:]):
            raise InputError(f"{self.path}: two columns are called {title}, and they differ. Delete one.")
        return self.cells[found[0]]

    @cached_property
    def _keys(self) -> set[str]:
        return set(map(column_key, self.titles))

    @cached_property
    def _decimal_mark(self) -> str | None:
        return decimal_mark(chain.from_iterable(self.cells), self.separator)
