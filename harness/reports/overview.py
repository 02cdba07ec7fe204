"""Systems by data sets, with a mean rank. It is made from the manifest, and so outlives the results."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from callmark.reports.board import Board
from callmark.reports.cells import NOTHING, ranked_value
from callmark.reports.manifest import Standing, Standings
from callmark.reports.rows import is_standard


def standings_of(board: Board) -> Standings | None:
    """What the overview needs of a board. A part of a data set, a shot curve or another variant has none."""
    record, ranked = board.stored.record, board.table.dropna(subset="rank")
    if ranked.empty or not is_standard(record) or record.anchor != "midpoint":
        return None
    rows = {
        line["system"]: Standing(
            rank=line["rank"],
            score=ranked_value(board, line),
            is_top=board.rank_column == board.headline.name and line["like_best"] is True,
            is_sweep_point=bool(board.rows[line["system"]].record.overrides),
            is_tuned=board.rows[line["system"]].record.tuning is not None,
            is_chosen_here=line["chosen_on_this_data"],
        )
        for line in ranked.to_dict("records")
    }
    return Standings(
        data=f"{record.name} {record.track}", metric=board.rank_title, synthetic=record.synthetic, rows=rows
    )


@dataclass(frozen=True)
class Overview:
    """`mean_ranks` has the systems in the table's order, with NaN where one has no mean rank.

    `shared` names the boards behind the mean, and `sweep_points_left_out` counts the rows that aren't shown.
    """

    boards: Mapping[str, Standings]
    mean_ranks: "pd.Series[float]"
    shared: list[str]
    sweep_points_left_out: int

    def mean_rank_text(self, system: str) -> str:
        return NOTHING if pd.isna(self.mean_ranks[system]) else f"{self.mean_ranks[system]:.2f}"

    @property
    def notes(self) -> list[str]:
        """Sentences that say how the table was made."""
        data_sets = {self.boards[name].data for name in self.shared}
        shared = ", ".join(self.shared)
        notes = {
            f"Mean ranks are over the data that the systems all ran: {shared}.": True,
            "Versions of one data set count as one.": len(data_sets) < len(self.shared),
            "Synthetic data is not in the mean.": len({one.synthetic for one in self.boards.values()}) > 1,
            "A system without a mean rank shares too little data with the others.": self.mean_ranks.hasnans,
            f"{self.sweep_points_left_out} row(s) with changed settings ran on one data set only, "
            "and are on its board alone.": self.sweep_points_left_out,
        }
        return [note for note, applies in notes.items() if applies]


def _shared_part(ranks: pd.DataFrame) -> pd.DataFrame:
    """The boards that every system ran. While there is none, the systems with the fewest boards step out."""
    while ranks.dropna(axis="columns").empty:
        counts = ranks.count(axis="columns")
        if counts.nunique() == 1:
            ranks = ranks.dropna(subset=[ranks.count().idxmax()])
        else:
            ranks = ranks[counts > counts.min()]
    return ranks.dropna(axis="columns")


def overview_of(boards: Mapping[str, Standings]) -> Overview | None:
    """None with fewer than two boards, where the table would say nothing new."""
    appearances = Counter(system for one in boards.values() for system in one.rows)
    lone = {
        system: row for one in boards.values() for system, row in one.rows.items() if appearances[system] == 1
    }
    # Sweeping or tuning on one data set must not shrink the data that all systems share to that one.
    left_out = {system for system, row in lone.items() if row.is_sweep_point}
    unranked = [system for system, row in lone.items() if row.is_tuned]
    boards = {name: one for name, one in sorted(boards.items()) if one.rows.keys() - left_out}
    if len(boards) < 2:
        return None
    ranks = pd.DataFrame(
        {
            name: {system: row.rank for system, row in one.rows.items() if system not in left_out}
            for name, one in boards.items()
        }
    )
    recorded = [name for name, one in boards.items() if not one.synthetic]
    counted = ranks[recorded or list(boards)].dropna(how="all")
    others = counted.drop(index=unranked, errors="ignore")
    shared = _shared_part(counted if others.empty else others)
    by_data_set = shared.rank().T.groupby([boards[name].data for name in shared.columns]).mean()
    means = by_data_set.mean().reindex(sorted(ranks.index)).sort_values(kind="stable")
    return Overview(boards, means, list(shared.columns), len(left_out))
