"""A data set's leaderboard page."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from callmark.reports import markdown
from callmark.reports.board import Board
from callmark.reports.cells import (
    choice_text,
    data_notes,
    duration,
    figure,
    main_cells,
    part_titles,
    row_notes,
    units_note,
)
from callmark.reports.commands import rebuild_commands
from callmark.reports.markdown import escaped
from callmark.reports.published import published_section
from callmark.reports.variants import Variants, families, natural_order, setting_of
from callmark.results.records import TuningRecord
from callmark.tracks.track import Breakdown

HASH_DIGITS = 12
_MOST_PARTS_BESIDE_SETTINGS = 12

SYNTHETIC_NOTE = "**The audio is synthetic.** These scores say little about real recordings."
_SHARED_KEY = (
    "Seeds are averaged, and sd is the standard deviation of {headline} over them. "
    "Speed is seconds of audio for each second of one worker's time, without imports or training on a "
    "training set. A row that drew on a cache has none."
)
INTERVAL_KEY = (
    "The interval of {headline} is for more recordings like these. **Top** marks each row that no "
    "other beats in a paired test, allowing for the number of rows. If such a row has under two thirds of "
    "the highest {headline}, it is undecided: the data are too few to rule it out."
)


def size_text(board: Board) -> str:
    """How many recordings the data set has, and their length."""
    recordings = board.stored.record.recordings
    # Several tasks may share one file.
    seconds = {recording.file or name: recording.seconds for name, recording in recordings.items()}
    count = f"{len(seconds):,} recordings"
    return f"{count}, {duration(sum(seconds.values()))}" if any(seconds.values()) else count


def _data_section(board: Board) -> list[str]:
    record = board.stored.record
    facts = [
        ["Name", record.name],
        ["Audio", "synthetic" if record.synthetic else "recorded"],
        ["Size", size_text(board)],
        ["Labels", board.track.describe_labels(board.labels)],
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


def entrant_links(line: Mapping[Any, Any]) -> str:
    """A row's paper and code, in markdown."""
    return ", ".join(markdown.web_link(name, line[name]) for name in ("paper", "code") if line[name])


def _main_section(board: Board, name: str) -> list[str]:
    rows, headline = main_cells(board), board.headline.title
    if not rows:
        return ["No system has been run on this data yet."]
    titles = [title for title in rows[0] if any(row[title] for row in rows)]
    text_columns = [index for index, title in enumerate(titles) if title in ("System", "Top", "Remarks")]
    table = markdown.table([titles, *([row[title] for title in titles] for row in rows)], text_columns)
    sentences = [*(f"System {label} {note}" for label, note in row_notes(board)), *data_notes(board)]
    notes = "\n".join(f"- {escaped(sentence)}" for sentence in sentences)
    if not board.stored.record.scored:
        return [
            "Only the shots are labelled, so there are predictions to submit but no scores.",
            table,
            notes,
        ]
    csv = markdown.link("CSV of ratios", f"{name}.csv")
    return [
        escaped(f"Ranked by {board.rank_title}. {units_note(board.track)}".strip())
        + f" There is also a {csv}.",
        table,
        notes,
        f"{board.track.explanation} {_SHARED_KEY.format(headline=headline)}".strip(),
        f"{INTERVAL_KEY.format(headline=headline)} {escaped(board.track.resampling_note(board.labels))}"
        if board.has_intervals
        else "",
    ]


def _teams_section(board: Board) -> list[str]:
    rows = [
        [*(escaped(line[name]) for name in ("system", "team", "affiliation")), entrant_links(line)]
        for line in board.table.to_dict("records")
    ]
    if not (described := [row for row in rows if any(row[1:])]):
        return []
    titles = ["System", "Team", "Affiliation", "Links"]
    return ["## Teams", markdown.table_of_markdown([titles, *described], range(len(titles)))]


def _breakdown_section(board: Board, breakdown: Breakdown[Any]) -> list[str]:
    parts = board.parts(breakdown).dropna(how="all")
    if parts.empty:
        return []
    blocks = [f"## {breakdown.title} by {breakdown.part}"]
    titles = part_titles(breakdown, parts.columns)
    if breakdown.chance:
        chance = breakdown.chance(board.scored[0].scores[0])
        parts = pd.concat([parts, pd.DataFrame([chance], index=[f"({breakdown.chance_title})"])])
        blocks.append(f"Guessing scores about the {breakdown.chance_title}.")
    lines = [
        [str(label), *(figure(one, breakdown.is_ratio) for one in values)]
        for label, values in parts.iterrows()
    ]
    return [*blocks, markdown.table([["System", *titles], *lines])]


def _variants_section(board: Board, variants: Variants) -> list[str]:
    """Settings, scores and a few parts side by side, with the other systems below: Hertkorn's Table 1."""
    table = board.table.set_index("system")
    columns = [(one.title, table[one.name], one.is_ratio) for one in board.track.metrics if not one.is_detail]
    for breakdown in board.track.breakdowns[:1]:
        if (parts := board.parts(breakdown)).shape[1] <= _MOST_PARTS_BESIDE_SETTINGS:
            titled = zip(part_titles(breakdown, parts.columns), parts.columns, strict=True)
            columns += [(title, parts[name], breakdown.is_ratio) for title, name in titled]
    columns = [column for column in columns if column[1].notna().any()]
    own = sorted(
        variants.rows, key=lambda row: [natural_order(word) for word in row.label.replace("=", " ").split()]
    )
    others = [row for row in board.scored if row.label == row.family and row not in own]
    lines = [
        [row.label, *(setting_of(row, key) if row in own else "-" for key in variants.keys)]
        + [figure(values[row.label], is_ratio) for _, values, is_ratio in columns]
        for row in [*own, *others]
    ]
    titles = ["System", *variants.keys, *(title for title, _, _ in columns)]
    return [
        f"## Settings of {escaped(variants.name)}",
        markdown.table([titles, *lines], range(len(variants.keys) + 1)),
    ]


def _tuning_section(label: str, tuning: TuningRecord) -> list[str]:
    """What `callmark tune` chose for each part, or for the whole data set."""
    keys = list(dict.fromkeys(key for choice in tuning.choices.values() for key in choice))
    rows = [
        [part, *(choice_text(choice.get(key)) for key in keys)] for part, choice in tuning.choices.items()
    ]
    return [
        f"## Choices of {escaped(label)}",
        markdown.table([["For", *map(str.capitalize, keys)], *rows], (0, 1)),
    ]


def board_page(board: Board, name: str, pictures: Mapping[str, str]) -> bytes:
    """`pictures` are the titles of the plots by their paths."""
    record = board.stored.record
    blocks = [f"# Leaderboard: {escaped(record.name)}{' (synthetic)' if record.synthetic else ''}"]
    if record.synthetic:
        blocks.append(SYNTHETIC_NOTE)
    blocks += [*_main_section(board, name), *_teams_section(board)]
    if board.scored:
        blocks += [block for one in board.track.breakdowns for block in _breakdown_section(board, one)]
        blocks += [
            block for variants in families(board.scored) for block in _variants_section(board, variants)
        ]
        blocks += ["## Plots", *(markdown.picture(title, path) for path, title in pictures.items())]
    for row in board.rows.values():
        blocks += _tuning_section(row.label, row.record.tuning) if row.record.tuning else []
    return markdown.page([*blocks, *published_section(record.edition), *_data_section(board)])
