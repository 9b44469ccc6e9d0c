"""The winner against its pool, on seeds that played no part in choosing it, and what that shows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from neatmp._comparison_result import ComparisonResult
from neatmp._engines import find_engine
from neatmp._errors import InputError
from neatmp._evolution.checkpoint import Checkpoint
from neatmp._evolution.fitness import Runs, ScoredRun, best_of, choose_references
from neatmp._evolution.plan import Plan
from neatmp._evolution.seeds import seeds_of
from neatmp._program import STOCK, Program, load_scheduler
from neatmp._progress import progress_bar
from neatmp.eval import Case, Comparison, Training, compare, count_runs
from neatmp.eval.text import gain
from neatmp.eval.verdict import gain_phrase, headline, standing_between

MAX_KERNEL_SEEDS = 10
MAX_MISSES_SHOWN = 5
MODEL = "linux_model"
ONLOOKERS = ("universal", MODEL)  # in every table of an evolution
LEAST_USEFUL_GAIN = 1.005


@dataclass(frozen=True, repr=False)
class Trial(ComparisonResult):
    """A winner against its rivals, on seeds that played no part in choosing it. It is a `ComparisonResult` too.

    Attributes:
        name: "training" or "test", followed by "_mininet" or "_tunnel" in a validation.
        fitness: By scheduler, its score over the reference's, before any penalty. The first is "winner",
            or "nearest" if no candidate qualified.
        best_member: The best of the rivals, which is the baseline.
        ratio: The winner's fitness over that rival's.
        misses: Where the winner misses the floor or a requirement.
        verdict: What the trial shows, in sentences.
    """

    name: str
    fitness: dict[str, float]
    best_member: str
    ratio: float
    misses: list[str]

    @property
    def title(self) -> str:
        return f"{self.name.partition('_')[0].capitalize()} scenarios, in {self._comparison.engine}"

    def __str__(self) -> str:
        return "\n".join([self.title, "=" * len(self.title), super().__str__()])


class Trials:
    def __init__(self, plan: Plan, checkpoint: Checkpoint) -> None:
        self._plan, self._checkpoint = plan, checkpoint

    def run(self, winner: Program) -> Iterator[Trial]:
        plan = self._plan
        panel = plan.schedule.report()
        cases = [plan.goal.cases[index] for index in panel]
        fixed = [self._checkpoint.references[index] for index in panel]
        stages: list[tuple[str, str, Sequence[Case], range, list[int] | None]] = [
            ("training", plan.final_engine, cases, seeds_of(panel), fixed)
        ]
        if plan.test_cases:
            stages.append(("test", plan.test_engine, plan.test_cases, plan.schedule.test(), None))
        listed = {each.label for each in plan.rivals}
        programs, simulated = [winner, *plan.rivals, *(each for each in plan.onlookers if each.label not in listed)], []
        for name, engine, of_stage, seeds, references in stages:
            simulated.append(self._trial(name, engine, of_stage, programs, seeds, references))
            yield simulated[-1]
        if kernel := plan.config.validate_in:
            if find_engine(kernel).has_stock_scheduler:  # which then takes the place of its model
                needed = [*plan.rivals, *plan.goal.anchors]
                programs = [
                    *(each for each in programs if each.label != MODEL or each in needed),
                    load_scheduler(STOCK),
                ]
            for (name, _, of_stage, seeds, references), before in zip(stages, simulated, strict=True):
                trial = self._trial(name, kernel, of_stage, programs, seeds[:MAX_KERNEL_SEEDS], references)
                yield replace(trial, name=f"{name}_{kernel}", verdict=trial.verdict + carry_over(before, trial))

    def _trial(
        self,
        name: str,
        engine: str,
        cases: Sequence[Case],
        programs: Sequence[Program],
        seeds: range,
        references: Sequence[int] | None,
    ) -> Trial:
        plan = self._plan
        try:
            comparison = self._compare(name, engine, cases, programs, seeds, alone=True)
        except InputError as error:  # evolution never showed a user's objective a result with a single path
            comparison = self._compare(name, engine, cases, programs, seeds, alone=False)
            plan.warnings.add(f"the table leaves out the paths used alone, which the objective cannot score: {error}")
        if name == "training":  # its title says that the winner has seen these traces
            winner = programs[0]
            known = Training.read(winner.source).overlaps(winner.label, [case.scenario for case in cases], seeds)
            comparison = replace(comparison, warnings=[each for each in comparison.warnings if each not in known])
        goal = replace(plan.goal, cases=cases)
        runs = [_runs(comparison, column) for column in range(len(programs))]
        by_label = dict(zip((program.label for program in programs), runs, strict=True))
        runs = goal.anchored(runs, {anchor: by_label[anchor.label] for anchor in goal.anchors})
        candidates = [runs[1 + plan.rivals.index(program)] for program in plan.reference_candidates]
        chosen = dict(enumerate(references)) if references else choose_references(goal, candidates)
        reference = {index: candidates[choice][index] for index, choice in chosen.items()}
        best = 1 + best_of(goal, runs[1 : 1 + len(plan.rivals)], reference)
        fitness = [goal.rate(each, reference).ratio for each in runs]
        misses = goal.misses(runs[0], reference)

        shown = [*(bound.field for bound in goal.means), *["extra_share"] * goal.by_seed]
        comparison = replace(comparison, shown=shown).against(best)
        subject = "The winner" if programs[0].label == "winner" else "The nearest program"
        verdict = [headline(comparison, 0, subject)]
        if not misses and goal.requirement_shortfall(runs[best]) > 0:
            verdict.append("It meets the requirements, and no rival does; that one comes closest.")
        elif not misses and (own := goal.misses(runs[best], reference)):
            verdict.append(f"Unlike the winner, {programs[best].label} would not qualify here: {own[0]}.")
        elif not misses and engine == self._last_word(name):
            verdict += _nothing_to_gain(comparison, programs[best].label)
        verdict += [
            f"It meets {mean}: {value:.4g}, against {bound.bound:.4g}."
            for mean, (bound, value) in zip(goal.means, goal.measured_means(runs[0]), strict=True)
            if bound.holds(value)
        ]
        verdict += [f"{subject} falls short here: {miss}." for miss in misses[:MAX_MISSES_SHOWN]]
        if len(misses) > MAX_MISSES_SHOWN:
            verdict.append(f"It falls short in {len(misses) - MAX_MISSES_SHOWN} more places.")
        return Trial(
            name=name,
            _comparison=comparison,
            _jobs=plan.config.jobs,
            fitness={program.label: value for program, value in zip(programs, fitness, strict=True)},
            best_member=programs[best].label,
            ratio=fitness[0] / fitness[best],
            misses=misses,
            verdict=verdict,
        )

    def _last_word(self, name: str) -> str | None:
        """The engine of this trial if it is the best evidence from simulation."""
        plan = self._plan
        return plan.test_engine if name == "test" else None if plan.test_cases else plan.final_engine

    def _compare(
        self, name: str, engine: str, cases: Sequence[Case], programs: Sequence[Program], seeds: range, alone: bool
    ) -> Comparison:
        runs = count_runs(cases, programs, seeds, alone)
        with progress_bar(f"{name} scenarios in {engine}", runs, self._plan.progress) as bar:
            return compare(
                self._plan.runner,
                engine,
                cases,
                programs,
                seeds,
                requirements=self._plan.goal.requirements,
                floor=self._plan.goal.floor,
                alone=alone,
                keep_samples=any(requirement.needs_samples for requirement in self._plan.goal.requirements),
                on_done=lambda _: bar.advance(),
            )


def _nothing_to_gain(comparison: Comparison, rival: str) -> list[str]:
    standing = comparison.overall[0].standing
    is_clear = standing.verdict.endswith("better") or standing.ratio.verdict == "better"  # or on the whole
    if is_clear and standing.ratio.estimate >= LEAST_USEFUL_GAIN:
        return []
    if standing.ratio.estimate >= LEAST_USEFUL_GAIN:
        return [f"These scenarios and seeds are too few to show that there is anything to gain over {rival}."]
    return [f"The search found nothing to gain here: use {rival}."]


def carry_over(simulated: Trial, kernel: Trial) -> list[str]:
    """Whether the kernel confirms the simulator, by the gain over the rival that did best in the kernel."""
    winner, rival = kernel._comparison.programs[0].label, kernel.best_member
    before, after = (standing_between(trial._comparison, winner, rival) for trial in (simulated, kernel))
    engine = simulated._comparison.engine
    is_tunnel = kernel._comparison.engine == "tunnel"
    host = "tunnel" if is_tunnel else "kernel"
    figures = f"{gain(before.ratio.estimate)} in {engine}, {gain(after.ratio.estimate)} in the {host}"
    if kernel.misses and not simulated.misses:
        first = f"The result did not carry over: the winner qualifies in simulation, but not in the {host}."
    elif not before.verdict.endswith("better"):
        first = f"There was no clear gain to carry over: {figures}."
    elif after.ratio.estimate <= 1:
        first = f"The gain did not carry over to the {host}: {figures}."
    elif not after.verdict.endswith("better"):
        first = f"The {host} does not confirm the gain: {figures}, where it is not clear."
    else:
        kept = (after.ratio.estimate - 1) / (before.ratio.estimate - 1)
        first = f"{'The' if kept >= 1 else f'{kept:.0%} of the'} gain carried over: {figures}."
    if is_tunnel:  # which has no stock scheduler
        return [first]
    comparison = kernel._comparison
    stock_rows = (row for rows in comparison.rows for row in rows if row.scheduler == STOCK)
    missed = any(each.verdict == "missed" for row in stock_rows for each in row.assessments)
    stock = f"{STOCK}, which misses the requirements" if missed else STOCK
    lead = standing_between(comparison, winner, STOCK)
    return [first, f"The winner scores {gain_phrase(lead.ratio)} against {stock}."]


def _runs(comparison: Comparison, column: int) -> Runs:
    return {
        index: list(map(ScoredRun, rows[column].scores, rows[column].runs))
        for index, rows in enumerate(comparison.rows)
    }
