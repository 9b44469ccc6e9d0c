"""The generations: ask, score, note the champions, tell."""

import hashlib
from collections.abc import Iterator, Sequence
from statistics import fmean

from neatmp import __version__, _library
from neatmp._evolution.checkpoint import Champion, Checkpoint, Generation
from neatmp._evolution.fitness import best_of, choose_references
from neatmp._evolution.plan import Plan
from neatmp._evolution.race import Race
from neatmp._evolution.scorer import Scorer, code_of
from neatmp._evolution.searchable import Entrant
from neatmp._evolution.seeds import ELITE_SHARE
from neatmp._program import Program
from neatmp._search import Candidate

MAX_SCORE = 1e60  # NEAT takes its fourth power
FEWEST_TO_SHARE_OUT = 32

Leader = tuple[Entrant, Program]


def begin(plan: Plan, scorer: Scorer | None = None) -> Checkpoint:
    """Fix each scenario's reference. A scorer that has run the same seeds already saves repeating them."""
    references, best_member = [0] * len(plan.goal.cases), 0
    if len(plan.rivals) > 1:
        scorer = scorer or plan.screening_scorer()
        runs, _ = scorer.run(plan.rivals, plan.schedule.calibration(), title=plan.progress * "references")
        candidates = [runs[plan.rivals.index(program)] for program in plan.reference_candidates]
        references = list(choose_references(plan.goal, candidates).values())
        best_member = best_of(plan.goal, runs, {index: candidates[at][index] for index, at in enumerate(references)})
    return Checkpoint(neatmp=__version__, library=_library.VERSION, references=references, best_member=best_member)


def generations(plan: Plan, checkpoint: Checkpoint) -> Iterator[Checkpoint]:
    """The checkpoint after each further generation, for as long as the caller wants another."""
    judge = _Judge(plan, checkpoint)
    while True:
        scores, checkpoint = judge.score(_entrants(plan, plan.search.ask()), checkpoint)
        plan.search.tell(scores)
        elite = checkpoint.elite
        if plan.search.incumbents and isinstance(plan.search.favourite, str):
            # Its leader may have changed, and this generation may be the last.
            elite = list(dict.fromkeys([plan.search.favourite, *elite]))
        checkpoint = checkpoint.model_copy(update={"optimiser": plan.search.save(), "elite": elite})
        yield checkpoint


def _entrants(plan: Plan, candidates: Sequence[Candidate]) -> list[Entrant]:
    """Writing a program takes about as long as a short simulation, so the workers write those of a large generation."""
    searchable = plan.searchable
    if plan.workers > 1 and len(candidates) >= FEWEST_TO_SHARE_OUT:
        return searchable.entrants(candidates, plan.runner.map)
    return list(map(searchable.entrant, candidates))


class _Judge:
    """A generation's best score is mostly luck, so its champions are scored again on seeds that never change.

    That yardstick is what the best so far and the target go by, and the optimiser is told scores on its scale.
    """

    def __init__(self, plan: Plan, checkpoint: Checkpoint) -> None:
        self._plan, self._references = plan, plan.references(checkpoint.references)
        self._yardstick = plan.screening_scorer()
        self._yardstick.run([], plan.schedule.yardstick(), self._references)

    def score(self, entrants: Sequence[Entrant], checkpoint: Checkpoint) -> tuple[list[float], Checkpoint]:
        plan, effort, number = self._plan, self._plan.schedule.effort, len(checkpoint.history) + 1
        scorer, yardstick = plan.screening_scorer(), self._yardstick
        yardstick.simulations = yardstick.packets = 0
        fitness, leaders = self._race(scorer, entrants, number)
        elite = [entrant.text for entrant, _ in leaders]
        favourite = plan.search.favourite
        if favourite is not None and (middle := plan.searchable.entrant(favourite)).program:
            leaders, elite = [(middle, middle.program)], list(dict.fromkeys([middle.text, *checkpoint.elite]))
        new = self._measure(leaders[: effort.champions], checkpoint, number)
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
            simulations=scorer.simulations + yardstick.simulations,
            packets=scorer.packets + yardstick.packets,
        )
        elite_size = round(effort.candidates * ELITE_SHARE)
        update = {
            "history": [*checkpoint.history, row],
            "champions": champions[: effort.candidates - elite_size],
            "measured": checkpoint.measured | {each.code_digest: (each.fitness, each.qualifies) for each in new},
            "elite": elite[:elite_size],
        }
        scores = [min(value / best * steady, MAX_SCORE) if best else 0.0 for value in fitness]
        return scores, checkpoint.model_copy(update=update)

    def _race(self, scorer: Scorer, entrants: Sequence[Entrant], number: int) -> tuple[list[float], list[Leader]]:
        """Each entrant's fitness, and the distinct programs that finished the race, best first."""
        codes = [code_of(entrant.program.source) if entrant.program else "" for entrant in entrants]
        distinct: dict[str, Leader] = {}
        for code, entrant in zip(codes, entrants, strict=True):
            if entrant.program:
                distinct.setdefault(code, (entrant, entrant.program))
        plan, listed = self._plan, list(distinct.values())
        programs, incumbents = [program for _, program in listed], len(set(codes[: plan.search.incumbents]) - {""})
        if not programs:
            return [0.0] * len(entrants), []
        race = Race(scorer, plan.goal, programs, plan.schedule.generation(number), self._references, incumbents)
        if plan.halves:
            scores, ranking = race.by_halves(plan.search.needs_winner)
        else:
            scores, ranking = race.by_seeds() if plan.config.racing else race.in_full()
        by_code = dict(zip(distinct, scores, strict=True))
        return [by_code.get(code, 0.0) for code in codes], [listed[index] for index in ranking]

    def _measure(self, leaders: Sequence[Leader], checkpoint: Checkpoint, number: int) -> list[Champion]:
        goal, known = self._plan.goal, {champion.code_digest: champion for champion in checkpoint.champions}
        by_digest = {hashlib.sha256(code_of(leader[1].source).encode()).hexdigest(): leader for leader in leaders}
        unknown = [digest for digest in by_digest if digest not in known and digest not in checkpoint.measured]
        programs = [by_digest[digest][1] for digest in unknown]
        all_runs, reference = self._yardstick.run(programs, self._plan.schedule.yardstick(), self._references)
        self._yardstick.keep_only(self._references)
        figures = checkpoint.measured | {
            digest: (goal.rate(runs, reference).fitness, not goal.misses(runs, reference))
            for digest, runs in zip(unknown, all_runs, strict=True)
        }

        def champion(digest: str) -> Champion:
            text, (fitness, qualifies) = by_digest[digest][0].text, figures[digest]
            return Champion(genome=text, code_digest=digest, generation=number, fitness=fitness, qualifies=qualifies)

        return [known.get(digest) or champion(digest) for digest in by_digest]
