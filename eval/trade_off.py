"""Bitrate against stalling in a sweep of DASH video, and the configurations that no other beats in both.

A configuration is a scheduler and a value of each swept key of the workload. All else is the network, and averaged.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from neatmp.eval.comparison import Comparison, Row
from neatmp.eval.statistics import FEWEST_SCENARIOS, Interval, mean_interval
from neatmp.eval.summary import WIDTH
from neatmp.eval.text import figure, format_table, wrap

AXES = ("bitrate_mbps", "stall_mos")  # more is better in both
FIELDS = (*AXES, "stall_ms", "qoe")
FRONT_CAPTION = "The configurations that no other beats in both bitrate_mbps and stall_mos, as means over the networks."

_PREFIX = "workload."
_MAX_PRINTED = 20


@dataclass(frozen=True)
class Configuration:
    scheduler: str
    settings: Mapping[str, str]  # by the workload's key
    fields: Mapping[str, Interval]
    on_front: bool


def configurations(comparison: Comparison) -> list[Configuration]:
    """In the sweep's order. There are none without a sweep, or without DASH video."""
    keys = [key for key in comparison.sweep if key.startswith(_PREFIX)]
    groups: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for rows in comparison.rows if comparison.sweep else ():
        for row in rows:
            if row.path is None and row.runs[0].own.keys() >= set(FIELDS):
                groups[row.scheduler, *(row.case.sweep[key] for key in keys)].append(row)
    names = [key.removeprefix(_PREFIX) for key in keys]
    fields = [{name: _mean(rows, name) for name in FIELDS} for rows in groups.values()]
    front = undominated([[each[name].estimate for name in AXES] for each in fields])
    return [
        Configuration(scheduler, dict(zip(names, values, strict=True)), own, on_front)
        for (scheduler, *values), own, on_front in zip(groups, fields, front, strict=True)
    ]


def undominated(points: Sequence[Sequence[float]]) -> list[bool]:
    """For each point, whether no other is as high in every coordinate and higher in one."""
    array = np.round(points, 9)  # rounding errors decide nothing
    return [not ((array >= point).all(axis=1) & (array > point).any(axis=1)).any() for point in array]


def front_of(found: Sequence[Configuration]) -> list[Configuration]:
    """From the lowest bitrate to the highest."""
    return sorted((each for each in found if each.on_front), key=lambda each: each.fields[AXES[0]].estimate)


def front_cells(front: Sequence[Configuration]) -> tuple[list[str], list[list[str]], str]:
    """A header, a numbered row for each, and the columns' alignment."""
    keys = list(front[0].settings)
    cells = [
        [str(number), each.scheduler, *each.settings.values(), *(figure(each.fields[name].estimate) for name in FIELDS)]
        for number, each in enumerate(front, 1)
    ]
    return ["", "scheduler", *keys, *FIELDS], cells, ">" + "<" * (1 + len(keys)) + ">" * len(FIELDS)


def format_front(comparison: Comparison) -> str:
    if not (front := front_of(configurations(comparison))):
        return ""
    header, cells, align = front_cells(front)
    rest = [f"The report has the other {len(cells) - _MAX_PRINTED}."] * (len(cells) > _MAX_PRINTED)
    return "\n".join([*wrap(FRONT_CAPTION), "", *format_table(header, cells[:_MAX_PRINTED], align, WIDTH), *rest])


def _mean(rows: Sequence[Row], name: str) -> Interval:
    """As for gains, the interval is across the networks if there are enough, and else across the seeds."""
    values = np.array([[run.own[name] for run in row.runs] for row in rows])
    return mean_interval(values.mean(axis=1 if len(rows) >= FEWEST_SCENARIOS else 0))
