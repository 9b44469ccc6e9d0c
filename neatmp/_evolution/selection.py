"""Picks the winner on fresh seeds: successive halving while screening, then a few finalists in the final engine."""

import math
from collections.abc import Sequence

from neatmp._engines import Runner
from neatmp._evolution.console import Console
from neatmp._evolution.fitness import Goal
from neatmp._evolution.plan import Plan
from neatmp._evolution.scorer import Scorer, code_of
from neatmp._evolution.seeds import Panel, seeds_of
from neatmp._evolution.state import Finalist, Selection, State
from neatmp._neat import Genome
from neatmp._program import Program

FINALISTS = 3
# While no finalist qualifies, the next attempt looks for safer ones, and gives them twice the seeds.
MARGINS = (0.04, 0.12, 0.3)
HOPELESS_SHORTFALL = 0.25

Candidate = tuple[str, Program]  # a genome's text, and its program


class Selector:
    def __init__(self, plan: Plan, runner: Runner, state: State, console: Console) -> None:
        self._plan, self._state, self._console = plan, state, console
        self._references = plan.references(state)
        self._screening = Scorer(runner, plan.screening_engine, plan.goal)
        self._deciding = Scorer(runner, plan.final_engine, plan.goal, exact=True)
        self._seeds: dict[str, tuple[int, int]] = {}

    def select(self) -> Selection:
        goal, candidates = self._plan.goal, self._candidates()
        finalists: list[Finalist] = []
        for attempt, margin in enumerate(MARGINS if candidates else ()):
            shortlist = self._shortlist(candidates, goal.tightened(margin))
            panel = self._noted("final", self._plan.schedule.final(attempt))
            progress = (self._console, f"finalists in {self._deciding.engine}")
            programs = [program for _, program in shortlist]
            all_runs, reference = self._deciding.run(programs, panel, self._references, progress)
            ratings = [goal.rate(runs, reference) for runs in all_runs]
            finalists = [
                Finalist(genome=genome, fitness=rating.fitness, misses=goal.misses(runs, reference))
                for (genome, _), runs, rating in zip(shortlist, all_runs, ratings, strict=True)
            ]
            hopeless = min(rating.shortfall for rating in ratings) > HOPELESS_SHORTFALL
            if hopeless or any(not finalist.misses for finalist in finalists):
                break
        return Selection(
            generations=len(self._state.history),
            final_seeds=self._plan.schedule.final_seeds,
            finalists=sorted(finalists, key=lambda finalist: -finalist.fitness),
            seeds=self._seeds,
        )

    def _candidates(self) -> list[Candidate]:
        distinct: dict[str, Candidate] = {}
        for text in [champion.genome for champion in self._state.champions] + self._state.elite:
            if program := self._plan.blueprint.program(Genome.from_text(text)):
                distinct.setdefault(code_of(program.source), (text, program))
        return list(distinct.values())

    def _shortlist(self, candidates: Sequence[Candidate], goal: Goal) -> list[Candidate]:
        """Each round keeps the better half, and doubles its seeds."""
        running = list(candidates)
        round_ = 0
        while len(running) > FINALISTS:
            kept = max(FINALISTS, math.ceil(len(running) / 2))
            last = kept == FINALISTS
            panel = self._noted("shortlist", self._plan.schedule.shortlist(round_, last))
            progress = (self._console, f"shortlist of {len(running)}")
            all_runs, reference = self._screening.run([each for _, each in running], panel, self._references, progress)
            # Equal ratings on so many seeds mean equal behaviour, and the shortest such program stands for them all.
            by_rating = {}
            for candidate, runs in sorted(
                zip(running, all_runs, strict=True), key=lambda pair: -len(pair[0][1].source)
            ):
                by_rating[goal.rate(runs, reference)] = (candidate, runs)
            ranked = sorted(
                by_rating.items(),
                key=lambda item: (
                    last and self._plan.goal.rate(item[1][1], reference).shortfall > 0,
                    -item[0].fitness,
                ),
            )
            running = [candidate for _, (candidate, _) in ranked[:kept]]
            round_ += 1
        return running

    def _noted(self, stage: str, panel: Panel) -> Panel:
        seeds = seeds_of(panel)
        self._seeds[stage] = max(self._seeds.get(stage, (0, 0)), (seeds[0], seeds[-1]))
        return panel
