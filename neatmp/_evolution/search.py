"""The generations: score, note the champions, breed."""

import hashlib
from collections.abc import Sequence
from statistics import fmean

from neatmp import __version__
from neatmp._engines import Runner
from neatmp._evolution.console import Console
from neatmp._evolution.fitness import best_of, choose_references
from neatmp._evolution.plan import Plan
from neatmp._evolution.race import race
from neatmp._evolution.scorer import Scorer, code_of
from neatmp._evolution.seeds import derived_seed
from neatmp._evolution.state import Champion, Generation, State
from neatmp._neat import Genome, Population
from neatmp._program import Program

ELITE_SHARE = 1 / 3  # of the shortlist's candidates; the rest are champions


def begin(plan: Plan, runner: Runner, console: Console) -> State:
    """Fix each scenario's reference, and spawn the first generation."""
    scorer = Scorer(runner, plan.screening_engine, plan.goal)
    runs, _ = scorer.run(plan.rivals, plan.schedule.calibration(), progress=(console, "references"))
    candidates = [runs[plan.rivals.index(program)] for program in plan.reference_candidates]
    chosen = choose_references(plan.goal, candidates)
    reference = {index: candidates[choice][index] for index, choice in chosen.items()}
    return State(
        neatmp=__version__,
        settings=plan.settings.saved(),
        fingerprint=plan.fingerprint(),
        references=list(chosen.values()),
        best_member=best_of(plan.goal, runs, reference),
        population=plan.spawn(plan.config.seed).state(),
    )


class Search:
    """A generation's best score is mostly luck, so its champions are scored again on seeds that never change.

    That yardstick is what the best so far, the target and NEAT's stagnation go by.
    """

    def __init__(self, plan: Plan, runner: Runner, state: State) -> None:
        self._plan, self._runner = plan, runner
        self._references = plan.references(state)
        self._yardstick = Scorer(runner, plan.screening_engine, plan.goal)
        self._yardstick.run([], plan.schedule.yardstick(), self._references)

    def step(self, state: State) -> State:
        """The state one generation later."""
        plan, number = self._plan, len(state.history) + 1
        population = Population.from_state(state.population)
        genomes = population.genomes
        codes, entrants = self._translate(genomes)
        scorer = Scorer(self._runner, plan.screening_engine, plan.goal)
        programs = [program for _, program in entrants.values()]
        panel = plan.schedule.generation(number)
        scores, ranking = race(scorer, plan.goal, programs, panel, self._references) if programs else ([], [])
        by_code = dict(zip(entrants, scores, strict=True))
        fitness = [by_code.get(code, 0.0) for code in codes]
        listed = list(entrants.values())
        leaders = [listed[index] for index in ranking]

        measured_before = self._yardstick.simulations
        new = self._measure(leaders[: plan.schedule.effort.champions], state.champions, number)
        champions = _best_first({champion.code_digest: champion for champion in (*state.champions, *new)})
        steady = max((champion.fitness for champion in new), default=0.0)
        leader = leaders[0][0] if leaders else genomes[0]
        row = Generation(
            generation=number,
            best_fitness=max(fitness),
            mean_fitness=fmean(fitness),
            champion_fitness=steady,
            best_so_far=champions[0].fitness if champions else 0,
            species=len(set(population.species)),
            mean_nodes=fmean(len(genome.nodes) for genome in genomes),
            mean_genes=fmean(len(genome.genes) for genome in genomes),
            champion_nodes=len(leader.nodes),
            champion_genes=len(leader.genes),
            simulations=scorer.simulations + self._yardstick.simulations - measured_before,
        )
        if plan.config.search == "random":
            population = plan.spawn(derived_seed(plan.config.seed, number), first=False)
        else:
            population.advance(_for_breeding(fitness, steady))
        elite_size = round(plan.schedule.effort.candidates * ELITE_SHARE)
        return state.model_copy(
            update={
                "population": population.state(),
                "history": [*state.history, row],
                "champions": champions[: plan.schedule.effort.candidates - elite_size],
                "elite": [genome.to_text() for genome, _ in leaders[:elite_size]],
            }
        )

    def _translate(self, genomes: Sequence[Genome]) -> tuple[list[str], dict[str, tuple[Genome, Program]]]:
        """Each genome's code, empty if it doesn't fit, and for each distinct code the first genome that has it."""
        codes = []
        entrants: dict[str, tuple[Genome, Program]] = {}
        for genome in genomes:
            program = self._plan.blueprint.program(genome)
            codes.append(code_of(program.source) if program else "")
            if program:
                entrants.setdefault(codes[-1], (genome, program))
        return codes, entrants

    def _measure(
        self, leaders: Sequence[tuple[Genome, Program]], earlier: Sequence[Champion], number: int
    ) -> list[Champion]:
        goal = self._plan.goal
        known = {champion.code_digest: champion for champion in earlier}
        by_digest = {
            hashlib.sha256(code_of(program.source).encode()).hexdigest(): (genome, program)
            for genome, program in leaders
        }
        unknown = [digest for digest in by_digest if digest not in known]
        programs = [by_digest[digest][1] for digest in unknown]
        all_runs, reference = self._yardstick.run(programs, self._plan.schedule.yardstick(), self._references)
        self._yardstick.keep_only(self._references)
        for digest, runs in zip(unknown, all_runs, strict=True):
            known[digest] = Champion(
                genome=by_digest[digest][0].to_text(),
                code_digest=digest,
                generation=number,
                fitness=goal.rate(runs, reference).fitness,
                qualifies=not goal.misses(runs, reference),
            )
        return [known[digest] for digest in by_digest]


def _best_first(champions: dict[str, Champion]) -> list[Champion]:
    return sorted(champions.values(), key=lambda champion: (not champion.qualifies, -champion.fitness))


def _for_breeding(fitness: Sequence[float], steady_best: float) -> list[float]:
    """Fitness on the yardstick's scale, to the fourth power.

    NEAT shares offspring among species in proportion to fitness. Schedulers differ by a few percent, which alone would
    hardly favour any species. The order of the genomes stays the same.
    """
    best = max(fitness)
    scaled = [min(value / best * steady_best, 1e60) if best else 0.0 for value in fitness]
    return [value * value * value * value for value in scaled]
