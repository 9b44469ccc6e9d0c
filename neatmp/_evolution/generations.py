"""The generations: ask, score, note the champions, tell."""

import hashlib
from collections.abc import Iterator, Sequence
from statistics import fmean

from neatmp import __version__, _library
from neatmp._evolution.checkpoint import Champion, Checkpoint, Generation
from neatmp._evolution.fitness import best_of, choose_references
from neatmp._evolution.plan import Plan
from neatmp._evolution.race import race
from neatmp._evolution.scorer import Scorer, code_of
from neatmp._evolution.searchable import Entrant
from neatmp._evolution.seeds import ELITE_SHARE
from neatmp._program import Program

MAX_SCORE = 1e60  # NEAT takes its fourth power

Leader = tuple[Entrant, Program]


def begin(plan: Plan) -> Checkpoint:
    """Fix each scenario's reference."""
    references, best_member = [0] * len(plan.goal.cases), 0
    if len(plan.rivals) > 1:
        scorer = Scorer(plan.runner, plan.screening_engine, plan.goal)
        runs, _ = scorer.run(plan.rivals, plan.schedule.calibration(), title=plan.progress * "references")
        candidates = [runs[plan.rivals.index(program)] for program in plan.reference_candidates]
        references = list(choose_references(plan.goal, candidates).values())
        best_member = best_of(plan.goal, runs, {index: candidates[at][index] for index, at in enumerate(references)})
    return Checkpoint(neatmp=__version__, library=_library.VERSION, references=references, best_member=best_member)


def generations(plan: Plan, checkpoint: Checkpoint) -> Iterator[Checkpoint]:
    """The checkpoint after each further generation, for as long as the caller wants another."""
    judge = _Judge(plan, checkpoint)
    while True:
        entrants = [plan.searchable.entrant(candidate) for candidate in plan.search.ask()]
        scores, checkpoint = judge.score(entrants, checkpoint)
        plan.search.tell(scores)
        checkpoint = checkpoint.model_copy(update={"optimiser": plan.search.save()})
        yield checkpoint


class _Judge:
    """A generation's best score is mostly luck, so its champions are scored again on seeds that never change.

    That yardstick is what the best so far and the target go by, and the optimiser is told scores on its scale.
    """

    def __init__(self, plan: Plan, checkpoint: Checkpoint) -> None:
        self._plan, self._references = plan, plan.references(checkpoint.references)
        self._yardstick = Scorer(plan.runner, plan.screening_engine, plan.goal)
        self._yardstick.run([], plan.schedule.yardstick(), self._references)

    def score(self, entrants: Sequence[Entrant], checkpoint: Checkpoint) -> tuple[list[float], Checkpoint]:
        plan, effort, number = self._plan, self._plan.schedule.effort, len(checkpoint.history) + 1
        scorer, measured_before = Scorer(plan.runner, plan.screening_engine, plan.goal), self._yardstick.simulations
        fitness, leaders = self._race(scorer, entrants, number)
        elite = [entrant.text for entrant, _ in leaders]
        favourite = plan.search.favourite
        if favourite is not None and (middle := plan.searchable.entrant(favourite)).program:
            leaders, elite = [(middle, middle.program)], list(dict.fromkeys([middle.text, *checkpoint.elite]))
        new = self._measure(leaders[: effort.champions], checkpoint.champions, number)
        champions = sorted(
            {champion.code_digest: champion for champion in (*checkpoint.champions, *new)}.values(),
            key=lambda champion: (not champion.qualifies, -champion.fitness),
        )
        best, steady = max(fitness), max((champion.fitness for champion in new), default=0.0)
        leader = leaders[0][0] if leaders else entrants[0]
        row = Generation(
            generation=number,
            best_fitness=best,
            mean_fitness=fmean(fitness),
            champion_fitness=steady,
            best_so_far=champions[0].fitness if champions else 0,
            species=plan.search.species,
            mean_nodes=fmean(entrant.nodes for entrant in entrants),
            mean_genes=fmean(entrant.genes for entrant in entrants),
            champion_nodes=leader.nodes,
            champion_genes=leader.genes,
            simulations=scorer.simulations + self._yardstick.simulations - measured_before,
        )
        elite_size = round(effort.candidates * ELITE_SHARE)
        update = {
            "history": [*checkpoint.history, row],
            "champions": champions[: effort.candidates - elite_size],
            "elite": elite[:elite_size],
        }
        scores = [min(value / best * steady, MAX_SCORE) if best else 0.0 for value in fitness]
        return scores, checkpoint.model_copy(update=update)

    def _race(self, scorer: Scorer, entrants: Sequence[Entrant], number: int) -> tuple[list[float], list[Leader]]:
        """Each entrant's fitness, and the distinct programs that ran every seed, best first."""
        codes = [code_of(entrant.program.source) if entrant.program else "" for entrant in entrants]
        distinct: dict[str, Leader] = {}
        for code, entrant in zip(codes, entrants, strict=True):
            if entrant.program:
                distinct.setdefault(code, (entrant, entrant.program))
        listed, panel = list(distinct.values()), self._plan.schedule.generation(number)
        programs = [program for _, program in listed]
        scores, ranking = race(scorer, self._plan.goal, programs, panel, self._references) if programs else ([], [])
        by_code = dict(zip(distinct, scores, strict=True))
        return [by_code.get(code, 0.0) for code in codes], [listed[index] for index in ranking]

    def _measure(self, leaders: Sequence[Leader], earlier: Sequence[Champion], number: int) -> list[Champion]:
        goal = self._plan.goal
        known = {champion.code_digest: champion for champion in earlier}
        by_digest = {hashlib.sha256(code_of(leader[1].source).encode()).hexdigest(): leader for leader in leaders}
        unknown = [digest for digest in by_digest if digest not in known]
        programs = [by_digest[digest][1] for digest in unknown]
        all_runs, reference = self._yardstick.run(programs, self._plan.schedule.yardstick(), self._references)
        self._yardstick.keep_only(self._references)
        for digest, runs in zip(unknown, all_runs, strict=True):
            known[digest] = Champion(
                genome=by_digest[digest][0].text,
                code_digest=digest,
                generation=number,
                fitness=goal.rate(runs, reference).fitness,
                qualifies=not goal.misses(runs, reference),
            )
        return [known[digest] for digest in by_digest]
