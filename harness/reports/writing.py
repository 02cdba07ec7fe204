"""`report`: writes the leaderboards of a results folder, or checks them against it."""

from collections.abc import Sequence
from pathlib import Path

from callmark import metrics, reports, tracks
from callmark.contract.digests import digest_of, file_digest, sorted_paths
from callmark.contract.errors import InputError
from callmark.formats.files import safe_name
from callmark.reports.board import Board, check_rank_by
from callmark.reports.contents import board_plots, board_texts, drawn, formats_in_use, index_texts
from callmark.reports.index import index_cells
from callmark.reports.manifest import Group, SharedFolder
from callmark.reports.opening import beside_results, locked_results
from callmark.reports.overview import standings_of
from callmark.reports.paper.citations import citations_of
from callmark.reports.terminal import board_text
from callmark.results.reading import StoredSet

_INDEX = "."
_NOT_SHOWN = {
    "started",
    "finished",
    "libraries",
    "device",
    "peak_memory_bytes",
    "inputs",
    "source_digest",
    "source_place",
    "training_place",
}


def _board_name(stored: StoredSet) -> str:
    name = safe_name(stored.folder.resolve().name)
    return f"{name}-data" if name.casefold() in ("readme", "index") else name


def _inputs_digest(stored: StoredSet) -> str:
    runs = [run for runs in stored.systems.values() for run in runs]
    folders = [stored.folder, *(run.folder for run in runs)]
    return digest_of(
        stored.record.model_dump(mode="json", exclude={"folder"}),
        [run.record.model_dump(mode="json", exclude=_NOT_SHOWN) for run in runs],
        [[(path.name, file_digest(path)) for path in sorted(folder.glob("[!.]*.csv"))] for folder in folders],
    )


def _code_digest() -> str:
    folders = [Path(package.__path__[0]) for package in (metrics, tracks, reports)]
    files = [path for folder in folders for path in sorted_paths(folder.rglob("[!.]*"))]
    return digest_of([file_digest(path) for path in files if path.suffix in (".py", ".csv", ".toml")])


def _write_board(folder: SharedFolder, board: Board, code: str, formats: list[str]) -> None:
    name = _board_name(board.stored)
    inputs, known = _inputs_digest(board.stored), folder.groups.get(name, Group())
    is_current = (known.inputs, known.code, known.rank_by) == (inputs, code, board.rank_column)
    if is_current and known.formats == formats and not folder.altered(name):
        return
    group = Group(
        inputs=inputs,
        code=code,
        rank_by=board.rank_column,
        formats=formats,
        summary=index_cells(board),
        terminal=board_text(board),
        standings=standings_of(board),
        citations=citations_of(board),
    )
    plots = board_plots(board, name, formats)
    folder.write(name, group, board_texts(board, name, plots, formats) | drawn(board, plots))


def terminal_text(results: Path, sets: list[StoredSet]) -> str:
    """The boards that `report` has just brought up to date, without scoring them again."""
    groups = SharedFolder(beside_results(results, "leaderboards")).groups
    return "\n\n".join(groups[_board_name(stored)].terminal for stored in sets)


def _index_page(folder: SharedFolder) -> str:
    return next(iter(index_texts(folder, ())))


def _differing(folder: SharedFolder, texts: dict[str, bytes]) -> list[str]:
    return [file for file, content in texts.items() if not folder.holds(file, content)]


def _mismatches(
    folder: SharedFolder, stored: StoredSet, rank_by: str | None, formats: list[str]
) -> list[str]:
    name = _board_name(stored)
    if name not in folder.groups:
        return [f"{name}.md"]
    known = folder.groups[name]
    board = Board(stored, rank_by or known.rank_by)
    plots = board_plots(board, name, formats)
    wrong = _differing(folder, board_texts(board, name, plots, formats))
    # A plot's bytes depend on matplotlib's version, so it is held against what it was drawn from.
    is_current = known.inputs == _inputs_digest(stored)
    intact = set(known.files) - set(folder.altered(name)) if is_current else set()
    wrong += [file for file in plots if file not in intact]
    is_indexed = (known.summary, known.standings) == (index_cells(board), standings_of(board))
    return wrong if is_indexed else [*wrong, _index_page(folder)]


def _check(folder: SharedFolder, sets: list[StoredSet], rank_by: str | None, formats: list[str]) -> None:
    wrong = [file for stored in sets for file in _mismatches(folder, stored, rank_by, formats)]
    if wrong := list(dict.fromkeys([*wrong, *_differing(folder, index_texts(folder, formats))])):
        more = f" and {len(wrong) - 6} more" if len(wrong) > 6 else ""
        raise InputError(
            f"In {folder.path}, these are missing or don't match the stored predictions: "
            f"{', '.join(wrong[:6])}{more}. Run `callmark report` to rebuild them."
        )


def report(
    results: str | Path = "results",
    out: str | Path | None = None,
    *,
    rank_by: str | None = None,
    check: bool = False,
    formats: str | Sequence[str] = (),
) -> list[Path]:
    """Write a page, a CSV file and plots for each stored data set.

    Args:
        results: The results folder, or one data set's folder in it.
        out: Where to write; by default `leaderboards` beside the results folder.
        rank_by: The metric to rank by, on the boards that have it.
        check: Write nothing, recompute every number, and raise `InputError` on a mismatch.
        formats: Any of "latex" (tables and BibTeX), "pdf" and "svg" (figures), for a paper. Later reports
            into the same folder keep these files up to date.

    Returns:
        The pages, the index first.
    """
    with locked_results(results) as sets:
        check_rank_by(rank_by, sets)
        folder = SharedFolder(beside_results(results, "leaderboards") if out is None else Path(out))
        formats = formats_in_use(folder, formats)
        if check:
            _check(folder, sets, rank_by, formats)
        else:
            code = _code_digest()
            for stored in sets:
                _write_board(folder, Board(stored, rank_by), code, formats)
            folder.write(_INDEX, Group(), index_texts(folder, formats))
        return [folder.path / _index_page(folder), *(folder.path / f"{_board_name(one)}.md" for one in sets)]
