"""Picks the winner on fresh seeds: successive halving while screening, then a few finalists in the final engine."""

import math
from collections.abc import Sequence

from neatmp._evolution.checkpoint import Checkpoint, Finalist, FrontPoint, Selection
from neatmp._evolution.fitness import Goal
from neatmp._evolution.front import MOST_CONTENDERS, front_of, points_of
from neatmp._evolution.plan import Plan
from neatmp._evolution.pruning import TOLERANCE
from neatmp._evolution.scorer import Scorer, code_of
from neatmp._evolution.searchable import Refinable
from neatmp._evolution.seeds import ELITE_SHARE, Panel, runs_in, seeds_of
from neatmp._program import Program, plain_min_rtt

FINALISTS = 3
# While no finalist qualifies, the next attempt looks for safer ones, and gives them twice the seeds.
MARGINS = (0.04, 0.12, 0.3)
HOPELESS_SHORTFALL = 0.25
SEARCHED_PER_CONTENDER = 25  # a small search has few programs that are worth a second look

Contender = tuple[str, Program]  # a candidate's text, and its program


def selection_runs(plan: Plan) -> tuple[int, int]:
    """About how many runs one attempt takes, in the screening engine and in the final one."""
    schedule, effort = plan.schedule, plan.schedule.effort
    rounds, first = max(1, math.ceil(math.log2(effort.candidates / FINALISTS))), runs_in(schedule.shortlist(0, False))
    screened = (rounds + 1) * (effort.candidates + 2) * first // 2 + 2 * MOST_CONTENDERS * first * plan.has_front
    if isinstance(plan.searchable, Refinable):
        screened += plan.searchable.shortening_programs * runs_in(schedule.pruning())
    others = 1 + len(plan.searchable.seeded) + bool(effort.pruning) + plan.has_front + len(plan.goal.anchors)
    return screened, (FINALISTS + others) * runs_in(schedule.final(0))


class Selector:
    def __init__(self, plan: Plan, checkpoint: Checkpoint) -> None:
        self._plan, self._checkpoint = plan, checkpoint
        self._references = plan.references(checkpoint.references)
        self._screening = plan.screening_scorer()
        self._deciding = Scorer(plan.runner, plan.final_engine, plan.goal, exact=True)
        self._seeds: dict[str, tuple[int, int]] = {}

    def select(self) -> Selection:
        goal, candidates = self._plan.goal, self._candidates()
        seeded = [
            (text, each) for text in self._plan.searchable.seeded if (each := self._plan.searchable.program(text))
        ]
        finalists: list[Finalist] = []
        front: list[FrontPoint] = []
        sizes: list[FrontPoint] = []
        for attempt, margin in enumerate(MARGINS if candidates else ()):
            best = self._shortlist(candidates, goal.tightened(margin))
            sizes = self._sizes(best[0][0])
            shorter = self._shorter(best[0][0], sizes)
            front = front or self._front([text for text, _ in best + candidates])
            safe = [(each.genome, self._plan.searchable.program(each.genome)) for each in front if each.qualifies][-1:]
            shortlist = list((dict(seeded + best) | {text: one for text, one in safe if one} | shorter).items())
            panel = self._noted("final", self._plan.schedule.final(attempt))
            title = self._plan.progress * f"finalists in {self._deciding.engine}"
            programs = [program for _, program in shortlist]
            all_runs, reference = self._deciding.run(programs, panel, self._references, title)
            ratings = [goal.rate(runs, reference) for runs in all_runs]
            finalists = [
                Finalist(genome=genome, fitness=rating.fitness, misses=goal.misses(runs, reference))
                for (genome, _), runs, rating in zip(shortlist, all_runs, ratings, strict=True)
            ]
            finalists.sort(
                key=lambda each: -self._merit(each.genome, each.fitness) * (1 + TOLERANCE * (each.genome in shorter))
            )
            hopeless = min(rating.shortfall for rating in ratings) > HOPELESS_SHORTFALL
            if hopeless or self._plan.budget_s or any(not finalist.misses for finalist in finalists):
                break
        return Selection(
            generations=len(self._checkpoint.history),
            final_seeds=self._plan.schedule.final_seeds,
            finalists=finalists,
            front=front,
            sizes=sizes,
            seeds=self._seeds,
        )

    def _sizes(self, text: str) -> list[FrontPoint]:
        plan, searchable = self._plan, self._plan.searchable
        if not (isinstance(searchable, Refinable) and (texts := searchable.ladder(text, self._fitness))):
            return []
        entrants = list(map(searchable.entrant, texts))
        panel, title = self._noted("shortlist", plan.schedule.shortlist(1, False)), plan.progress * "sizes"
        all_runs, reference = self._screening.run(self._programs(texts), panel, self._references, title)
        return [
            point.model_copy(update={"fields": {"rules": entrant.nodes, "inputs": entrant.genes} | point.fields})
            for entrant, point in zip(entrants, points_of(plan.goal, texts, all_runs, reference), strict=True)
        ]

    def _shorter(self, text: str, sizes: Sequence[FrontPoint]) -> dict[str, Program]:
        """The best of the sizes, if there are any, and then that without the parts that earn nothing."""
        searchable = self._plan.searchable
        if not isinstance(searchable, Refinable):
            return {}
        ranked = sorted(sizes, key=lambda point: self._merit(point.genome, point.score))
        texts = [point.genome for point in ranked if point.qualifies][-1:]
        texts.append(searchable.shortened(texts[0] if texts else text, self._fitness))
        return {each: program for each in texts if (program := searchable.program(each))}

    def _merit(self, text: str, fitness: float) -> float:
        searchable = self._plan.searchable
        return fitness * searchable.discount(text) if isinstance(searchable, Refinable) else fitness

    def _fitness(self, texts: Sequence[str]) -> list[float]:
        plan = self._plan
        panel, title = self._noted("shortlist", plan.schedule.pruning()), plan.progress * "pruning"
        all_runs, reference = self._screening.run(self._programs(texts), panel, self._references, title)
        return [plan.goal.rate(runs, reference).fitness for runs in all_runs]

    def _programs(self, texts: Sequence[str]) -> list[Program]:
        return [self._plan.searchable.program(text) or plain_min_rtt() for text in texts]

    def _front(self, texts: Sequence[str]) -> list[FrontPoint]:
        """The first text is the shortlist's best."""
        plan = self._plan
        if not (texts and plan.has_front):
            return []
        texts = list(dict.fromkeys([texts[0], *plan.searchable.variations(texts[0]), *texts]))[:MOST_CONTENDERS]
        programs = {text: program for text in texts if (program := plan.searchable.program(text))}
        panel, title = self._noted("shortlist", plan.schedule.shortlist(1, False)), plan.progress * "front"
        all_runs, reference = self._screening.run(list(programs.values()), panel, self._references, title)
        return front_of(plan.goal, list(programs), all_runs, reference)

    def _candidates(self) -> list[Contender]:
        checkpoint, searchable = self._checkpoint, self._plan.searchable
        count = max(2 * FINALISTS, searchable.space.population * len(checkpoint.history) // SEARCHED_PER_CONTENDER)
        elite = round(count * ELITE_SHARE)
        distinct: dict[str, Contender] = {}
        for text in [each.genome for each in checkpoint.champions[: count - elite]] + checkpoint.elite[:elite]:
            if program := searchable.program(text):
                distinct.setdefault(code_of(program.source), (text, program))
        return list(distinct.values())

    def _shortlist(self, candidates: Sequence[Contender], goal: Goal) -> list[Contender]:
        """Each round keeps the better half, and doubles its seeds."""
        running = list(candidates)
        round_ = 0
        while len(running) > FINALISTS:
            kept = max(FINALISTS, math.ceil(len(running) / 2))
            last = kept == FINALISTS
            panel = self._noted("shortlist", self._plan.schedule.shortlist(round_, last))
            title = self._plan.progress * f"shortlist of {len(running)}"
            all_runs, reference = self._screening.run([each for _, each in running], panel, self._references, title)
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
