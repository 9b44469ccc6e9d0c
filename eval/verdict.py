"""What a comparison shows, in words. Tables, reports and evolutions all take their verdicts from here."""

from collections.abc import Sequence

from neatmp._objectives import NEEDS
from neatmp._program import Program
from neatmp.eval.comparison import Comparison
from neatmp.eval.statistics import FEWEST_SCENARIOS, Interval, Standing, paired_ratio, standing
from neatmp.eval.text import figure, gain, seeds_phrase
from neatmp.eval.training import is_learned, is_tuned

_MAX_NAMED = 4
# The field behind each objective. The others are shown by their goodput.
SCORED = NEEDS | {"latency": "latency_p95_ms", "cost": "cost", "traffic": "extra_share"}
_PREDICATES = {
    "better": "is better than",
    "worse": "is worse than",
    "mostly better": "is better on most scenarios than",
    "mostly worse": "is worse on most scenarios than",
    "mixed": "differs by scenario from",
    "no clear difference": "shows no clear difference from",
}


def ranking(comparison: Comparison) -> list[int]:
    """The programs other than the baseline, best first."""
    others = [index for index in range(len(comparison.programs)) if index != comparison.baseline]
    return sorted(others, key=lambda index: -comparison.overall[index].ratio.estimate)


def standing_between(comparison: Comparison, ours: str, theirs: str) -> Standing:
    scores = [{row.scheduler: row.scores for row in rows} for rows in comparison.rows]
    return standing([(of_case[ours], of_case[theirs]) for of_case in scores])


def gain_phrase(ratio: Interval) -> str:
    if ratio.low is None or ratio.high is None:
        return gain(ratio.estimate)
    return f"{gain(ratio.estimate)} ({gain(ratio.low)} to {gain(ratio.high)})"


def listed(names: Sequence[str]) -> str:
    if len(names) > _MAX_NAMED:
        names = [*names[: _MAX_NAMED - 1], f"{len(names) - _MAX_NAMED + 1} others"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def basis(comparison: Comparison) -> str:
    objectives, cases = list(dict.fromkeys(case.objective.name for case in comparison.cases)), comparison.cases
    scenarios = cases[0].scenario.name if len(cases) == 1 else counted(len(cases), "scenario")
    return (
        f"Engine {comparison.engine}, {scenarios}, {seeds_phrase(comparison.seeds)}, scored by {listed(objectives)}. "
        "Ranges are 95% confidence intervals"
        + (", which hold for these scenarios only." if 1 < len(cases) < FEWEST_SCENARIOS else ".")
    )


def as_rival(program: Program) -> str:
    """Its label, and whether a gain over it is one over its best."""
    if is_tuned(program.source):
        return f"{program.label} (tuned)"
    if is_learned(program.source):
        return f"{program.label} (learned)"
    return f"{program.label} ({'not tuned' if program.defaults or program.constants else 'no constants to tune'})"


def headline(comparison: Comparison, index: int, name: str) -> str:
    """One program against the baseline, in one sentence."""
    result, rival = comparison.overall[index].standing, as_rival(comparison.programs[comparison.baseline])
    if len(comparison.seeds) == 1 and result.ratio.low is None:
        return f"{name} scores {gain_phrase(result.ratio)} against {rival}, but one seed cannot tell that from chance."
    sentence = f"{name} {_PREDICATES[result.verdict]} {rival}: {gain_phrase(result.ratio)} in score"
    if result.scenarios > 1 and (result.better or result.worse):
        sentence += f", clearly better on {result.better} and worse on {result.worse} of {result.scenarios} scenarios"
    return f"{sentence}."


def verdict(comparison: Comparison) -> list[str]:
    """The first sentence is the verdict, and the others qualify it."""
    order, programs = ranking(comparison), comparison.programs
    best = max([comparison.baseline, *order], key=lambda index: comparison.overall[index].ratio.estimate)
    if order:
        name = programs[order[0]].label + ", the best of the others," * (len(order) > 1 and best == comparison.baseline)
        sentences = [headline(comparison, order[0], name)]
    else:
        sentences = [f"{programs[best].label} is the only scheduler."]
    if best != comparison.baseline and len(order) > 1 and len(comparison.seeds) > 1:
        lead = standing_between(comparison, programs[best].label, programs[order[1]].label)
        runner_up = as_rival(programs[order[1]])
        sentences.append(f"It {_PREDICATES[lead.verdict]} the runner-up, {runner_up}: {gain_phrase(lead.ratio)}.")
    return [
        *sentences,
        *_below_floor(comparison, best),
        *_requirements(comparison),
        *against_paths_alone(comparison, best, programs[best].label),
    ]


def against_paths_alone(comparison: Comparison, index: int, name: str) -> list[str]:
    """Where one program is worth less than using a single path."""
    beaten = []
    for rows in comparison.rows:
        if alone := [row for row in rows if row.path is not None]:
            best = max(alone, key=lambda row: row.score.estimate)
            if paired_ratio(rows[index].scores, best.scores).verdict == "worse":
                field = SCORED.get(best.case.objective.digest, "goodput_mbps")
                figures = " against ".join(figure(row.mean(field)) for row in (best, rows[index]))
                beaten.append(f"{best.scheduler} on {best.case.scenario.name} ({field} {figures})")
    if len(beaten) > 1:
        where = f"{len(beaten)} of {len(comparison.rows)} scenarios"
        return [f"A single path scores clearly higher than {name} on {where}, such as {beaten[0]}."]
    return [f"A single path scores clearly higher than {name}: {place}." for place in beaten]


def _below_floor(comparison: Comparison, index: int) -> list[str]:
    below = [rows[index] for rows in comparison.rows if rows[index].below_floor]
    if not below:
        return []
    worst = min(below, key=lambda row: row.goodput_share or 0)
    return [
        f"Mind the goodput: {worst.scheduler} delivers less than {comparison.floor:.0%} of the baseline's on "
        f"{counted(len(below), 'scenario')}, and only {worst.goodput_share:.0%} on {worst.case.scenario.name}."
    ]


def _requirements(comparison: Comparison) -> list[str]:
    sentences = []
    for number, requirement in enumerate(comparison.requirements):
        schedulers = comparison.overall[: len(comparison.programs)]
        meeting = [row.scheduler for row in schedulers if row.met(number) == len(comparison.cases)]
        if meeting:
            sentences.append(f"{requirement} is met on every scenario by {listed(meeting)}.")
        else:
            sentences.append(f"No scheduler is shown to meet {requirement} on every scenario.")
    return sentences
