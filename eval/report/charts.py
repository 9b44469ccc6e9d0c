"""The kinds of figure, drawn from plain numbers."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from neatmp.eval.report.canvas import (
    BLUE,
    GREY,
    ORANGE,
    ROW_IN,
    WIDTH_IN,
    add_legend,
    colour,
    labels,
    name_rows,
    panels,
    width_in,
)
from neatmp.eval.statistics import Interval
from neatmp.eval.text import figure as figure_text
from neatmp.eval.text import gain

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Array = NDArray[np.float64]

_MAX_WRITTEN_CELLS = 400
_MAX_WRITES = 1000  # dots in a panel
_MAX_GAIN_PERCENT = 1000.0  # an axis ends here, so that one starved baseline doesn't flatten the rest
_VERDICT_COLOURS = {"better": BLUE, "worse": ORANGE, "no clear difference": GREY}


def gains(names: Sequence[str], series: Mapping[str, Sequence[Interval]], baseline: str) -> Figure:
    """Ratios with their intervals. One series is coloured by verdict; several are told apart by a legend."""
    rows, several = labels(names), len(series) > 1
    height_in = ROW_IN * (len(rows) + 0.5) * (1 + 0.3 * len(series))
    legend = labels(list(series)) if several else []
    figure, (axes,) = panels(1, 1, height_in, left_in=width_in(rows), above_in=0.05, legend=legend)
    handles = []
    for index, ratios in enumerate(series.values()):
        places = np.arange(len(rows)) + (index - (len(series) - 1) / 2) * 0.7 / len(series)
        ends = np.array([[each.low or each.estimate, each.estimate, each.high or each.estimate] for each in ratios])
        low, middle, high = (np.minimum(ends - 1, _MAX_GAIN_PERCENT / 100) * 100).T
        colours = [colour(index) if several else _VERDICT_COLOURS[each.verdict] for each in ratios]
        axes.hlines(places, low, high, colors=colours, linewidth=1.3)
        handles.append(axes.scatter(middle, places, s=16, c=colours, marker="osD^"[index % 4], linewidths=0, zorder=3))
    axes.axvline(0, color="black", linewidth=0.7)
    name_rows(axes, rows)
    axes.set_xlabel(f"gain in score against {labels([baseline])[0]} (%)")
    if several:
        add_legend(figure, handles, legend)
    return figure


def boxes(names: Sequence[str], measures: Mapping[str, Sequence[Sequence[float]]], colours: Sequence[str]) -> Figure:
    """A panel for each measure, with a box for each name that has values: quartiles, median and range."""
    rows, columns = labels(names), 4 if len(measures) != 6 else 3
    figure, all_axes = panels(len(measures), columns, ROW_IN * (len(rows) + 0.3), left_in=width_in(rows), below_in=0.26)
    titles = labels(list(measures), 22)
    for index, (axes, title, of_rows) in enumerate(zip(all_axes, titles, measures.values(), strict=True)):
        places = [place for place, values in enumerate(of_rows) if len(values)]
        least, low, median, high, most = np.array([np.quantile(of_rows[p], np.linspace(0, 1, 5)) for p in places]).T
        shades = [colours[place] for place in places]
        axes.hlines(places, least, most, colors=shades, linewidth=0.8)
        axes.hlines(places, low, high, colors=shades, linewidth=7)
        axes.vlines(median, np.subtract(places, 0.36), np.add(places, 0.36), colors="black", linewidth=0.9)
        if most.max() - least.min() <= 1e-3 * abs(most.max()):  # equal but for rounding, which isn't worth magnifying
            axes.set_xlim(*sorted((0, 1.2 * most.max() or 1)))
        name_rows(axes, rows, shown=index % columns == 0)
        axes.set_title(title)
    return figure


def distributions(names: Sequence[str], quantiles_ms: Sequence[Array], shares: Array, dashed: Sequence[bool]) -> Figure:
    """Cumulative distributions of latency."""
    from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

    legend = labels(names)
    figure, (axes,) = panels(1, 1, 1.5, above_in=0.05, legend=legend)
    handles = [
        axes.plot(np.maximum(values, 1e-3), shares, "--" if dash else "-", color=colour(index))[0]
        for index, (values, dash) in enumerate(zip(quantiles_ms, dashed, strict=True))
    ]
    axes.set(xscale="log", ylim=(0, 1.02), xlabel="latency, from write to in-order delivery (ms)", ylabel="share")
    low, high = axes.set_xlim(left=max(1e-3, 0.8 * min(values[1] for values in quantiles_ms)))  # not one early packet
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high < 3000 * low else (1,)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.grid()
    add_legend(figure, handles, legend)
    return figure


def over_time(
    times_s: Array,
    paths: Sequence[str],
    columns: Mapping[str, Mapping[str, Array]],
    capacities: Array,
    writes: Mapping[str, tuple[Array, Array]],
    deadline_ms: float | None,
) -> Figure:
    """A column for each scheduler, a row for each measure, and a line for each path. A row shares its scale.

    The first row also has the capacities. `writes` are each scheduler's times in s and latencies in ms, for a last row.
    """
    legend, count, end_s = labels(paths), len(columns), times_s[0] + times_s[-1]
    measures = [*next(iter(columns.values())), *["latency (ms)"] * bool(writes)]
    figure, all_axes = panels(len(measures) * count, count, 0.85, above_in=0.05, below_in=0.1, legend=legend)
    _add_margins(figure, above_in=0.15, below_in=0.28)
    handles = []
    for row, measure in enumerate(measures):
        in_row = all_axes[row * count : (row + 1) * count]
        for axes, (name, column) in zip(in_row, columns.items(), strict=True):
            if measure in column:
                handles = [axes.plot(times_s, line, color=colour(path))[0] for path, line in enumerate(column[measure])]
            elif name in writes:
                _draw_writes(axes, *writes[name], end_s, deadline_ms)
            for path, line in enumerate(capacities if row == 0 else ()):
                axes.plot(times_s, line, ":", color=colour(path), linewidth=0.8)
        top = max(0.0, *(float(axes.dataLim.y1) for axes in in_row))
        for place, (axes, title) in enumerate(zip(in_row, labels(list(columns)), strict=True)):
            axes.set(xlim=(0, end_s), ylim=(0, 1.05 * top or 1))
            axes.set(title="" if row else title, ylabel="" if place else measure)
            axes.set_xlabel("time (s)" if row == len(measures) - 1 else "")
            axes.tick_params(labelleft=not place, labelbottom=row == len(measures) - 1)
            axes.grid(axis="y")
    add_legend(figure, handles, legend)
    return figure


def _draw_writes(axes: Axes, written_s: Array, latency_ms: Array, end_s: float, deadline_ms: float | None) -> None:
    """Of very many writes, the latest of each few in a row."""
    count = int(np.searchsorted(written_s, end_s))
    firsts = np.arange(0, count, max(1, -(-count // _MAX_WRITES)))
    written_s, latency_ms = written_s[firsts], np.maximum.reduceat(latency_ms[:count], firsts)
    is_late = latency_ms > (deadline_ms or np.inf)
    for chosen, shade in ((~is_late, GREY), (is_late, ORANGE)):
        axes.plot(written_s[chosen], latency_ms[chosen], ".", color=shade, markersize=1.5)
    if deadline_ms:
        axes.axhline(deadline_ms, color="black", linewidth=0.6)


def _add_margins(figure: Figure, above_in: float, below_in: float) -> None:
    """Make the figure taller, and keep the panels' size."""
    old_in = figure.get_figheight()
    new_in = old_in + above_in + below_in
    figure.set_figheight(new_in)
    for axes in figure.axes:
        left, bottom, width, height = axes.get_position().bounds
        axes.set_position((left, (bottom * old_in + below_in) / new_in, width, height * old_in / new_in))


def by_generation(generations: Sequence[float], fitness: Mapping[str, Sequence[float]], species: ArrayLike) -> Figure:
    from matplotlib.ticker import MaxNLocator

    figure, (left, right) = panels(2, 2, 1.6, above_in=0.05, between_in=0.65, legend=list(fitness))
    marker = "." if len(generations) < 30 else ""
    handles = [
        left.plot(generations, values, color=colour(index), marker=marker, zorder=10 - index)[0]
        for index, values in enumerate(fitness.values())
    ]
    left.axhline(1, color="black", linewidth=0.7)
    right.plot(generations, species, color="black", marker=marker, drawstyle="steps-mid")
    right.set_ylim(0, 1.1 * np.max(np.asarray(species)) + 0.5)
    right.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    for axes, label in ((left, "fitness"), (right, "species")):
        axes.set(xlabel="generation", ylabel=label)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10], min_n_ticks=1))
        axes.grid(axis="y")
    add_legend(figure, handles, list(fitness))
    return figure


def trade_off(field: str, values: Sequence[float], scores: Sequence[float]) -> Figure:
    figure, [axes] = panels(1, 1, 2.0, above_in=0.1)
    axes.plot(values, scores, color=colour(0), marker="o")
    for number, place in enumerate(zip(values, scores, strict=True), 1):
        axes.annotate(str(number), place, xytext=(4, 4), textcoords="offset points")
    axes.set(xlabel=field, ylabel="score / the reference's")
    axes.margins(0.12)
    axes.grid()
    return figure


def by_size(rules: Sequence[int], scores: Sequence[float], qualifying: Sequence[bool]) -> Figure:
    figure, [axes] = panels(1, 1, 2.0, above_in=0.1)
    axes.plot(rules, scores, color=colour(0))
    axes.scatter(
        rules, scores, c=[colour(0) if each else "white" for each in qualifying], edgecolors=colour(0), zorder=3
    )
    axes.axhline(1, color="black", linewidth=0.7)
    axes.set(xlabel="rules", ylabel="score / the reference's", xticks=rules)
    axes.margins(0.08)
    axes.grid()
    return figure


def heat_maps(
    maps: Mapping[str, Array],
    row_names: Sequence[str],
    column_names: Sequence[str],
    unit: str,
    *,
    ratios: bool = False,
    axis_names: tuple[str, str] = ("", ""),
) -> Figure:
    """Titled maps on one colour scale. Ratios are shown as gains, with a scale that treats 2 and 1/2 alike."""
    from matplotlib.colors import Normalize

    rows, columns = labels(row_names), labels(column_names, 24)
    row_axis, column_axis = (labels([name], 40)[0] for name in axis_names)
    left_in = width_in(rows) + 0.2 * bool(row_axis)
    across = 1 if len(columns) > 8 else min(len(maps), 2 if len(columns) > 3 else 3)
    room_in = WIDTH_IN - left_in - 0.95 - 0.15 * (across - 1)
    cell_in = min(room_in / across / len(columns), 1.2)
    upright = width_in(columns) - 0.15 > cell_in
    figure, all_axes = panels(
        len(maps),
        across,
        max(0.2 * len(rows), 0.9),
        left_in=left_in,
        right_in=0.95 + room_in - cell_in * across * len(columns),
        between_in=0.15,
        below_in=(width_in(columns) if upright else 0.22) + 0.18 * bool(column_axis),
    )
    shades = np.array([np.log(values) if ratios else values for values in maps.values()])
    reach = float(np.clip(np.nanmax(np.abs(shades)), 0.05, np.log(4)))
    scale = Normalize(-reach, reach) if ratios else Normalize(np.nanmin(shades), np.nanmax(shades) + 1e-9)
    write: Callable[[float], str] = (lambda shade: gain(np.exp(shade))) if ratios else figure_text
    for index, (axes, title, values) in enumerate(zip(all_axes, labels(list(maps), 26), shades, strict=True)):
        mesh = axes.pcolormesh(np.ma.masked_invalid(values), cmap="RdBu" if ratios else "viridis", norm=scale)
        axes.set(ylim=(len(rows), 0), title=title, xlabel=column_axis, ylabel="" if index % across else row_axis)
        axes.set_xticks(np.arange(len(columns)) + 0.5, columns, rotation=90 * upright)
        shown = [] if index % across else rows
        axes.set_yticks(np.arange(len(shown)) + 0.5, shown)
        axes.tick_params(length=0)
        axes.spines[:].set_visible(False)
        if shades.size <= _MAX_WRITTEN_CELLS and cell_in > 0.33:
            _write_cells(axes, values, mesh.to_rgba(values), write)
    place = all_axes[across - 1].get_position()
    bar_height = min(place.height, 2 / figure.get_figheight())
    bar = figure.colorbar(mesh, figure.add_axes((place.x1 + 0.015, place.y1 - bar_height, 0.015, bar_height)))
    ticks = np.linspace(scale.vmin or 0, scale.vmax or 0, 3).tolist()
    bar.set_ticks(ticks, labels=list(map(write, ticks)))
    bar.set_label(unit)
    return figure


def _write_cells(axes: Axes, values: Array, backgrounds: Array, write: Callable[[float], str]) -> None:
    for row, column in np.argwhere(np.isfinite(values)):
        ink = "black" if backgrounds[row, column, :3] @ (0.3, 0.6, 0.1) > 0.5 else "white"
        axes.text(column + 0.5, row + 0.5, write(values[row, column]), ha="center", va="center", size=7, color=ink)
