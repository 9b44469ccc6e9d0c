"""The one table that a comparison leads with: the fields that matter for its workloads, across its scenarios."""

from neatmp.eval.comparison import Comparison, Overall
from neatmp.eval.table import gain_cells
from neatmp.eval.text import figure, format_table, wrap
from neatmp.eval.verdict import basis

WIDTH = 120
_MOST_FIELDS = 4  # of a workload's, so that a row fits on a line

_TITLES = {
    "goodput_mbps": "Mbit/s",
    "latency_p50_ms": "p50 ms",
    "latency_p95_ms": "p95 ms",
    "on_time_share": "on time",
    "extra_share": "extra",
}


def format_summary(comparison: Comparison) -> str:
    header, cells, align = summary_cells(comparison)
    opening = wrap(f"{basis(comparison)} {summary_caption(comparison)}")
    return "\n".join([*opening, "", *format_table(header, cells, align, WIDTH)])


def summary_caption(comparison: Comparison) -> str:
    caption = f"Gains are in score, against {comparison.programs[comparison.baseline].label}."
    if len(comparison.cases) > 1:
        caption += (
            " Across scenarios, gains, latencies and completion times are geometric means. +/- counts the scenarios"
            " that are clearly better and clearly worse."
        )
    for title, requirement in zip(_met_titles(comparison), comparison.requirements, strict=True):
        caption += f" '{title}' is for {requirement}."
    return caption


def summary_cells(comparison: Comparison) -> tuple[list[str], list[list[str]], str]:
    """A header, a row for each scheduler and path alone, and the columns' alignment."""
    fields, several = _fields(comparison), len(comparison.cases) > 1

    def cells(row: Overall) -> list[str]:
        met = [
            f"{row.met(number)}/{len(row.rows)}" if several else row.rows[0].assessments[number].verdict
            for number in range(len(comparison.requirements))
        ]
        counts = ["" if row.is_baseline else f"{row.standing.better}/{row.standing.worse}"] * several
        return [row.scheduler, *(figure(row.mean(name)) for name in fields), *met, *counts, *gain_cells(row)]

    header = ["scheduler", *(_TITLES.get(name, name) for name in fields), *_met_titles(comparison)]
    header += [*["+/-"] * several, "gain", "95% interval", ""]
    return header, list(map(cells, comparison.overall)), "<" + ">" * (len(header) - 2) + "<"


def _met_titles(comparison: Comparison) -> list[str]:
    count = len(comparison.requirements)
    return ["met"] if count == 1 else [f"met {number + 1}" for number in range(count)]


def _fields(comparison: Comparison) -> list[str]:
    """Goodput always, since some scores can be won by starving the connection."""
    fields = ["goodput_mbps"]
    kinds = {case.scenario.template.workload.fields for case in comparison.cases}
    for case in comparison.cases:
        setup = case.scenario.template
        fields += [name for name in setup.workload.fields if name != "on_time_share"][: _MOST_FIELDS // len(kinds) or 1]
        fields += ["latency_p95_ms"] * (case.objective.name == "latency")
        fields += ["on_time_share"] * (setup.workload.deadline_ns is not None)
        fields += ["extra_share"] * (case.objective.name == "traffic")
        fields += ["cost"] * any(path.cost for path in setup.paths)
    return list(
        dict.fromkeys([*fields, *comparison.shown, *(requirement.field for requirement in comparison.requirements)])
    )
