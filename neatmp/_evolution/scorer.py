"""Runs programs on panels, and never the same code twice on one scenario and seed."""

import re
from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from functools import lru_cache

from neatmp._engines import Job, Runner
from neatmp._evolution.console import Console
from neatmp._evolution.fitness import Goal, Outcome, Runs
from neatmp._evolution.seeds import Panel
from neatmp._program import Program

_JOBS_WITH_SAMPLES = 256  # at a time, to bound memory
_STRING_OR_COMMENT = re.compile(r'("[^"\n]*")|/\*.*?\*/|//[^\n]*', re.DOTALL)

Trial = tuple[int, int]  # a scenario's index, and a seed


@lru_cache(maxsize=1024)
def code_of(source: str) -> str:
    """A program without its comments and layout."""
    return " ".join(_STRING_OR_COMMENT.sub(lambda match: match[1] or " ", source).split())


class Scorer:
    def __init__(self, runner: Runner, engine: str, goal: Goal, *, exact: bool = False) -> None:
        """Unless `exact`, latency samples are thinned."""
        self.engine = engine
        self.simulations = 0
        self._runner, self._cases, self._exact = runner, goal.cases, exact
        self._keep_samples = any(requirement.needs_samples for requirement in goal.requirements)
        self._known: dict[str, dict[Trial, Outcome]] = {}

    def run(
        self,
        programs: Sequence[Program],
        panel: Panel,
        references: Sequence[Program] = (),
        progress: tuple[Console, str] | None = None,
    ) -> tuple[list[Runs], Runs]:
        """Each program's runs, and those of each scenario's reference. `progress` gives a bar its title."""
        wanted = [(program, index) for program in programs for index in panel]
        wanted += [(references[index], index) for index in panel if references]
        jobs = {
            (code_of(program.source), index, seed): Job(
                self.engine, self._cases[index].scenario, program, seed, self._keep_samples
            )
            for program, index in wanted
            for seed in panel[index]
            if (index, seed) not in self._outcomes(program)
        }
        self._simulate(list(jobs.items()), progress)

        def runs(program: Program, index: int) -> list[Outcome]:
            known = self._outcomes(program)
            return [known[index, seed] for seed in panel[index]]

        return (
            [{index: runs(program, index) for index in panel} for program in programs],
            {index: runs(references[index], index) for index in panel if references},
        )

    def keep_only(self, programs: Iterable[Program]) -> None:
        self._known = {code_of(program.source): self._outcomes(program) for program in programs}

    def _outcomes(self, program: Program) -> dict[Trial, Outcome]:
        return self._known.setdefault(code_of(program.source), {})

    def _simulate(self, jobs: Sequence[tuple[tuple[str, int, int], Job]], progress: tuple[Console, str] | None) -> None:
        if not jobs:
            return
        with ExitStack() as stack:
            bar = stack.enter_context(progress[0].bar(progress[1], len(jobs), 0)) if progress else None
            size = _JOBS_WITH_SAMPLES if self._keep_samples else len(jobs)
            for start in range(0, len(jobs), size):
                chunk = jobs[start : start + size]
                results = self._runner.run([job for _, job in chunk], (lambda _: bar.advance()) if bar else None)
                for ((code, index, seed), _), result in zip(chunk, results, strict=True):
                    outcome = Outcome(self._cases[index].objective.score(result), result)
                    self._known[code][index, seed] = outcome if self._exact else outcome.compact()
                self.simulations += len(chunk)
