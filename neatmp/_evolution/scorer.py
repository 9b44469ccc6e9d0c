"""Runs programs on panels, and never the same code twice on one scenario and seed."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from neatmp._engines import Job, Runner
from neatmp._evolution.fitness import Goal, Runs, ScoredRun
from neatmp._evolution.seeds import Panel
from neatmp._program import Program
from neatmp._progress import progress_bar

_JOBS_WITH_SAMPLES = 256  # at a time, to bound memory
_STRING_OR_COMMENT = re.compile(r'("[^"\n]*")|/\*.*?\*/|//[^\n]*', re.DOTALL)


@lru_cache(maxsize=1024)
def code_of(source: str) -> str:
    """A program without its comments and layout."""
    return " ".join(_STRING_OR_COMMENT.sub(lambda match: match[1] or " ", source).split())


class Scorer:
    def __init__(self, runner: Runner, engine: str, goal: Goal, *, exact: bool = False) -> None:
        """Unless `exact`, latency samples are thinned."""
        self.engine = engine
        self.simulations = 0
        self._runner, self._goal, self._cases, self._exact = runner, goal, goal.cases, exact
        self._keep_samples = any(requirement.needs_samples for requirement in goal.requirements)
        self._known: dict[str, dict[tuple[int, int], ScoredRun]] = {}  # by code, then scenario and seed

    def run(
        self,
        programs: Sequence[Program],
        panel: Panel,
        references: Sequence[Program] = (),
        title: str = "",
    ) -> tuple[list[Runs], Runs]:
        """Each program's runs, and those of each scenario's reference. With a title, a bar shows the progress."""
        wanted = [(program, index) for program in (*programs, *self._goal.anchors) for index in panel]
        wanted += [(references[index], index) for index in panel if references]
        jobs = {
            (code_of(program.source), index, seed): Job(
                self.engine, self._cases[index].scenario, program, seed, self._keep_samples
            )
            for program, index in wanted
            for seed in panel[index]
            if (index, seed) not in self._outcomes(program)
        }
        self._simulate(list(jobs.items()), title)

        def runs(program: Program, index: int) -> list[ScoredRun]:
            known = self._outcomes(program)
            return [known[index, seed] for seed in panel[index]]

        of_anchors = {each: {index: runs(each, index) for index in panel} for each in self._goal.anchors}
        return (
            [self._goal.anchored({index: runs(each, index) for index in panel}, of_anchors) for each in programs],
            {index: runs(references[index], index) for index in panel if references},
        )

    def keep_only(self, programs: Iterable[Program]) -> None:
        self._known = {code_of(program.source): self._outcomes(program) for program in (*programs, *self._goal.anchors)}

    def _outcomes(self, program: Program) -> dict[tuple[int, int], ScoredRun]:
        return self._known.setdefault(code_of(program.source), {})

    def _simulate(self, jobs: Sequence[tuple[tuple[str, int, int], Job]], title: str) -> None:
        if not jobs:
            return
        with progress_bar(title, len(jobs), bool(title)) as bar:
            size = _JOBS_WITH_SAMPLES if self._keep_samples else len(jobs)
            for start in range(0, len(jobs), size):
                chunk = jobs[start : start + size]
                results = self._runner.run([job for _, job in chunk], lambda _: bar.advance())
                for ((code, index, seed), _), result in zip(chunk, results, strict=True):
                    outcome = ScoredRun(self._cases[index].objective.score(result), result)
                    self._known[code][index, seed] = outcome if self._exact else outcome.compact()
                self.simulations += len(chunk)
