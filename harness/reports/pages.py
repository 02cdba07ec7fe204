"""A data set's leaderboard page, and the index of all of them."""

from collections.abc import Mapping

import pandas as pd

from callmark import metrics
from callmark.reports import markdown
from callmark.reports.cells import duration, main_cells, percent, resampling_note, row_notes
from callmark.reports.commands import rebuild_commands
from callmark.reports.markdown import escaped
from callmark.reports.published import published_section
from callmark.reports.table import Board
from callmark.reports.variants import Variants, families, natural_order, setting_of

HASH_DIGITS = 12
INDEX_TITLES = ["Data set", "Track", "Audio", "Size", "Systems", "First", "Score", "Data hash"]

_DETECTION_KEY = (
    "F, P and R are the `event` scores, as harmonic means over subsets; ties go to the plain mean. "
    "Official F is what the DCASE organisers' script gives, and Grid F counts cells of 0.1 s."
)
_CLASSIFICATION_KEY = (
    "All are out of fold, and means over species but for lwlrap, which scores whole recordings where they "
    f"have complete labels. Accuracy, P and R are for scores over {metrics.ROW_THRESHOLD}."
)
_SHARED_KEY = (
    "Seeds are averaged, and sd is the standard deviation of {headline} over them. "
    "Speed is seconds of audio for each second of one worker's time, without training on a training set."
)
_INTERVAL_KEY = (
    "The interval of {headline} is for more recordings like these. **Top** marks the highest {headline}, "
    "and each row that a paired comparison can't tell from it."
)


def _size(board: Board) -> str:
    count = f"{len(board.stored.record.recordings):,} recordings"
    return f"{count}, {duration(board.audio_seconds)}" if board.audio_seconds else count


def _data_section(board: Board) -> list[str]:
    stored, record = board.stored, board.stored.record
    if board.is_detection:
        calls, subsets = (
            sum(len(one.calls) for one in stored.references),
            {one.subset for one in stored.references},
        )
        labels = f"{calls:,} calls in {len(subsets)} subset(s); {record.shots} shots a recording"
    else:
        rows, species = stored.rows, stored.rows["species_id"].nunique()
        labels = f"{len(rows):,} rows of {species} species, {rows['present'].sum():,} positive"
    facts = [
        ["Name", record.name],
        ["Audio", "synthetic" if record.synthetic else "recorded"],
        ["Size", _size(board)],
        ["Labels", labels],
        ["Edition", record.edition],
        ["Credit", record.credit or "none given"],
        ["Hash", record.digest[:HASH_DIGITS]],
    ]
    return [
        "## Data",
        "\n".join(f"- {title}: {escaped(text)}" for title, text in facts if text),
        "To rebuild this page, with each folder or file name replaced by your path to it:",
        markdown.code_block(rebuild_commands(board)),
    ]


def _main_section(board: Board, name: str) -> list[str]:
    rows, headline = main_cells(board), board.titles[board.headline]
    if not rows:
        return ["No system has been run on this data yet."]
    titles = [title for title in rows[0] if any(row[title] for row in rows)]
    text_columns = [index for index, title in enumerate(titles) if title in ("System", "Top", "Remarks")]
    table = markdown.table([titles, *([row[title] for title in titles] for row in rows)], text_columns)
    notes = "\n".join(f"- System {escaped(label)} {escaped(note)}" for label, note in row_notes(board))
    if not board.stored.record.scored:
        return [
            "Only the shots are labelled, so there are predictions to submit but no scores.",
            table,
            notes,
        ]
    ranking = board.titles.get(board.rank_column, board.rank_column)
    key = _DETECTION_KEY if board.is_detection else _CLASSIFICATION_KEY
    return [
        f"Ranked by {ranking}. Scores are in percent ({markdown.link('CSV of ratios', f'{name}.csv')}).",
        table,
        notes,
        f"{key} {_SHARED_KEY.format(headline=headline)}",
        f"{_INTERVAL_KEY.format(headline=headline)} {escaped(resampling_note(board))}",
    ]


def _parts_table(parts: pd.DataFrame) -> str:
    rows = [[str(label), *map(percent, values)] for label, values in parts.iterrows()]
    return markdown.table([["System", *parts.columns], *rows])


def _parts_sections(board: Board) -> list[str]:
    if board.is_detection:
        return ["## F by subset", _parts_table(board.parts())]
    shares = {name: one.share for name, one in board.scored[0].row_scores[0].species.items()}
    guessing = pd.DataFrame([shares], index=["(share of positives)"])
    sections = [
        "## AP by species",
        "Guessing scores about the share of positive rows.",
        _parts_table(pd.concat([board.parts(), guessing])),
    ]
    whole = board.parts("lwlrap").dropna(how="all")
    return sections + (["## lwlrap by species", _parts_table(whole)] if len(whole) else [])


def _variants_section(board: Board, variants: Variants) -> list[str]:
    """Settings, scores and subsets side by side, with the other systems below: Hertkorn's Table 1."""
    shown = ["f", "precision", "recall", "official"] if board.is_detection else list(board.titles)[:5]
    scores = board.table.set_index("system")[shown].rename(columns=board.titles)
    scores = pd.concat([scores, board.parts()], axis=1) if board.is_detection else scores
    own = sorted(
        variants.entries,
        key=lambda one: [natural_order(word) for word in one.label.replace("=", " ").split()],
    )
    others = [entry for entry in board.scored if entry.label == entry.family != variants.name]
    rows = [
        [entry.label, *(setting_of(entry, key) if entry in own else "-" for key in variants.keys)]
        + [percent(value) for value in scores.loc[entry.label].to_numpy(float)]
        for entry in [*own, *others]
    ]
    table = markdown.table(
        [["System", *variants.keys, *scores.columns], *rows], range(len(variants.keys) + 1)
    )
    return [f"## Settings of {escaped(variants.name)}", table]


def board_page(board: Board, name: str, pictures: Mapping[str, str]) -> bytes:
    """`pictures` are the titles of the plots by their paths."""
    record = board.stored.record
    blocks = [f"# Leaderboard: {escaped(record.name)}{' (synthetic)' if record.synthetic else ''}"]
    if record.synthetic:
        blocks.append("**The audio is synthetic.** These scores say little about real recordings.")
    blocks += _main_section(board, name)
    if board.scored:
        blocks += _parts_sections(board)
        blocks += [
            block for variants in families(board.scored) for block in _variants_section(board, variants)
        ]
        blocks += ["## Plots", *(markdown.picture(title, path) for path, title in pictures.items())]
    return markdown.page([*blocks, *published_section(record.edition), *_data_section(board)])


def index_cells(board: Board) -> list[str]:
    """A board's line of the index, under `INDEX_TITLES` but for the first."""
    record, leaders = board.stored.record, board.table[board.table["rank"].eq(1).fillna(False)]
    first, score = "-", "-" if record.scored else "not scored"
    if len(leaders):
        first = ", ".join(leaders["system"])
        score = f"{board.titles[board.headline]} {percent(leaders[board.headline].iloc[0])}"
    audio = "synthetic" if record.synthetic else "recorded"
    return [
        record.track,
        audio,
        _size(board),
        str(len(board.table)),
        first,
        score,
        record.digest[:HASH_DIGITS],
    ]


def index_page(boards: Mapping[str, list[str]]) -> bytes:
    rows = [
        [markdown.link(name, f"{name}.md"), *map(escaped, cells)] for name, cells in sorted(boards.items())
    ]
    return markdown.page(
        [
            "# Leaderboards",
            "Each version of each data set has a board of its own. Scores on two boards are not comparable.",
            markdown.table_of_markdown([INDEX_TITLES, *rows], (0, 1, 2, 3, 5, 7)),
        ]
    )
