"""The part of a report for a sweep of DASH video: bitrate against stalling."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from neatmp.eval.comparison import Comparison
from neatmp.eval.report.canvas import COLOURS, GREY, colour, labels, panels
from neatmp.eval.report.page import Block, Chart, Grid
from neatmp.eval.trade_off import AXES, FIELDS, FRONT_CAPTION, Configuration, configurations, front_cells, front_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MAX_PANELS = 6
_MARKERS = "osD^v"


def trade_off(comparison: Comparison) -> list[Block]:
    if not (found := configurations(comparison)):
        return []
    ends = [f"{name}{end}" for name in FIELDS for end in ("", "_low", "_high")]
    data: list[list[object]] = [["scheduler", *found[0].settings, *ends, "on_front"]]
    for each in found:
        numbers = [number for name in FIELDS for number in astuple(each.fields[name])]
        data.append([each.scheduler, *each.settings.values(), *numbers, each.on_front])
    caption = (
        "A point is a scheduler with one value of each swept key of the workload, as a mean over the seeds, the "
        "scenarios and the other keys. Every panel has the same points, coloured by one key. The line joins the "
        "ringed points, which no other beats in both measures. Chance can decide between close points; the CSV file "
        "has 95% intervals."
    )
    return [
        Chart("trade-off", caption, partial(_draw, found), data),
        Grid(FRONT_CAPTION, *front_cells(front_of(found))),
    ]


def _draw(found: Sequence[Configuration]) -> Figure:
    columns = {key: [each.settings[key] for each in found] for key in found[0].settings}
    varied = [(key, values) for key, values in columns.items() if len(set(values)) > 1][: MAX_PANELS - 1]
    schedulers = [each.scheduler for each in found]
    shown: Mapping[str, Sequence[str]] = dict(
        varied + [("scheduler", schedulers)] * (len(set(schedulers)) > 1 or not varied)
    )
    figure, all_axes = panels(len(shown), 2, 2.1, above_in=0.42, between_in=0.55)
    points, front = (
        np.array([[each.fields[name].estimate for name in AXES] for each in part]) for part in (found, front_of(found))
    )
    for axes, (key, values) in zip(all_axes, shown.items(), strict=True):
        axes.plot(*front.T, "-o", color=GREY, linewidth=0.7, markersize=6.5, mfc="white", mec="black", mew=0.6)
        _scatter(axes, points, key, values)
        axes.set(xlabel="bitrate (Mbit/s)", ylabel="stalling MOS (5 is no stall)")
        axes.grid()
    return figure


def _scatter(axes: Axes, points: np.ndarray, key: str, values: Sequence[str]) -> None:
    """The legend names as many values as there are colours. Any others are grey."""
    kinds = list(dict.fromkeys(values))
    named = kinds[: len(COLOURS)]
    handles = [
        axes.plot(
            *points[np.equal(values, kind)].T, _MARKERS[index % len(_MARKERS)], color=colour(index), ms=3.4, mew=0
        )[0]
        for index, kind in enumerate(named)
    ]
    axes.plot(*points[~np.isin(values, named)].T, ".", color=GREY)
    names = [f" {name}" for name in labels(named, 22)]  # matplotlib hides a name that starts with an underscore
    fits = sum(len(name) + 4 for name in names) <= 52
    place: dict[str, Any] = (
        {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": len(names)} if fits else {"loc": "best"}
    )
    tight: dict[str, Any] = {
        "handletextpad": 0,
        "handlelength": 1,
        "columnspacing": 1,
        "borderpad": 0,
        "labelspacing": 0.2,
    }
    axes.legend(handles, names, title=labels([key])[0], fontsize=7 if fits else 6, markerscale=1.3, **place, **tight)
