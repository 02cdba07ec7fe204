"""Draws a leaderboard's plots. Scores are in percent."""

import textwrap
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from callmark import metrics
from callmark.reports.drawing import add_legend, colour, house_style, marker, panels, png, short
from callmark.reports.entries import Entry
from callmark.reports.plots import MOST_PANELS, Plot, style_numbers
from callmark.reports.table import Board
from callmark.reports.variants import natural_order, setting_of

_PERCENT_RANGE = (-3, 103)
_MOST_CURVE_POINTS = 1000


def _styles(board: Board, plot: Plot) -> list[dict[str, Any]]:
    numbers = map(style_numbers(board).__getitem__, (entry.label for entry in plot.entries))
    return [{"color": colour(number), "marker": marker(number), "linestyle": ""} for number in numbers]


def _system_legend(figure: Figure, board: Board, plot: Plot) -> None:
    handles = [Line2D([], [], **style) for style in _styles(board, plot)]
    add_legend(figure, handles, [entry.label for entry in plot.entries])


def _name_ticks(axes: Axes, names: list[str], inches: float) -> None:
    texts = [short(name, 20) for name in names]
    is_crowded = 0.085 * max(map(len, texts)) * len(texts) > inches
    slant = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axes.set_xticks(range(len(texts)), texts, minor=False, **slant)
    axes.set_xlim(-0.5, len(texts) - 0.5)
    axes.grid(False, axis="x")


def _parts(board: Board, plot: Plot) -> Figure:
    scores, count = 100 * board.parts(), len(plot.entries)
    places = np.arange(scores.shape[1])
    figure, (axes,) = panels(1, 1, (min(1.5 + 0.55 * len(places), 13), 3.4))
    for place in places[::2]:
        axes.axvspan(place - 0.5, place + 0.5, color="#f4f4f4", linewidth=0, zorder=0)
    for index, (entry, style) in enumerate(zip(plot.entries, _styles(board, plot), strict=True)):
        shift = 0.7 * ((index + 0.5) / count - 0.5)
        axes.plot(places + shift, scores.loc[entry.label], markersize=5, **style)
    _name_ticks(axes, list(scores.columns), figure.get_figwidth() - 1)
    axes.set(ylim=_PERCENT_RANGE, ylabel="F (%)" if board.is_detection else "AP (%)")
    axes.set_xlabel("Subset" if board.is_detection else "Species")
    _system_legend(figure, board, plot)
    return figure


def _time(board: Board, plot: Plot) -> Figure:
    rows = board.table.set_index("system").loc[[entry.label for entry in plot.entries]]
    scores = 100 * rows[[board.headline + end for end in ("_low", "", "_high")]].to_numpy(float)
    figure, (axes,) = panels(1, 1, (7, 3.4))
    for seconds, (low, score, high), style in zip(rows["seconds"], scores, _styles(board, plot), strict=True):
        axes.plot([seconds] * 2, [low, high], color=style["color"], linewidth=1)
        axes.plot(seconds, score, **style)
    axes.set(xscale="log", xlim=(rows["seconds"].min() / 2, rows["seconds"].max() * 2), ylim=_PERCENT_RANGE)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())
    axes.set_xlabel("Seconds of one worker's time, without training on a training set")
    axes.set_ylabel(f"{board.titles[board.headline]} (%) with its 95% interval")
    _system_legend(figure, board, plot)
    return figure


def _curve_and_point(entry: Entry, part: str) -> tuple[metrics.PRCurve | None, metrics.Counts]:
    if entry.stored.record.track == "detection":
        return entry.event_scores[0].curves.get(part), entry.event_scores[0].event.subsets[part]
    species = entry.row_scores[0].species[part]
    return species.curve, species.at_threshold


def _curves(board: Board, plot: Plot) -> Figure:
    parts = list(board.parts().columns)[:MOST_PANELS]
    columns, styles = 4 if len(parts) <= 16 else 6, _styles(board, plot)
    figure, all_axes = panels(len(parts), columns, (2.2, 2.1) if len(parts) > 3 else (2.8, 3.0))
    for place, (axes, part) in enumerate(zip(all_axes, parts, strict=True)):
        for entry, style in zip(plot.entries, styles, strict=True):
            curve, point = _curve_and_point(entry, part)
            if curve is not None and len(curve.thresholds):
                # Of the points at one recall only the last, the most precise, counts towards AP.
                corners = np.flatnonzero(np.diff(curve.recall))
                corners = corners[:: 1 + len(corners) // _MOST_CURVE_POINTS]
                recall, precision = np.append(curve.recall[corners], 0), curve.precision[corners]
                axes.stairs(100 * precision[::-1], 100 * recall[::-1], baseline=None, color=style["color"])
            axes.plot(100 * point.recall, 100 * point.precision, markersize=4, **style)
        axes.set(xlim=_PERCENT_RANGE, ylim=_PERCENT_RANGE, xticks=[0, 50, 100], yticks=[0, 50, 100])
        axes.set_title(short(part if board.is_detection else f"species {part}", 26), y=1.0)
        axes.set_xlabel("Recall (%)" if place >= len(parts) - columns else "")
        axes.set_ylabel("" if place % columns else "Precision (%)")
    _system_legend(figure, board, plot)
    return figure


def _thresholds(board: Board, plot: Plot) -> Figure:
    levels, rows = np.linspace(0, 1, 51), board.stored.rows
    present = rows["present"].to_numpy(bool)
    species = [chosen for chosen in rows.groupby("species_id").indices.values() if present[chosen].any()]
    figure, all_axes = panels(len(plot.entries), 4, (3.0, 2.6))
    for axes, entry in zip(all_axes, plot.entries, strict=True):
        curves = [
            metrics.threshold_curve(present[chosen], values[chosen], levels)
            for values in entry.row_values
            for chosen in species
        ]
        means = 100 * np.mean([[(one.precision, one.recall) for one in curve] for curve in curves], axis=0)
        lines = [axes.plot(levels, means[:, index], color=colour(index))[0] for index in range(2)]
        lines.append(axes.axvline(metrics.ROW_THRESHOLD, color="grey", linestyle=":"))
        axes.set(ylim=_PERCENT_RANGE, xlabel="Threshold", title=textwrap.fill(short(entry.label, 56), 30))
    all_axes[0].set_ylabel("Mean over species (%)")
    add_legend(figure, lines, ["Precision (0 where nothing fires)", "Recall", "The table's threshold"])
    return figure


def _sweep(board: Board, plot: Plot) -> Figure:
    assert plot.sweep is not None
    key, table = plot.sweep.main_key, board.table.set_index("system")
    values, others = plot.sweep.values(key), [other for other in plot.sweep.keys if other != key]
    groups = {entry.label: tuple(setting_of(entry, other) for other in others) for entry in plot.entries}
    kinds = sorted(set(groups.values()), key=lambda group: [natural_order(value) for value in group])
    measures = [board.headline, "mean_f" if board.is_detection else "accuracy", "precision", "recall"]
    figure, all_axes = panels(4, 2, (4.4, 2.6))
    width = 0.8 / len(kinds)
    orders = np.array([kinds.index(group) for group in groups.values()])
    places = [values.index(setting_of(entry, key)) for entry in plot.entries] + (orders + 0.5) * width - 0.4
    for axes, measure in zip(all_axes, measures, strict=True):
        heights = 100 * table.loc[list(groups), measure]
        bars = axes.bar(places, heights, 0.92 * width, color=[colour(order) for order in orders])
        if len(values) * len(kinds) <= 20:
            axes.bar_label(bars, fmt="%.0f", fontsize=7)
        _name_ticks(axes, values, 3.8)
        axes.set(ylim=(0, 105), xlabel=short(key), ylabel=f"{board.titles[measure]} (%)")
    if others:
        labels = [" ".join(map("=".join, zip(others, kind, strict=True))) for kind in kinds]
        add_legend(figure, [Patch(color=colour(index)) for index in range(len(kinds))], labels)
    return figure


_DRAWERS: dict[str, Callable[[Board, Plot], Figure]] = {
    "parts": _parts,
    "time": _time,
    "curves": _curves,
    "thresholds": _thresholds,
    "sweep": _sweep,
}


def draw(board: Board, plot: Plot) -> bytes:
    record = board.stored.record
    with house_style():
        name = short(record.name, 30) + (" (synthetic)" if record.synthetic else "")
        return png(_DRAWERS[plot.kind](board, plot), f"{name}: {plot.title}")
