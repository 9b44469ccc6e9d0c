"""The part of a report for each scenario: its table, box plots, latency distributions and subflows over time."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from neatmp._engines import Job, Runner, missing
from neatmp._errors import RunError
from neatmp.eval.comparison import Comparison, Row, entrants
from neatmp.eval.recording import read_course, recorded, short_enough
from neatmp.eval.report import charts
from neatmp.eval.report.canvas import BLUE, GREY
from neatmp.eval.report.overview import MAX_SCHEDULERS
from neatmp.eval.report.page import Block, Chart, Fold, Table, Text, slug
from neatmp.eval.report.verdict import gain_phrase
from neatmp.eval.table import gain_cells, requirement_cells
from neatmp.eval.text import figure, seeds_phrase

MAX_DRAWN = 4  # scenarios with figures
MAX_TABLE_ROWS = 1000  # in all the scenarios' tables
MAX_CROSS_FLOWS = 4
MAX_CURVES = 6  # schedulers with a latency distribution
MAX_LOGGED = 3
FAST_LATENCY_SEEDS = 5  # the other engines run one

_SHARES = np.unique(np.round([*np.linspace(0, 1, 101), 0.995, 0.999], 3))
_THESIS = {"T (Mbit/s)": "total_mbps", "d (ms)": "delay_ms", "J": "fairness", "value": "value"}
_COLUMNS = {
    "goodput (Mbit/s)": "goodput_mbps",
    **_THESIS,
    "p95 (ms)": "latency_p95_ms",
    "on time": "on_time_share",
    "cost": "cost",
}


def box_chart(name: str, rows: Sequence[Row]) -> Chart:
    """T, d, J and value, then the goodput of the connection, of each subflow and of each cross flow."""
    measures = {title: [[getattr(run, key) for run in row.runs] for row in rows] for title, key in _THESIS.items()}
    measures["goodput (Mbit/s)"] = [[run.goodput_mbps for run in row.runs] for row in rows]
    for path in rows[0].case.scenario.path_names:
        measures[f"path {path}"] = [
            [each.goodput_mbps for run in row.runs for each in run.paths if each.name == path] for row in rows
        ]
    for flow in range(min(len(rows[0].runs[0].cross_mbps), MAX_CROSS_FLOWS)):
        measures[f"cross flow {flow + 1}"] = [[run.cross_mbps[flow] for run in row.runs] for row in rows]
    if len(measures) % 4:
        measures["p95 latency (ms)"] = [[run.latency_p95_ms for run in row.runs] for row in rows]
    colours = [GREY if row.path else "#e69f00" if row.is_baseline else BLUE for row in rows]
    caption = (
        f"Median, quartiles and range over {seeds_phrase([run.seed for run in rows[0].runs])}; the baseline is orange. "
        "T is all flows' goodput, d the one-way delay, J Jain's fairness, and value T / d x J. "
        "Paths and cross flows show their goodput in Mbit/s, a path's with duplicates."
    )
    return Chart(name, caption, partial(charts.boxes, [row.scheduler for row in rows], measures, colours))


@dataclass(frozen=True)
class ScenarioParts:
    comparison: Comparison
    order: Sequence[int]  # the programs, the most interesting first
    prefix: str
    runner: Runner | None  # a local one, for the few runs that are repeated with samples or a log; None for no repeats

    def blocks(self) -> list[Block]:
        all_rows, featured = self.comparison.rows, self.order[0]
        by_gain = sorted(range(len(all_rows)), key=lambda index: all_rows[index][featured].ratio.estimate)
        drawn = {by_gain[round(place)] for place in np.linspace(0, len(all_rows) - 1, MAX_DRAWN)}
        others = [index for index in range(len(all_rows)) if index not in drawn]
        shown = sorted(drawn) + others[: max(0, MAX_TABLE_ROWS // len(all_rows[0]) - len(drawn))]
        blocks: list[Block] = []
        if others:
            name = self.comparison.programs[featured].label
            blocks.append(
                Text(
                    f"The first {len(drawn)} have figures: the worst and the best scenario for {name}, and two between."
                    " For another one's figures, compare on it alone."
                )
            )
        for index in shown:
            rows = all_rows[index]
            title = rows[0].case.scenario.name
            if not rows[featured].is_baseline:
                title += f": {rows[featured].scheduler} {gain_phrase(rows[featured].ratio)}"
            parts = _tables(rows) + (self._figures(index) if index in drawn else [])
            blocks.append(Fold(title, parts, is_open=index in drawn))
        if len(shown) < len(all_rows):
            blocks.append(Text(f"summary.csv has the other {len(all_rows) - len(shown)} scenarios."))
        return blocks

    def _figures(self, index: int) -> list[Block]:
        comparison, rows = self.comparison, self.comparison.rows[index]
        name = f"{self.prefix}{index + 1}-{slug(rows[0].case.scenario.name)}"
        boxed = [rows[place] for place in self._leading(MAX_SCHEDULERS)] + list(rows[len(comparison.programs) :])
        blocks: list[Block] = [box_chart(f"{name}-boxes", boxed)]
        if self.runner:
            engine = "fast" if missing(comparison.engine) else comparison.engine  # a cluster may have what we lack
            blocks += self._latency(self.runner, engine, rows, f"{name}-latency")
            try:
                blocks += self._course(self.runner, engine, rows, f"{name}-subflows")
            except RunError as error:  # a log can overflow the kernel's buffer or a small temporary folder
                blocks.append(Text(f"There are no time series: {str(error).splitlines()[0]}", "warning"))
        return blocks

    def _leading(self, count: int, with_stock: bool = True) -> list[int]:
        """The most interesting programs and the baseline, in the order in which they were given."""
        places = dict.fromkeys([self.order[0], self.comparison.baseline, *self.order])
        return sorted([place for place in places if with_stock or not self.comparison.programs[place].is_stock][:count])

    def _latency(self, runner: Runner, engine: str, rows: Sequence[Row], name: str) -> list[Block]:
        programs = self.comparison.programs
        seeds = self.comparison.seeds[: FAST_LATENCY_SEEDS if engine == "fast" else 1]
        places = self._leading(MAX_CURVES, engine == "mininet") + list(range(len(programs), len(rows)))
        all_entrants = entrants(rows[0].case, programs, alone=True)
        jobs = [Job(engine, *all_entrants[place], seed, keep_samples=True) for place in places for seed in seeds]
        results, curves = iter(runner.run(jobs)), {}
        for place in places:
            samples = [run.samples.latency_ms for run in (next(results) for _ in seeds) if run.samples]
            if sum(map(len, samples)):
                curves[rows[place]] = np.quantile(np.concatenate(samples), _SHARES)
        if not curves:
            return []
        names, dashed = [row.scheduler for row in curves], [row.path is not None for row in curves]
        data = [["scheduler", "share", "latency_ms"]] + [
            [row.scheduler, *point] for row, values in curves.items() for point in zip(_SHARES, values, strict=True)
        ]
        caption = (
            f"Latency of every packet or object, {seeds_phrase(seeds)} in {engine}. "
            "Data still undelivered at the end counts with its age."
        )
        if rows[0].case.scenario.template.workload.type == "bulk":
            caption += " A bulk flow's latency is mostly its wait in the full send buffer."
        return [
            Chart(name, caption, partial(charts.distributions, names, list(curves.values()), _SHARES, dashed), data)
        ]

    def _course(self, runner: Runner, engine: str, rows: Sequence[Row], name: str) -> list[Block]:
        places, seed = self._leading(MAX_LOGGED, with_stock=False), self.comparison.seeds[0]
        if not places:
            return [Text("The kernel's own scheduler keeps no log, so there are no time series.")]
        whole = rows[0].case.scenario
        scenario = short_enough(whole, [rows[place].runs[0] for place in places])
        paths, duration_ns = scenario.path_names, scenario.template.duration_ns
        columns = {}
        data: list[list[object]] = [["scheduler", "path", "time_s", "pushed_mbps", "rtt_ms", "cwnd_segments"]]
        for program in (self.comparison.programs[place] for place in places):
            with recorded(runner, Job(engine, scenario, program, seed)) as log, log.open("rb") as lines:
                course = read_course(lines, paths, duration_ns)
            measures = {"rate (Mbit/s)": course.pushed_mbps, "RTT (ms)": course.rtt_ms, "cwnd": course.cwnd_segments}
            columns[program.label] = measures
            for row, path in enumerate(paths):
                points = np.round([course.times_s, *(values[row] for values in measures.values())], 6).T
                data += [[program.label, path, *(None if np.isnan(x) else x for x in each)] for each in points]
        caption = (
            f"Each subflow in the scheduler's log of seed {seed} in {engine}: the rate at which data was pushed to it, "
            "its smoothed RTT and its congestion window in segments."
        )
        if scenario is not whole:
            caption += f" Only the first {duration_ns / 1e9:g} s were logged."
        return [Chart(name, caption, partial(charts.over_time, course.times_s, paths, columns), data)]


def _tables(rows: Sequence[Row]) -> list[Block]:
    columns = {title: key for title, key in _COLUMNS.items() if any(row.mean(key) for row in rows)}
    cells = [
        [row.scheduler, figure(row.score.estimate), *gain_cells(row), *(figure(row.mean(k)) for k in columns.values())]
        for row in rows
    ]
    header = ["scheduler", "score", "gain", "95% interval", "verdict", *columns]
    caption = f"Means over the seeds. The objective is {rows[0].case.objective.name}."
    blocks: list[Block] = [Table(caption, header, cells, "<>>><" + ">" * len(columns))]
    for index in range(len(rows[0].assessments)):
        header, *cells = requirement_cells(rows, index)
        blocks.append(Table("A requirement is met if its whole interval meets it.", header, cells, "<>>><"))
    return blocks
