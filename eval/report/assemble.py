"""The pages that `compare` and `evolve` write, from results that exist already."""

import hashlib
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from neatmp.eval.comparison import Comparison
from neatmp.eval.evidence import Evidence
from neatmp.eval.export import RESULT_FILES
from neatmp.eval.report import charts, overview, sweeps, video
from neatmp.eval.report.page import Block, Chapter, Chart, Fold, Grid, Page, Text, write_page
from neatmp.eval.report.scenarios import scenario_blocks
from neatmp.eval.text import figure, seeds_phrase
from neatmp.eval.verdict import against_paths_alone, counted, listed, verdict

PAGE = "report.html"
FIGURES = "figures"
MAX_WARNINGS = 50

_FITNESS = {
    "best so far": "best_so_far",
    "champion": "champion_fitness",
    "generation's best": "best_fitness",
    "generation's mean": "mean_fitness",
}


@dataclass(frozen=True)
class JudgedComparison:
    """One of an evolution's comparisons, whose first program is the winner."""

    name: str  # its folder in results/: the scenarios' role, and after an underscore the engine if it is a later one
    title: str
    comparison: Comparison
    verdict: Sequence[str]


def write_comparison_report(comparison: Comparison, evidence: Evidence, folder: Path) -> None:
    """Write `PAGE` and `FIGURES` beside the comparison's results."""
    first, *others = verdict(comparison)
    sections = [
        Chapter("Warnings", _warnings([*evidence.warnings, *comparison.warnings])),
        Chapter("Gains", [*overview.gains(comparison, ""), *map(Text, others)]),
        Chapter("Bitrate against stalling", video.trade_off(comparison)),
        Chapter("Sweep", sweeps.heat_maps(comparison, evidence.order) if comparison.sweep else []),
        Chapter("PS and CCA scores", sweeps.scores(comparison) if comparison.sweep else []),
        Chapter("Scenarios", scenario_blocks(comparison, evidence, "")),
        Chapter("Engines side by side", overview.engines([comparison, *filter(None, [evidence.repeated])], "")),
        Chapter("Reproducing this", _reproduction([comparison], {"comparison": comparison.seeds})),
    ]
    title = f"Comparison of {listed([program.label for program in comparison.programs])}"
    write_page(
        Page(title, [first], sections, RESULT_FILES, overview.gains_chart(comparison, "")), folder / PAGE, FIGURES
    )


def write_evolution_report(
    folder: Path,
    findings: Sequence[JudgedComparison],
    evidence: Mapping[str, Evidence],
    history: Sequence[Mapping[str, float]],
    settings: Mapping[str, object],
    seeds: Mapping[str, Sequence[int]],
    front: Sequence[Mapping[str, Any]] = (),
    sizes: Sequence[Mapping[str, Any]] = (),
) -> None:
    """Write `PAGE` into a run's folder. Scenarios that training never saw come first, as the better evidence."""
    groups: dict[str, list[JudgedComparison]] = {"test": [], "training": []}
    for finding in findings:
        groups[finding.name.partition("_")[0]].append(finding)
    findings = [finding for group in groups.values() for finding in group]
    comparisons = [finding.comparison for finding in findings]
    warnings = [text for each in findings for text in (*evidence[each.name].warnings, *each.comparison.warnings)]
    sections = [Chapter("Warnings", _warnings(warnings)), Chapter("Score against size", _sizes(sizes))]
    sections.append(Chapter("The trade-off", _front(front)))
    stem = comparisons[0].programs[0].label  # "winner" or "nearest"
    for role, group in groups.items():
        for finding in group:
            comparison, prefix = finding.comparison, f"{finding.name}-"
            sentences = [*finding.verdict, *against_paths_alone(comparison, 0, f"the {stem}")]
            blocks = [*overview.gains(comparison, prefix), *map(Text, sentences[finding is findings[0] :])]
            blocks += [] if finding is findings[0] else overview.gains_chart(comparison, prefix)
            blocks += scenario_blocks(comparison, evidence[finding.name], prefix)
            sections.append(Chapter(finding.title, blocks))
        if group:
            in_engines = [*(each.comparison for each in group), *filter(None, [evidence[role].repeated])]
            side_by_side = overview.engines(in_engines, f"{role}-")
            sections.append(Chapter(f"Engines side by side, on the {role} scenarios", side_by_side))
    chosen = [[key, _setting(value)] for key, value in settings.items() if value not in (None, [])]
    every_setting = Fold("Settings", [Grid("With the defaults filled in.", ["setting", "value"], chosen, "<<")])
    sections += [
        Chapter("Evolution", [_history(history)]),
        Chapter("Reproducing this", [*_reproduction(comparisons, seeds), every_setting]),
    ]
    lead = findings[0]
    where = "scenarios that it never saw" if groups["test"] else "fresh seeds of its training scenarios"
    sentence = f"On {where}, in {lead.comparison.engine}: {lead.verdict[0][0].lower()}{lead.verdict[0][1:]}"
    files = [f"{stem}.progmp", *[f"{stem}.genome"] * (not sizes), "history.csv", "run.json"]
    files += [f"results/{finding.name}/{name}" for finding in findings for name in ("summary.csv", "runs.csv")]
    title = f"The scheduler '{settings['name']}', after {counted(len(history), 'generation')}"
    opening = ["No candidate qualifies, so there is no winner."] * (stem != "winner")
    page = Page(title, [*opening, sentence], sections, files, overview.gains_chart(lead.comparison, f"{lead.name}-"))
    write_page(page, folder / PAGE, f"results/{FIGURES}")


def _warnings(warnings: Sequence[str]) -> list[Block]:
    unique = list(dict.fromkeys(warnings))
    blocks: list[Block] = [Text(warning, "warning") for warning in unique[:MAX_WARNINGS]]
    if len(unique) > MAX_WARNINGS:
        blocks.append(Text(f"results.json has the other {len(unique) - MAX_WARNINGS}."))
    return blocks if len(blocks) <= 4 else [*blocks[:3], Fold(f"{len(unique) - 3} more", blocks[3:])]


def _front(rows: Sequence[Mapping[str, Any]]) -> list[Block]:
    if not rows:
        return []
    field = list(rows[0])[1]
    caption = (
        "The programs that no other beats in both the required field and the score, on the training scenarios. "
        "They were picked on these seeds, so compare the one that you choose on others."
    )
    draw = partial(charts.trade_off, field, [row[field] for row in rows], [row["score"] for row in rows])
    return [Chart("front", caption, draw), _programs(rows)]


def _sizes(rows: Sequence[Mapping[str, Any]]) -> list[Block]:
    if not rows:
        return []
    caption = (
        "The best rule set, as the rule that is missed least is left out again and again, on the training scenarios. "
        "With no rule, a packet takes the lowest RTT. A hollow point misses the floor or a requirement. "
        "These scores come from few seeds, and the winner was chosen on more: compare a size before you prefer it."
    )
    draw = partial(charts.by_size, *([row[key] for row in rows] for key in ("rules", "score", "qualifies")))
    return [Chart("sizes", caption, draw), _programs(rows)]


def _programs(rows: Sequence[Mapping[str, Any]]) -> Grid:
    def cell(value: float) -> str:
        return str(value) if isinstance(value, int) else figure(value)

    header = list(rows[0])
    cells = [[row["scheduler"], *(cell(row[key]) for key in header[1:-1]), "yes" * row["qualifies"]] for row in rows]
    return Grid("", header, cells, "<" + ">" * (len(header) - 1))


def _history(history: Sequence[Mapping[str, float]]) -> Chart:
    fitness = {title: [row[key] for row in history] for title, key in _FITNESS.items()}
    generations, species = ([row[key] for row in history] for key in ("generation", "species"))
    caption = (
        "Fitness and species by generation. A fitness of 1 equals each scenario's reference. A generation's best is "
        "partly luck; its champion is scored again, on seeds that stay the same throughout."
    )
    return Chart("history", caption, partial(charts.by_generation, generations, fitness, species))


def _reproduction(comparisons: Sequence[Comparison], seeds: Mapping[str, Sequence[int]]) -> list[Block]:
    facts = [[stage, seeds_phrase(used)] for stage, used in seeds.items()]
    facts += [[f"{name} version", version] for name, version in comparisons[0].versions.items()]
    digests = {
        ("scheduler", program.label): hashlib.sha256(program.source.encode()).hexdigest()
        for each in comparisons
        for program in each.programs
        if not program.is_stock
    } | {("scenario", case.scenario.name): case.scenario.digest for each in comparisons for case in each.cases}
    caption = "A digest changes with a scheduler's text, and with whatever in a scenario can change a score."
    inputs = Grid(caption, ["input", "name", "digest"], [[*key, value[:16]] for key, value in digests.items()], "<<<")
    command = [Text(shlex.join(comparisons[0].command), "code")] if comparisons[0].command else []
    return [*command, Grid("", ["what", "value"], facts, "<<"), Fold("Inputs", [inputs])]


def _setting(value: object) -> str:
    return " ".join(map(str, value)) if isinstance(value, list) else str(value)
